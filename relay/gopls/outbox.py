"""Writing to a child's stdin without ever blocking the caller."""

import contextlib
import os
import queue
import sys
import threading
from typing import IO


class Outbox:
    """A child that stops reading must not hold a query past its budget.

    What fits into the pipe is written at once. The rest waits for `drain`, on its own thread.
    """

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # Frames not yet written. Where pipes always block, it never falls to zero.
        self._backlog = 1 if sys.platform == "win32" else 0
        self._set_blocking(False)

    def send(self, frame: bytes) -> None:
        with self._lock:
            if not self._backlog:
                with contextlib.suppress(OSError):  # full, or the child is gone
                    frame = frame[os.write(self._pipe.fileno(), frame) :]
            if frame:
                self._backlog += 1
                self._queue.put(frame)

    def close(self) -> None:
        """End the child's input, after what was sent."""
        with self._lock:
            self._backlog += 1
            self._queue.put(None)

    def drain(self) -> None:
        with contextlib.suppress(OSError), self._pipe:
            while (frame := self._queue.get()) is not None:
                self._set_blocking(True)
                self._pipe.write(frame)
                self._pipe.flush()
                self._set_blocking(False)
                with self._lock:
                    self._backlog -= 1

    def _set_blocking(self, blocking: bool) -> None:
        if sys.platform != "win32":
            os.set_blocking(self._pipe.fileno(), blocking)
