"""The one session that a resident relay's clients share."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from relay.agents import subfolder
from relay.agents.resident import identity
from relay.agents.usage.log import measure
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Result
from relay.base.query import QUERIES, Query
from relay.base.settings import Settings
from relay.discipline.advisor import Discipline
from relay.go.source import Import
from relay.gopls.locate import find_gopls
from relay.oracle.core import Core

T = TypeVar("T")


class Declined(BaseException):
    """The client has to do this itself. Not an `Exception`, which a command would report."""


class SharedSession:
    """Replaced whenever a client comes with another gopls or Go environment."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._turn = threading.Condition()
        self._users = 0
        self._oracle: Core | None = None
        self._env: Mapping[str, str] = {}
        self._key = identity.Environment(None, None)
        self._gopls_stamp: Hashable = None
        self.gopls: Path | None = None
        self.idle_seconds = Settings.read({}).seconds["idle"]
        self.queries = self.cancelled = 0

    @property
    def gopls_pid(self) -> int | None:
        oracle = self._oracle
        return oracle.gopls_pid if oracle else None

    @property
    def confirmations(self) -> int:
        oracle = self._oracle
        return oracle.confirmations if oracle else 0

    def call(self, query: Query, env: Mapping[str, str], cancel: Cancel, *, yields: bool) -> Result:
        with self.used(env, yields=yields) as oracle:
            try:
                return oracle.call(query, cancel)
            except CancelledError:
                self.cancelled += 1
                raise
            finally:
                self.queries += 1

    @contextlib.contextmanager
    def used(self, env: Mapping[str, str], *, yields: bool) -> Iterator[Core]:
        """A client that `yields` takes the session from no other; it gets `Declined`."""
        with self._turn:
            self._turn.wait_for(lambda: not self._users or self._suits(env, yields=yields))
            if not self._suits(env, yields=yields):
                self._replace(env)
            assert self._oracle
            oracle = self._oracle
            self._users += 1
        try:
            yield oracle
        finally:
            with self._turn:
                self._users -= 1
                self._turn.notify_all()

    def is_quiet_since(self, mark: object) -> tuple[bool, object]:
        """Whether no input of the build has changed since a call returned `mark`, and the next one.
        False where it cannot tell at once."""
        with self._turn:
            if self._oracle is None or self._users:
                return False, None
            since = mark[1] if isinstance(mark, tuple) and mark[0] == os.getpid() else 0
            try:
                files, now = self._oracle.changes_since(since)
            except RelayError:
                return False, None
            return files == [], (os.getpid(), now)

    def close(self) -> None:
        if self._oracle:
            self._oracle.close()

    def _suits(self, env: Mapping[str, str], *, yields: bool) -> bool:
        # A gopls off PATH takes a run of `go env` to find, so the one in use is only looked at.
        if self.gopls is None or identity.stamp(self.gopls) != self._gopls_stamp:
            return False
        wanted = identity.go_environment(env)
        if wanted == self._key or not yields or identity.go_environment(self._env) != self._key:
            return wanted == self._key
        if wanted.decisive != self._key.decisive:
            raise Declined
        return True

    def _replace(self, env: Mapping[str, str]) -> None:
        self.close()
        self.gopls = None
        with contextlib.suppress(RelayError):  # the query will report it
            self.gopls = find_gopls(env)
        with contextlib.suppress(RelayError):
            self.idle_seconds = Settings.read(env).seconds["idle"]
        self._env, self._key = dict(env), identity.go_environment(env)
        self._gopls_stamp = identity.stamp(self.gopls)
        self._oracle = Core(self.root, env, Discipline)


@dataclass(frozen=True)
class Seat:
    """The session as one client has it."""

    session: SharedSession
    env: Mapping[str, str]
    cancel: Cancel = field(default_factory=Cancel)
    # Takes a job to be done after the answer, if the session outlives that.
    later: Callable[["Job[None]"], object] = lambda _: None
    # Whether the client still waits. If so, it now does until the answer comes.
    is_awaited: Callable[[], bool] = lambda: True

    def call(self, query: Query, folder: Path | None = None, *, yields: bool = False) -> Result:
        """Files go by their names in `folder`, which lies in the session's root."""
        ask = functools.partial(self.session.call, env=self.env, cancel=self.cancel, yields=yields)
        return subfolder.call(ask, self.session.root, folder or self.session.root, query)

    def imports(self, file: str, text: str) -> Sequence[Import]:
        with self.session.used(self.env, yields=False) as oracle:
            return oracle.imports(file, text)

    def warm(self) -> None:
        with self.session.used(self.env, yields=True) as oracle:
            oracle.start()

    def ask(self, op: str, params: object, transport: str, folder: Path | None = None) -> Result:
        """`params` is a `Query`, or the protocol's params for one."""
        if op not in QUERIES:
            # The other ops would pin overlays for, or end, a session that others share.
            raise RelayError(
                "protocol",
                f"a resident relay answers only {', '.join(QUERIES)}; "
                f"use `relay serve` for {op[:80]}",
            )
        return measure(lambda query: self.call(query, folder), op, params, transport, self.env)


# Work to be done where the session is. It is pickled on the way there, and so is its result.
Job = Callable[[Seat], T]
