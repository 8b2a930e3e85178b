"""Which problems a change brings in, and which were there before it."""

import difflib
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from relay.base.model import Change, Diagnostic, on_import_broken_in
from relay.go.text import common_ends

_PLACE_IN_MESSAGE = re.compile(r"(?<=\.go):\d+(:\d+)?")
_LARGEST_DIFF = 4_000_000  # lines before x lines after; past it the rewritten part is one hunk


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

    keys: list[Callable[[Diagnostic, int], Hashable]] = [
        lambda d, side: (stretch(d, side), d.source_line.strip()),
        lambda d, _: d.source_line.strip(),
        stretch,
    ]
    new, old = dict(enumerate(after)), list(before)
    for key in keys:
        if not (new and old):
            break
        pool = defaultdict(list)
        for d in old:
            pool[_words(d), key(d, 0)].append(d)
        for index, d in list(new.items()):
            if counterparts := pool[_words(d), key(d, 1)]:
                counterparts.pop()
                del new[index]
        old = [d for rest in pool.values() for d in rest]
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
    new, spare = list(now), list(old)
    for likeness in likenesses:
        pairs = Counter(map(likeness, new)) & Counter(map(likeness, spare))
        new, spare = _less(new, pairs.copy(), likeness), _less(spare, pairs, likeness)
    return [d for d in new if not is_old(d)]


def _less(
    problems: list[Diagnostic],
    counts: Counter[Hashable],
    likeness: Callable[[Diagnostic], Hashable],
) -> list[Diagnostic]:
    left = []
    for d in problems:
        counts[likeness(d)] -= 1
        if counts[likeness(d)] < 0:
            left.append(d)
    return left


def placeless(d: Diagnostic) -> str:
    """Its message, less the lines and columns that it names."""
    return _PLACE_IN_MESSAGE.sub("", d.message)


def _words(d: Diagnostic) -> tuple[str, str, str]:
    return d.file, d.code, placeless(d)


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
