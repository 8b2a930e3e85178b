"""The one session that a resident relay's clients share."""

import contextlib
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path

from relay.agents.resident import identity
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Result
from relay.base.query import Query
from relay.base.settings import Settings
from relay.discipline.advisor import Discipline
from relay.gopls.locate import find_gopls
from relay.oracle.core import Core

MakeRoom = Callable[[Mapping[str, str], Callable[[int], object]], object]


class Declined(BaseException):
    """The client has to do this itself. Not an `Exception`, which a command would report."""


class SharedSession:
    """Replaced whenever a client comes with another gopls or Go environment.

    `make_room(env, admit)` is called before the first query, which starts gopls.
    """

    def __init__(self, root: Path, make_room: MakeRoom = lambda _, admit: admit(0)) -> None:
        self.root, self._make_room = root, make_room
        self._admission, self.is_admitted = threading.Lock(), False
        self.expected_mb = 0  # how large its gopls was expected to grow
        self._lock = threading.Condition()
        self._users = 0
        self._asked = 0  # the mark of `is_quiet`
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
        self.await_room(env)
        with self.used(env, yields=yields) as oracle:
            try:
                return oracle.call(query, cancel)
            except CancelledError:
                self.cancelled += 1
                raise
            finally:
                self.queries += 1

    def await_room(self, env: Mapping[str, str]) -> None:
        def admit(expected_mb: int) -> None:
            self.expected_mb, self.is_admitted = expected_mb, True

        with self._admission:
            if not self.is_admitted:
                self._make_room(env, admit)

    @contextlib.contextmanager
    def used(self, env: Mapping[str, str], *, yields: bool) -> Iterator[Core]:
        """A client that `yields` takes the session from no other; it gets `Declined`."""
        with self._lock:
            self._lock.wait_for(lambda: not self._users or self._suits(env, yields=yields))
            if not self._suits(env, yields=yields):
                self._replace(env)
            assert self._oracle
            oracle = self._oracle
            self._users += 1
        try:
            yield oracle
        finally:
            with self._lock:
                self._users -= 1
                self._lock.notify_all()

    def is_quiet(self) -> bool:
        """Whether no input of the build has changed since the last call. False where it cannot tell
        at once."""
        with self._lock:
            since, self._asked = self._asked, 0
            if self._oracle is None or self._users:
                return False
            try:
                files, self._asked = self._oracle.changes_since(since)
            except RelayError:
                return False
            return files == []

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
