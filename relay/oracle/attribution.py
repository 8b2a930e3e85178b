"""Which problems a change brings in, and which were there before it."""

import difflib
import functools
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from relay.base.matching import unmatched
from relay.base.model import Change, Diagnostic, on_import_broken_in
from relay.go.text import common_ends

_PLACE_IN_MESSAGE = re.compile(r"(?<=\.go):\d+(:\d+)?")
_LARGEST_DIFF = 4_000_000  # lines before x lines after; past it the rewritten part is one hunk


class _Traits(NamedTuple):
    words: Hashable
    place: Hashable
    line: str


_IN_ONE_EDIT = (
    attrgetter("words", "place", "line"),
    attrgetter("words", "line"),
    attrgetter("words", "place"),
)


def attribute(
    after: Sequence[Diagnostic], before: Sequence[Diagnostic], change: Change
) -> list[Diagnostic]:
    """Mark as introduced each problem of `after` that has no counterpart of its own in `before`.

    A counterpart has the same words and is on the same line, wherever the edit pushed that line;
    or on a line with the same text, which was moved; or in the stretch that the edit rewrote.
    """

    @functools.cache
    def hunks(file: str) -> list[tuple[str, int, int, int, int]]:
        return _hunks(change.before.get(file) or "", change.after.get(file) or "")

    def stretch(d: Diagnostic, side: int) -> Hashable:
        if d.file not in change.named:
            return d.start.line
        for tag, *bounds in hunks(d.file):
            first, last = bounds[2 * side : 2 * side + 2]
            if first < d.start.line <= last:
                return bounds[0] + d.start.line - first if tag == "equal" else (bounds[0],)
        return None

    def traits(d: Diagnostic, side: int) -> _Traits:
        return _Traits((d.file, d.code, placeless(d)), stretch(d, side), d.source_line.strip())

    if not (before and after):
        return [replace(d, introduced=True) for d in after]
    new = set(
        unmatched([traits(d, 1) for d in after], [traits(d, 0) for d in before], _IN_ONE_EDIT)
    )
    is_old = on_import_broken_in(before)
    return [replace(d, introduced=at in new and not is_old(d)) for at, d in enumerate(after)]


def new_since(old: Sequence[Diagnostic], now: Sequence[Diagnostic]) -> list[Diagnostic]:
    """For any number of edits: less each that an old one accounts for, though its file, its words
    or its line have changed."""
    likenesses: list[Callable[[Diagnostic], Hashable]] = [
        lambda d: (d.file, placeless(d), d.source_line.strip()),
        lambda d: (d.code, placeless(d), d.source_line.strip()),
        lambda d: (d.file, d.code, d.source_line.strip()),
        lambda d: (d.file, placeless(d)),
    ]
    is_old = on_import_broken_in(old)
    return [now[at] for at in unmatched(now, old, likenesses) if not is_old(now[at])]


def placeless(d: Diagnostic) -> str:
    """Its message, less the lines and columns that it names."""
    return _PLACE_IN_MESSAGE.sub("", d.message)


def _hunks(before: str, after: str) -> list[tuple[str, int, int, int, int]]:
    old, new = before.split("\n"), after.split("\n")
    head, tail = common_ends(old, new)
    old_end, new_end = len(old) - tail, len(new) - tail
    middle: list[tuple[str, int, int, int, int]] = [("replace", head, old_end, head, new_end)]
    if (old_end - head) * (new_end - head) <= _LARGEST_DIFF:
        matcher = difflib.SequenceMatcher(None, old[head:old_end], new[head:new_end])
        middle = [
            (t, a + head, b + head, c + head, d + head) for t, a, b, c, d in matcher.get_opcodes()
        ]
    return [("equal", 0, head, 0, head), *middle, ("equal", old_end, len(old), new_end, len(new))]
