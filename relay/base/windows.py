"""What takes Windows's own calls: a job object that kills its processes when the relay's handle to
it closes, and the time at which a file last changed."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

KILL_ON_JOB_CLOSE = 0x2000
EXTENDED_LIMIT_INFORMATION = 9
SET_QUOTA_AND_TERMINATE = 0x0100 | 0x0001
READ_ATTRIBUTES, SHARE_ALL, OPEN_EXISTING, FOLDERS_TOO, BASIC_INFO = 0x80, 7, 3, 0x02000000, 0
# Windows counts in steps of 100 ns from 1601.
_STEPS_BEFORE_1970 = 116_444_736_000_000_000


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


class Times(ctypes.Structure):
    """FILE_BASIC_INFO."""

    _fields_ = (
        ("created", ctypes.c_int64),
        ("read", ctypes.c_int64),
        ("written", ctypes.c_int64),
        ("changed", ctypes.c_int64),
        ("attributes", ctypes.c_uint32),
    )


def changed_ns(path: str, status: os.stat_result) -> int:
    """When the file last changed in any way. Unlike the time of its last write, no tool sets that
    back. On Windows, Python gives the time of its creation in that place."""
    return change_time(path, kernel32()) if sys.platform == "win32" else status.st_ctime_ns


def change_time(path: str, kernel: Any) -> int:
    """0 where the file cannot be opened."""
    opened = kernel.CreateFileW(
        path, READ_ATTRIBUTES, SHARE_ALL, None, OPEN_EXISTING, FOLDERS_TOO, None
    )
    file, times = ctypes.c_void_p(opened), Times()
    is_read = kernel.GetFileInformationByHandleEx(
        file, BASIC_INFO, ctypes.byref(times), ctypes.sizeof(times)
    )
    kernel.CloseHandle(file)
    return 100 * int(times.changed - _STEPS_BEFORE_1970) if is_read else 0


@functools.cache
def kernel32() -> Any:
    if sys.platform != "win32":
        raise OSError("kernel32 exists on Windows only")
    library = ctypes.WinDLL("kernel32")
    library.CreateJobObjectW.restype = library.OpenProcess.restype = ctypes.c_void_p
    library.CreateFileW.restype = ctypes.c_void_p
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
