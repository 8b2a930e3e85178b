"""One client's job or command line, as the resident relay runs it."""

import contextlib
import pickle
import select
import socket
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from relay.agents import verbose
from relay.agents.resident import ask, client, identity, place, wire
from relay.agents.resident.jobs import Job, Preload, RequestContext
from relay.agents.resident.session import Declined, SharedSession
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.schema import Json

T = TypeVar("T")
Command = Callable[["ClientRequest"], Json]


class ClientRequest:
    def __init__(self, link: socket.socket, request: Json, session: SharedSession) -> None:
        self._link = link
        self.request = request
        self._session = session
        self.env = identity.anchored(request["env"], request["cwd"])
        self._cancel = Cancel()
        self._sending = threading.Lock()
        self._attendant = threading.Thread(target=self._attend, daemon=True)

    def run(self, command: Command) -> None:
        try:
            if self.request["kind"] == "command":
                self._send(wire.ANSWER, command(self))
            elif self.request["kind"] == "preload":
                self._later(Preload(self.request["files"]))
                self._send(wire.ANSWER)
            else:
                self._send(wire.ANSWER, self._job())
        except Declined:
            self._send(wire.DECLINED)
        finally:
            if self._attendant.ident:
                with contextlib.suppress(OSError):
                    self._link.shutdown(socket.SHUT_RDWR)
                self._attendant.join()

    def _job(self) -> Json:
        steps: list[str] = []
        with verbose.shown(self.env, steps.append, this_thread=True):
            try:
                outcome = self.do(Path(self.request["root"]), pickle.loads(self.request["job"]))
            except RelayError as error:
                outcome = error
        return {"outcome": pickle.dumps(outcome), "steps": "".join(f"{s}\n" for s in steps)}

    def read(self, source: str) -> bytes:
        """A file, or the stdin, that the client's command line names."""
        try:
            self._send(wire.READ, source)
            got = wire.receive(self._link)
        except OSError:
            raise Declined from None
        if not isinstance(got, bytes):
            raise OSError(*got)
        return got

    def do(self, root: Path, job: Job[T]) -> T:
        # The client only guessed that its command line is for this resident relay.
        if root != self._session.root or not place.is_wanted(self.env):
            raise Declined
        if not self._attendant.ident:
            self._attendant.start()
        others = ask.Dispatcher(self.env, self._cancel)
        context = RequestContext(
            self._session,
            self.env,
            self._cancel,
            later=self._later,
            is_awaited=self._is_awaited,
            elsewhere=others.run,
        )
        try:
            with contextlib.closing(others):
                return job.run(context)
        except RelayError:
            raise
        except CancelledError:
            raise Declined from None
        except Exception:
            # If the fault recurs in the client's own process, its user gets the traceback.
            traceback.print_exc()
            raise Declined from None

    def _later(self, job: Job[None]) -> None:
        threading.Thread(
            target=job.run, args=[RequestContext(self._session, self.env)], daemon=True
        ).start()

    def _is_awaited(self) -> bool:
        try:
            if self.request.get("has_deadline"):
                self._send(wire.STAY)
                wire.receive(self._link)
        except OSError:
            return False
        return True

    def _attend(self) -> None:
        """Tell the client that its query goes on. Cancel it when the client hangs up, unless that
        is for a deadline."""
        watch = select.poll()
        watch.register(self._link, select.POLLIN)
        with contextlib.suppress(OSError):
            while not watch.poll(1000 * client.LONGEST_SILENCE / 5):
                self._send(wire.WAIT)
        if not self.request.get("has_deadline"):
            self._cancel.request()

    def _send(self, tag: str, body: object = None) -> None:
        with self._sending:
            wire.send(self._link, (tag, body))
