"""How long the hook may hold a tool call. On the quick path."""

import time
from collections.abc import Mapping

from relay.agents.hook import marks
from relay.agents.hook.events import Event

SWITCH = "GO_AI_NATIVE_HOOK_DEADLINE"
_USUAL, _LONGEST = 1.0, 3600.0


def seconds(given: str) -> float | None:
    """None where it is turned off. Raises `ValueError`."""
    text = given.strip().lower()
    try:
        found = 0.0 if text == "off" else float(text.removesuffix("s") or _USUAL)
    except ValueError:
        found = -1.0
    if not 0 <= found <= _LONGEST:
        raise ValueError(f"the deadline is {given[:40]!r}; give seconds, up to 3600, or off")
    return found or None


def age() -> float:
    """The seconds that this process has run, and on Linux those that it has waited for a core."""
    try:
        with open("/proc/self/schedstat", "rb") as counts:
            return sum(map(int, counts.read().split()[:2])) / 1e9
    except OSError:
        return time.process_time()


def can_defer(event: Event, env: Mapping[str, str]) -> bool:
    """Whether the event belongs to a turn, whose later events can carry a late answer."""
    return event.moment in ("before", "after") and bool(marks.session_root(event.session, env))
