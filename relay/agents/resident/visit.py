"""One client's query or command line, as the resident relay runs it."""

import contextlib
import pickle
import select
import socket
import threading
import traceback
from pathlib import Path

import click

from relay.agents.resident import client, identity, place, wire
from relay.agents.resident.session import SharedSession, require_query
from relay.agents.usage.log import measure
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Result
from relay.base.query import Query
from relay.base.schema import Json
from relay.cli import quick
from relay.cli.caller import Caller
from relay.cli.main import cli


class _Declined(BaseException):
    """The client has to do this itself. Not an `Exception`, which a command would report."""


class Visit:
    def __init__(
        self, link: socket.socket, request: Json, root: Path, session: SharedSession
    ) -> None:
        self._link = link
        self._request = request
        self._root = root
        self._session = session
        self._env = identity.anchored(request["env"], request["cwd"])
        self._cancel = Cancel()
        self._sending = threading.Lock()
        self._attendant = threading.Thread(target=self._attend, daemon=True)

    def run(self) -> None:
        try:
            work = self._command if self._request["kind"] == "command" else self._query
            self._send(wire.ANSWER, work())
        except _Declined:
            self._send(wire.DECLINED)
        finally:
            if self._attendant.ident:
                with contextlib.suppress(OSError):
                    self._link.shutdown(socket.SHUT_RDWR)
                self._attendant.join()

    def _query(self) -> bytes:
        asked = pickle.loads(self._request["asked"])
        try:
            return pickle.dumps(self._ask(Path(self._request["root"]), *asked))
        except RelayError as error:
            return pickle.dumps(error)

    def _command(self) -> Json:
        """Run the command that the client's own process would, on the client's behalf."""
        streams = {False: b"", True: b""}

        def write(data: bytes, err: bool) -> None:
            streams[err] += data

        argv = self._request["argv"]
        if quick.verb_of(argv) is None:
            raise _Declined
        cwd, on_terminal = Path(self._request["cwd"]), self._request["on_terminal"]
        caller = Caller(self._env, cwd, on_terminal, self._read, write, self._ask)
        try:
            status = cli.main(
                argv, "relay", standalone_mode=False, obj=caller, help_option_names=[]
            )
        except SystemExit as ending:
            status = ending.code
        except (click.ClickException, click.Abort):
            raise _Declined from None  # help and usage are for the client's terminal
        return {"stdout": streams[False], "stderr": streams[True], "status": status or 0}

    def _read(self, source: str) -> bytes:
        try:
            self._send(wire.READ, source)
            got = wire.receive(self._link)
        except OSError:
            raise _Declined from None
        if not isinstance(got, bytes):
            raise OSError(*got)
        return got

    def _ask(self, root: Path, op: str, params: object, transport: str) -> Result:
        # The client only guessed that its command line is for this resident relay.
        if root != self._root or not place.is_wanted(self._env):
            raise _Declined
        require_query(op)
        if not self._attendant.ident:
            self._attendant.start()

        def call(query: Query) -> Result:
            return self._session.call(query, self._env, self._cancel)

        try:
            return measure(call, op, params, transport, self._env)
        except RelayError:
            raise
        except CancelledError:
            raise _Declined from None
        except Exception:
            # If the fault recurs in the client's own process, its user gets the traceback.
            traceback.print_exc()
            raise _Declined from None

    def _attend(self) -> None:
        """Tell the client that its query goes on, and cancel it when the client hangs up."""
        watch = select.poll()
        watch.register(self._link, select.POLLIN)
        with contextlib.suppress(OSError):
            while not watch.poll(1000 * client.LONGEST_SILENCE / 5):
                self._send(wire.WAIT)
        self._cancel.request()

    def _send(self, tag: str, body: object = None) -> None:
        with self._sending:
            wire.send(self._link, (tag, body))
