"""The anchors of a Markdown spec: headings that end in {#anchor}. No I/O."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"\s*(?:[-*+>]\s+)*(`{3,}(?!.*`)|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}\s")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)\s*$")
_ANCHOR = re.compile(r"\{\s*#([^\s{}]+)\s*\}[\s#]*$")
_REVISION = re.compile(r"\s*`[\w-]+\s+r(\d{1,9})\b[^`]*`", re.IGNORECASE)


class Anchor(NamedTuple):
    name: str
    line: int
    revision: int | None  # from a following line such as `req r2`


def anchors(markdown: str) -> Iterator[Anchor]:
    lines = list(_prose(markdown))
    for index, (number, line) in enumerate(lines):
        if (anchor := _ANCHOR.search(line)) is None:
            continue
        following = [text for _, text in lines[index + 1 : index + 3]] + ["", ""]
        if not _HEADING.match(line) and not _UNDERLINE.match(following.pop(0)):
            continue
        revision = _REVISION.match(following[0])
        yield Anchor(anchor[1], number, int(revision[1]) if revision else None)


def _prose(markdown: str) -> Iterator[tuple[int, str]]:
    """The lines with their numbers, less blank ones, fenced code and comments."""
    fence, in_comment = "", False
    for number, line in enumerate(markdown.split("\n"), 1):
        if fence:
            closer = line.strip().lstrip("> ")
            fence = "" if closer.startswith(fence) and not closer.strip(fence[0]) else fence
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif opener := _FENCE.match(line):
            fence = opener[1]
        elif line.strip():
            yield number, line
