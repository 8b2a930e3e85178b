"""What the replayed server does. The pure logic returns these; `_serve` carries them out."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._types import Message


class Event:
    __slots__ = ()


class Send(Event):
    """Write a message, framed."""

    __slots__ = ("message",)

    def __init__(self, message: Message) -> None:
        self.message = message


class Write(Event):
    """Write bytes as they are."""

    def __init__(self, data: bytes) -> None:
        self.data = data


class Sleep(Event):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Note(Event):
    """Tell the user something that is no failure."""

    def __init__(self, text: str) -> None:
        self.text = text


class Problem(Event):
    """Report that the client left the transcript."""

    def __init__(self, text: str) -> None:
        self.text = text


class Exit(Event):
    """End the process; a negative status is a signal."""

    def __init__(self, status: int, stderr: str = "") -> None:
        self.status = status
        self.stderr = stderr
