"""A Windows job object that kills its processes when the relay's handle to it closes."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

KILL_ON_JOB_CLOSE = 0x2000
EXTENDED_LIMIT_INFORMATION = 9
SET_QUOTA_AND_TERMINATE = 0x0100 | 0x0001


class Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, flattened."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("active_processes", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("classes", ctypes.c_uint32 * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def kernel32() -> Any:
    if sys.platform != "win32":
        raise OSError("job objects exist on Windows only")
    library = ctypes.WinDLL("kernel32")
    library.CreateJobObjectW.restype = library.OpenProcess.restype = ctypes.c_void_p
    return library


def confine(pid: int, kernel: Any) -> Callable[[], None]:
    """Put a process into a new job; return the function that closes the job."""
    job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    process = ctypes.c_void_p(kernel.OpenProcess(SET_QUOTA_AND_TERMINATE, False, pid))
    limits = Limits(flags=KILL_ON_JOB_CLOSE)
    confined = kernel.SetInformationJobObject(
        job, EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
    ) and kernel.AssignProcessToJobObject(job, process)
    if not confined:
        kernel.TerminateProcess(process, 1)
        kernel.CloseHandle(job)
    kernel.CloseHandle(process)
    if not confined:
        raise OSError(f"process {pid} could not be put into a job object")

    def release() -> None:
        kernel.CloseHandle(job)

    return release
