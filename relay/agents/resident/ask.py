"""One job from a process that has no session of its own."""

import contextlib
import functools
import pickle
import socket
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from relay.agents.recording import recorded
from relay.agents.resident import client, launch, place
from relay.agents.resident.jobs import Job, RequestContext
from relay.agents.resident.session import Declined, SharedSession
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError

T = TypeVar("T")


def run(env: Mapping[str, str], root: Path, job: Job[T]) -> T:
    """Have the resident relay do it, else this process."""
    with contextlib.closing(Dispatcher(env, Cancel())) as dispatcher:
        return dispatcher.run(root, job)


class Dispatcher:
    """Does jobs for any root. Where no resident relay does, a session lasts until this closes."""

    def __init__(self, env: Mapping[str, str], cancel: Cancel) -> None:
        self._env, self._cancel = env, cancel
        self._contexts: dict[Path, RequestContext] = {}
        self._stack = contextlib.ExitStack()

    def run(self, root: Path, job: Job[T]) -> T:
        root = root.resolve()
        if root not in self._contexts:
            with contextlib.suppress(Declined):
                return of_resident(self._env, root, job, self._cancel)
            session = SharedSession(root)
            self._contexts[root] = RequestContext(
                session, self._own_env, self._cancel, elsewhere=self.run
            )
            self._stack.callback(session.close)
        return job.run(self._contexts[root])

    def close(self) -> None:
        self._stack.close()

    @functools.cached_property
    def _own_env(self) -> Mapping[str, str]:
        return self._stack.enter_context(recorded(self._env))


def of_resident(env: Mapping[str, str], root: Path, job: Job[T], cancel: Cancel) -> T:
    """Raises `Declined` where no resident relay does it."""
    if not place.is_wanted(env):
        raise Declined
    with contextlib.ExitStack() as stack:

        def linked(link: socket.socket) -> None:
            if cancel.requested:
                raise CancelledError
            stack.enter_context(cancel.waking(functools.partial(_hang_up, link)))

        request = {"kind": "job", "job": pickle.dumps(job)}
        answer = client.ask(str(root), request, env, start=launch.start, linked=linked)
    if not answer:
        raise Declined
    sys.stderr.write(answer["steps"])
    outcome: T | RelayError = pickle.loads(answer["outcome"])
    if isinstance(outcome, RelayError):
        raise outcome
    return outcome


def _hang_up(link: socket.socket) -> None:
    with contextlib.suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
