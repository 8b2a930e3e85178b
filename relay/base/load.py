"""What a process and its children take of the machine."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any


def cpu_seconds(pid: int) -> float:
    return sum(_of_family(pid, lambda process: sum(process.cpu_times()[:4])))


def megabytes(pid: int) -> int:
    return round(sum(_of_family(pid, lambda process: process.memory_info().rss)) / 2**20)


def machine_megabytes() -> tuple[int, int]:
    """All of the memory, and how much is available."""
    import psutil

    memory = psutil.virtual_memory()
    return memory.total >> 20, memory.available >> 20


def _of_family(pid: int, read: Callable[[Any], float]) -> Iterator[float]:
    import psutil

    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                yield read(process)
