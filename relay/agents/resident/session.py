"""The one session that a resident relay's clients share."""

import contextlib
import functools
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import methodcaller
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from relay.agents import checkouts, subfolder
from relay.agents.resident import identity
from relay.agents.usage.log import measure
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Result
from relay.base.query import Query
from relay.base.settings import Settings
from relay.discipline.advisor import Discipline
from relay.go.source import Import
from relay.gopls.locate import find_gopls
from relay.oracle.core import Core

T = TypeVar("T")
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


def _nowhere(root: Path, _: object) -> NoReturn:
    raise RelayError("protocol", f"{root} is another checkout; give it as --root")


@dataclass(frozen=True)
class RequestContext:
    """The session as one client has it."""

    session: SharedSession
    env: Mapping[str, str]
    cancel: Cancel = field(default_factory=Cancel)
    # Takes a job to be done after the answer, if the session outlives that.
    later: Callable[["Job[None]"], object] = lambda _: None
    # Whether the client still waits. If so, it now does until the answer comes.
    is_awaited: Callable[[], bool] = lambda: True
    # Does a job in the session of another root.
    elsewhere: Callable[[Path, "Job[Any]"], Any] = _nowhere

    def at(self, root: Path, job: "Job[T]") -> T:
        result: T = job(self) if root == self.session.root else self.elsewhere(root, job)
        return result

    def call(self, query: Query, folder: Path | None = None, *, yields: bool = False) -> Result:
        """Files go by their names in `folder`, which lies in the session's root."""
        root = self.session.root
        folder = folder or root
        if other := checkouts.detour(root, folder, query, functools.partial(self._uses, yields)):
            query = checkouts.renamed(query, folder)
            job: Job[Result] = methodcaller("answer", query, other.folder, yields=yields)
            return self.at(other.project, job)
        return self.answer(query, folder, yields=yields)

    def answer(self, query: Query, folder: Path, *, yields: bool = False) -> Result:
        """From this session, whichever checkout the query is about."""
        ask = functools.partial(self.session.call, env=self.env, cancel=self.cancel, yields=yields)
        return subfolder.call(ask, self.session.root, folder, query)

    def _uses(self, yields: bool, path: str) -> bool:
        with self.session.used(self.env, yields=yields) as oracle:
            return oracle.uses(path)

    def imports(self, file: str, text: str) -> Sequence[Import]:
        with self.session.used(self.env, yields=False) as oracle:
            return oracle.imports(file, text)

    def warm(self) -> None:
        self.session.await_room(self.env)
        with self.session.used(self.env, yields=True) as oracle:
            oracle.start()

    def preload(self, files: Sequence[str]) -> None:
        """Only where gopls runs already. A query about such a file meets the same failure."""
        for file in files if self.session.gopls_pid else ():
            with (
                contextlib.suppress(RelayError, CancelledError, Declined),
                self.session.used(self.env, yields=True) as oracle,
            ):
                oracle.preload(file)

    def ask(self, op: str, params: object, transport: str, folder: Path | None = None) -> Result:
        """`params` is a `Query`, or the protocol's params for one."""
        return measure(lambda query: self.call(query, folder), op, params, transport, self.env)


# Work to be done where the session is. It is pickled on the way there, and so is its result.
Job = Callable[[RequestContext], T]
