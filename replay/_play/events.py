"""What the replayed server does. The pure logic returns these; `serve` carries them out."""

from typing import NamedTuple

from replay._format.messages import Message


class Send(NamedTuple):
    """Write a message, framed."""

    message: Message


class Write(NamedTuple):
    """Write bytes as they are."""

    data: bytes


class Sleep(NamedTuple):
    seconds: float


class Note(NamedTuple):
    """Tell the user something that is no failure."""

    text: str


class Problem(NamedTuple):
    """Report that the client left the transcript."""

    text: str


class Exit(NamedTuple):
    """End the process; a negative status is a signal."""

    status: int
    stderr: str = ""


Event = Send | Write | Sleep | Note | Problem | Exit
