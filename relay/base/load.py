"""What a process and its children take of the machine."""

import contextlib
from collections.abc import Callable
from typing import Any

import psutil


def of_family(pid: int, read: Callable[[Any], float]) -> float:
    """The sum of one figure over them. `read` is given each as a `psutil.Process`."""
    total = 0.0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += read(process)
    return total


def cpu_seconds(pid: int) -> float:
    return of_family(pid, lambda process: sum(process.cpu_times()[:4]))
