"""Asking a resident relay."""

import os
import socket
import time
from collections.abc import Callable, Mapping
from typing import Any

from relay.agents.inputs import Inputs
from relay.agents.resident import place, wire

# A resident relay at work says so more often than this.
LONGEST_SILENCE = 10.0
_ATTEMPTS = 3


class LateError(Exception):
    """The deadline has passed. The resident relay goes on with the work."""


def connect(path: str) -> socket.socket | None:
    """A link to whoever listens there; None if nobody does."""
    link = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    try:
        link.settimeout(LONGEST_SILENCE)
        place.reach(link.connect, path)
    except OSError as error:
        link.close()
        # macOS and the BSDs give ENOTSOCK for a plain file, where Linux refuses the connection.
        if isinstance(error, FileNotFoundError | ConnectionRefusedError) or os.path.isfile(path):
            return None
        raise
    return link


def ask(
    root: str,
    request: Mapping[str, Any],
    env: Mapping[str, str],
    *,
    start: Callable[[str, str, Mapping[str, str]], socket.socket | None] | None = None,
    inputs: Inputs | None = None,
    deadline: float | None = None,
    linked: Callable[[socket.socket], object] = lambda _: None,
) -> Any:
    """The resident relay's answer; None where the caller has to do the job itself.

    `deadline` is a time of `time.monotonic`. `linked` is shown each link before it is used.
    """
    for _ in range(_ATTEMPTS if start else 1):
        try:
            path = place.socket_path(root, env, create=bool(start))
            link = connect(path)
            if link is None and start and os.path.isdir(root):
                link = start(root, path, env)
            if link is None:
                return None
            sender = {"installation": place.installation(), "env": dict(env), "cwd": os.getcwd()}
            whole = {**request, **sender, "root": root, "has_deadline": deadline is not None}
            try:
                linked(link)
                return _converse(link, path, whole, inputs, deadline)
            finally:
                link.close()
        except (ConnectionError, TimeoutError):
            continue  # it ended or hung; a query changes nothing, so it can be asked again
        except (OSError, ValueError):
            return None
    return None


def _converse(
    link: socket.socket,
    path: str,
    request: object,
    inputs: Inputs | None,
    deadline: float | None,
) -> Any:
    try:
        wire.send(link, request)
        while True:
            left = LONGEST_SILENCE if deadline is None else deadline - time.monotonic()
            link.settimeout(max(0.001, min(left, LONGEST_SILENCE)))
            tag, body = wire.receive(link)
            if tag == wire.READ and inputs:
                wire.send(link, _read(inputs, body))
            elif tag == wire.STAY:
                deadline = None
                wire.send(link, True)
            elif tag != wire.WAIT:
                return body if tag == wire.ANSWER else None
    except TimeoutError:
        if deadline is not None and time.monotonic() >= deadline:
            raise LateError from None
        # Without its socket it holds up nobody else, and it ends if it ever wakes.
        os.unlink(path)
        raise


def _read(inputs: Inputs, source: str) -> object:
    try:
        return inputs.read(source)
    except OSError as error:
        return error.errno, error.strerror
