"""Unbuffered standard streams, and leaving with another process's status."""

import os
import sys

CHUNK_BYTES = 256 * 1024
OUT_OF_MEMORY = "the input does not fit in memory; give a shorter session"


def warn_at_a_terminal() -> None:
    """Someone who types the command would otherwise face a silent cursor."""
    if os.isatty(0):
        say("waiting for LSP messages; give this command to your client as its server's command")


def read_some(descriptor: int) -> bytes:
    """The next bytes; empty at the end. Node gives its children sockets, which end by reset."""
    try:
        return os.read(descriptor, CHUNK_BYTES)
    except ConnectionError:
        return b""


def write_all(descriptor: int, data: bytes) -> None:
    """Write everything, unless the reader has gone."""
    view = memoryview(data)
    try:
        while view:
            view = view[os.write(descriptor, view) :]
    except OSError:
        return


def say(text: str) -> None:
    write_all(2, f"replay: {text}\n".encode(errors="backslashreplace"))


def leave(status: int) -> None:
    """End this process at once, as one with that status did: a negative one is a signal."""
    if -64 <= status < 0 and sys.platform != "win32":
        import signal

        if -status in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(-status, signal.SIG_DFL)
        if -status in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL):
            os.kill(os.getpid(), -status)
        status = 128 - status  # as shells report it; raising SIGSEGV here would dump a core
    os._exit(status if 0 <= status < 2**31 else 1)
