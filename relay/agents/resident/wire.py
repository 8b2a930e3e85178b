"""Messages on a resident relay's socket: a length, then plain values in `marshal`'s format.

Both ends are the same user's, and `marshal` costs nothing to import. A connection carries one
request, a dict. The resident relay then sends pairs of a tag and a body:

    WAIT      it is at work; sent so that a client can tell a long query from a hung process
    READ      the name of a file that only the client can read; the client sends what it got
    STAY      the answer is at hand; a client with a deadline that still waits says so, and stays
    ANSWER    the last word
    DECLINED  the last word: the client should do the job itself

It hangs up without a last word when it ends; the client may then start another.
"""

import marshal
from socket import socket
from typing import Any

WAIT, READ, STAY, ANSWER, DECLINED = "wait", "read", "stay", "answer", "declined"

_LARGEST = 256 << 20
_MARSHAL_VERSION = 4  # which every supported Python reads


def send(link: socket, message: Any) -> None:
    body = marshal.dumps(message, _MARSHAL_VERSION)
    link.sendall(len(body).to_bytes(8) + body)


def receive(link: socket) -> Any:
    """The next message. Raises `ConnectionError` if the other end hangs up or sends nonsense."""
    size = int.from_bytes(_exactly(link, 8))
    if size > _LARGEST:
        raise ConnectionError("the message is over the limit")
    try:
        return marshal.loads(_exactly(link, size))
    except (EOFError, ValueError, TypeError) as error:
        raise ConnectionError(f"the message is malformed: {error}") from None


def _exactly(link: socket, size: int) -> bytes:
    parts = []
    while size:
        if not (part := link.recv(min(size, 1 << 20))):
            raise ConnectionError("the other end hung up")
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
