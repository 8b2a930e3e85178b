"""Unified diffs of a size that a person reads."""

import difflib
from collections.abc import Iterable
from itertools import islice, takewhile

from replay._format.messages import Json, dig
from replay._uri_text import percent_decode

MORE = "... (more differences follow)"
MOST_LISTED = 10
_MAX_LINES = 60
_MAX_WIDTH = 240
_MAX_COMPARED = 2000  # difflib is quadratic on repetitive text such as JSON
_CONTEXT = 3


def unified(old: str, new: str, old_name: str, new_name: str) -> str:
    before, after = _lines(old), _lines(new)
    same = sum(
        1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))
    )
    skipped = max(same - _CONTEXT, 0) if max(len(before), len(after)) > _MAX_COMPARED else 0
    window = slice(skipped, skipped + _MAX_COMPARED)
    note = f"(from line {skipped + 1})" if skipped else ""
    diff = difflib.unified_diff(
        before[window], after[window], old_name, new_name, note, note, _CONTEXT, lineterm=""
    )
    return "\n".join(shortened(diff))


def shortened(diff: Iterable[str]) -> list[str]:
    lines = [clip(line, _MAX_WIDTH) for line in islice(diff, _MAX_LINES + 1)]
    return lines if len(lines) <= _MAX_LINES else [*lines[:-1], MORE]


def listed(items: list[str]) -> list[str]:
    """Indented lines for the first few, and a count of the rest."""
    lines = [f"  {item}" for item in items[:MOST_LISTED]]
    if len(items) > MOST_LISTED:
        lines.append(f"  and {len(items) - MOST_LISTED} more")
    return lines


def _lines(text: str) -> list[str]:
    """Lines in which a carriage return or a missing last newline can be seen."""
    return text.replace("\r", "\\r").split("\n") if text else []


def place(uri: Json, position: Json) -> str:
    """A file, with a line and column counted from 1 as editors do."""
    path = percent_decode(str(uri)).removeprefix("file://").removeprefix("${ROOT}/")
    line, column = dig(position, "line"), dig(position, "character")
    known = isinstance(line, int) and isinstance(column, int)
    return f"{path}:{line + 1}:{column + 1}" if known else path


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def printable(text: str) -> str:
    """Text in which a control character is spelled out, and cannot command a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
