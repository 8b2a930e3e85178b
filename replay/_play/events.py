"""What the replayed server does. The pure logic returns these; `serve` carries them out."""

from typing import NamedTuple

from replay._format.messages import Message


class Send(NamedTuple):
    """Write a message, framed."""

    message: Message


class Write(NamedTuple):
    """Write bytes as they are."""

    data: bytes


class Stderr(NamedTuple):
    text: str


class Sleep(NamedTuple):
    seconds: float


class Note(NamedTuple):
    """Tell the user something that is no failure."""

    text: str
    for_report: bool = False  # a shim keeps it for `replay problems`, off the client's stderr


class Doubt(NamedTuple):
    """Report that the session is not quite the recorded one, in a way that a race explains."""

    text: str


class Problem(NamedTuple):
    """Report that the client left the transcript."""

    text: str


class Exit(NamedTuple):
    """End the process; a negative status is a signal."""

    status: int
    stderr: str = ""


Event = Send | Write | Stderr | Sleep | Note | Doubt | Problem | Exit
