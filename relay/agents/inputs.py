"""The files and the stdin that a command line names. On the quick path."""

import os
import sys

from relay.agents.hook.events import Event
from relay.base.limits import LARGEST_INPUT


class Inputs:
    """Keeps what it has read: a pipe gives its data once, and a command may have to start over."""

    def __init__(self) -> None:
        self._known: dict[str, bytes] = {}
        self.event: Event | None = None  # stdin, once it has been parsed

    def piped(self) -> bytes:
        return b"" if os.isatty(0) else self.read("-")

    def read(self, source: str) -> bytes:
        """A file, or stdin for `-`, cut one byte past the limit. Raises `OSError`."""
        if source not in self._known:
            if source == "-":
                self._known[source] = sys.stdin.buffer.read(LARGEST_INPUT + 1) if sys.stdin else b""
            else:
                with open(source, "rb") as stream:
                    self._known[source] = stream.read(LARGEST_INPUT + 1)
        return self._known[source]
