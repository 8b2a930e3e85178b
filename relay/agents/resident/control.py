"""Finding, and stopping, the resident relays of this user."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relay.agents.resident import client, place, wire
from relay.base.errors import RelayError

Status = dict[str, Any]


def running(root: Path | None, env: Mapping[str, str]) -> list[Status]:
    """The resident relay of a root, or those of every root."""
    return _tell("status", root, env)


def stop(root: Path | None, env: Mapping[str, str]) -> list[Status]:
    """End them, wait until they are gone, and say which they were."""
    return _tell("stop", root, env)


def _tell(kind: str, root: Path | None, env: Mapping[str, str]) -> list[Status]:
    if os.name != "posix":
        return []
    try:
        folder = Path(place.folder(env))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise RelayError("protocol", str(error)) from None
    name = place.short_name(str(root)) if root else "*"
    answers = [_tell_one(kind, socket) for socket in folder.glob(name + place.SUFFIX)]
    return sorted(filter(None, answers), key=lambda status: status["root"])


def _tell_one(kind: str, socket: Path) -> Status | None:
    try:
        link = client.connect(str(socket))
        if link is None:
            return None
        with contextlib.closing(link):
            wire.send(link, {"kind": kind})
            status: Status = wire.receive(link)[1]
            if kind == "stop":
                link.recv(1)
            return status
    except ConnectionError:
        return None
    except OSError as error:
        raise RelayError(
            "timeout",
            f"the resident relay at {socket} does not answer ({error}); remove that file, "
            "and the next query starts another",
        ) from None
