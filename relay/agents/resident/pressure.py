"""Ending the least used resident relays when all of them together take too much memory."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from relay.agents.resident import control
from relay.base import load
from relay.base.errors import RelayError
from relay.base.settings import Settings

_LEAST_FREE = 0.1


def own_megabytes() -> int:
    """Of this process, its gopls and whatever else it has started."""
    return round(load.of_family(os.getpid(), lambda process: process.memory_info().rss) / 2**20)


def relieve(own_root: Path, env: Mapping[str, str]) -> None:
    import psutil

    with contextlib.suppress(RelayError):  # a query reports a bad setting, `status` a dead relay
        memory = psutil.virtual_memory()
        total, available = memory.total >> 20, memory.available >> 20
        residents = control.running(None, env)
        taken = sum(each.get("memory_mb", 0) for each in residents)
        limit = Settings.read(env).memory_mb or total // 2
        excess = max(taken - limit, total * _LEAST_FREE - available)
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
