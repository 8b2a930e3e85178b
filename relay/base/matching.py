"""Which problems are new: the one way in which `validate`, the hook and the floor tell."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def unmatched(
    now: Sequence[T], before: Sequence[T], likenesses: Iterable[Callable[[T], Hashable]]
) -> list[int]:
    """The indexes of those in `now` that have no counterpart of their own in `before`.

    Two are counterparts if a likeness gives both the same key. The strictest comes first.
    """
    new, spare = list(range(len(now))), list(before)
    for likeness in likenesses:
        offered = defaultdict[Hashable, deque[int]](deque)
        for index, old in enumerate(spare):
            offered[likeness(old)].append(index)
        left = []
        for index in new:
            if counterparts := offered[likeness(now[index])]:
                counterparts.popleft()
            else:
                left.append(index)
        new = left
        spare = [spare[index] for index in sorted(i for rest in offered.values() for i in rest)]
    return new
