"""One job from a process that has no session of its own."""

import _socket
import contextlib
import functools
import pickle
import sys
from collections.abc import Mapping
from operator import methodcaller
from pathlib import Path
from typing import TypeVar

from relay.agents import roots
from relay.agents.recording import recorded
from relay.agents.resident import client, launch, place
from relay.agents.resident.session import Declined, Job, Seat, SharedSession
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Result

T = TypeVar("T")


def run(program: str, env: Mapping[str, str], root: Path, job: Job[T]) -> T:
    """Have the resident relay do it, else this process. `program` is as for `launch.start`."""
    root = root.resolve()
    with contextlib.suppress(Declined):
        return of_resident(program, env, root, job, Cancel())
    with recorded(env) as own, contextlib.closing(SharedSession(root)) as session:
        return job(Seat(session, own))


def of_resident(program: str, env: Mapping[str, str], root: Path, job: Job[T], cancel: Cancel) -> T:
    """Raises `Declined` where no resident relay does it."""
    if not place.is_wanted(env):
        raise Declined
    with contextlib.ExitStack() as stack:

        def linked(link: _socket.socket) -> None:
            if cancel.requested:
                raise CancelledError
            stack.enter_context(cancel.waking(functools.partial(_hang_up, link)))

        request = {"kind": "job", "job": pickle.dumps(job)}
        start = functools.partial(launch.start, program)
        answer = client.ask(str(root), request, env, start=start, linked=linked)
    if not answer:
        raise Declined
    sys.stderr.write(answer["steps"])
    outcome: T | RelayError = pickle.loads(answer["outcome"])
    if isinstance(outcome, RelayError):
        raise outcome
    return outcome


def question(folder: Path, op: str, params: object, transport: str) -> tuple[Path, Job[Result]]:
    """The root whose session serves a folder, and the job that asks it in the folder's names."""
    root = Path(roots.shared_root(str(folder := folder.resolve())))
    return root, methodcaller("ask", op, params, transport, folder)


def _hang_up(link: _socket.socket) -> None:
    with contextlib.suppress(OSError):
        link.shutdown(_socket.SHUT_RDWR)
