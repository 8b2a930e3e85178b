"""All that can be reached by following edges."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def closure(start: Iterable[T], step: Callable[[T], Iterable[T]]) -> set[T]:
    """`start` too. `step` is called once for each."""
    found = set(start)
    pending = list(found)
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found
