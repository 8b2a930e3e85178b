"""Keeping all resident relays together within their memory, by ending those that are least used."""

import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import psutil
from filelock import FileLock

from relay.agents.resident import control, place
from relay.base import load, repository
from relay.base.budget import Budget
from relay.base.errors import RelayError
from relay.base.settings import Settings

_LEAST_FREE = 0.1
# Of the limit, so much may go to sessions. The rest is for the runs of go that they start.
_FOR_SESSIONS = 0.75
_LOOK_SECONDS = 0.25


def megabytes(pid: int | None) -> int:
    """Of a process and all that it has started."""
    if pid is None:
        return 0
    return round(load.of_family(pid, lambda process: process.memory_info().rss) / 2**20)


def relieve(own_root: Path, env: Mapping[str, str]) -> None:
    with contextlib.suppress(RelayError):  # a query reports a bad setting, `status` a dead relay
        residents = control.running(None, env)
        _end_some(own_root, residents, _excess(_taken(residents), 1.0, env), env)


def make_room(own_root: Path, env: Mapping[str, str], admit: Callable[[int], object]) -> None:
    """Before a gopls starts, which will grow as large as those of the repository's other worktrees.

    While all others are at work it waits, but no longer than gopls may take to start. Relays take
    turns here, and each calls `admit` in its turn, so that the next counts it. `admit` gets the
    size that was expected, to hand on: the gopls that showed it may be the one that ends for room.
    """
    expected_mb = 0
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(RelayError, OSError):  # and the lock's timeout
            budget = Settings.read(env).budget("ready")
            lock = FileLock(Path(place.folder(env), "room.lock"), timeout=budget.left())
            stack.enter_context(lock)
            expected_mb = _await_room(own_root, env, budget)
        admit(expected_mb)


def _await_room(own_root: Path, env: Mapping[str, str], budget: Budget) -> int:
    """Ends quiet relays until one more gopls fits, and returns the size expected of that one."""
    expected_mb = 0
    with contextlib.suppress(RelayError, OSError):  # a relay that does not answer ends the wait
        while budget.left():
            residents = control.running(None, env)
            alike = [each for each in residents if _is_alike(each, own_root)]
            if not alike:
                break
            expected_mb = max(expected_mb, *map(_full_size, alike))
            growth = expected_mb + sum(expected_mb - each["gopls_mb"] for each in alike)
            excess = _excess(_taken(residents) + growth, _FOR_SESSIONS, env)
            if excess <= 0:
                break
            _end_some(own_root, [each for each in residents if each.get("has_gopls")], excess, env)
            budget.within("", _LOOK_SECONDS).wait(threading.Event())
    return expected_mb


def _is_alike(resident: control.Status, own_root: Path) -> bool:
    return bool(resident.get("has_gopls")) and repository.share_a_repository(
        resident["root"], str(own_root)
    )


def _full_size(resident: control.Status) -> int:
    return int(max(resident["gopls_mb"], resident.get("expected_mb", 0)))


def _taken(residents: Sequence[control.Status]) -> float:
    return float(sum(each.get("memory_mb", 0) for each in residents))


def _excess(taken: float, share: float, env: Mapping[str, str]) -> float:
    memory = psutil.virtual_memory()
    total, available = memory.total >> 20, memory.available >> 20
    limit = Settings.read(env).memory_mb or total // 2
    return float(max(taken - limit * share, total * _LEAST_FREE - available))


def _end_some(
    own_root: Path, residents: Sequence[control.Status], excess: float, env: Mapping[str, str]
) -> None:
    for root in to_end([each for each in residents if each["root"] != str(own_root)], excess):
        control.stop(Path(root), env)


def to_end(residents: Sequence[control.Status], excess_mb: float) -> list[str]:
    """Those that have been quiet the longest, and none that is at work."""
    roots = []
    for each in sorted(residents, key=lambda each: -each.get("quiet_seconds", 0)):
        if excess_mb > 0 and not each["clients"]:
            roots.append(each["root"])
            excess_mb -= each.get("memory_mb", 0)
    return roots
