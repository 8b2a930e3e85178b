"""The files and the stdin that a command line names. On the quick path."""

import sys

from relay.base.limits import LARGEST_INPUT


class Inputs:
    """Keeps what it has read: a pipe gives its data once, and a command may have to start over."""

    def __init__(self) -> None:
        self._known: dict[str, bytes] = {}

    def read(self, source: str) -> bytes:
        """A file, or stdin for `-`, cut one byte past the limit. Raises `OSError`."""
        if source not in self._known:
            if source == "-":
                self._known[source] = sys.stdin.buffer.read(LARGEST_INPUT + 1) if sys.stdin else b""
            else:
                with open(source, "rb") as stream:
                    self._known[source] = stream.read(LARGEST_INPUT + 1)
        return self._known[source]
