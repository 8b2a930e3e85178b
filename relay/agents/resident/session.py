"""The one session that a resident relay's clients share."""

import contextlib
import os
import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from relay.agents.resident import identity
from relay.agents.usage.log import measure
from relay.base.budget import Cancel
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Result
from relay.base.query import QUERIES, Query
from relay.base.settings import Settings
from relay.discipline.advisor import Discipline
from relay.gopls.locate import find_gopls
from relay.oracle.core import Core

T = TypeVar("T")


class SharedSession:
    """Replaced whenever a client comes with another gopls or Go environment."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._turn = threading.Lock()
        self._oracle: Core | None = None
        self._key: Hashable = None
        self.gopls: Path | None = None
        self.idle_seconds = Settings.read({}).seconds["idle"]
        self.queries = self.cancelled = 0

    @property
    def gopls_pid(self) -> int | None:
        oracle = self._oracle
        return oracle.gopls_pid if oracle else None

    def call(self, query: Query, env: Mapping[str, str], cancel: Cancel) -> Result:
        with self._turn:
            try:
                return self._oracle_for(env).call(query, cancel)
            except CancelledError:
                self.cancelled += 1
                raise
            finally:
                self.queries += 1

    def is_quiet_since(self, mark: object) -> tuple[bool, object]:
        """Whether no input of the build has changed since a call returned `mark`, and the next one.
        False where it cannot tell at once."""
        if not self._turn.acquire(blocking=False):
            return False, None
        try:
            if self._oracle is None:
                return False, None
            since = mark[1] if isinstance(mark, tuple) and mark[0] == os.getpid() else 0
            files, now = self._oracle.changes_since(since)
            return files == [], (os.getpid(), now)
        except RelayError:
            return False, None
        finally:
            self._turn.release()

    def close(self) -> None:
        if self._oracle:
            self._oracle.close()

    def _oracle_for(self, env: Mapping[str, str]) -> Core:
        settings = identity.go_environment(env)
        # A gopls off PATH takes a run of `go env` to find, so the one in use is only looked at.
        key = (settings, identity.stamp(self.gopls))
        if self._oracle is None or self.gopls is None or key != self._key:
            self.close()
            self.gopls = None
            with contextlib.suppress(RelayError):  # the query will report it
                self.gopls = find_gopls(env)
            with contextlib.suppress(RelayError):
                self.idle_seconds = Settings.read(env).seconds["idle"]
            self._key = (settings, identity.stamp(self.gopls))
            self._oracle = Core(self.root, env, Discipline)
        return self._oracle


@dataclass(frozen=True)
class Seat:
    """The session as one client has it."""

    session: SharedSession
    env: Mapping[str, str]
    cancel: Cancel = field(default_factory=Cancel)
    # Takes a job to be done after the answer, if the session outlives that.
    later: Callable[["Job[None]"], object] = lambda _: None

    def call(self, query: Query) -> Result:
        return self.session.call(query, self.env, self.cancel)

    def ask(self, op: str, params: object, transport: str) -> Result:
        """`params` is a `Query`, or the protocol's params for one."""
        if op not in QUERIES:
            # The other ops would pin overlays for, or end, a session that others share.
            raise RelayError(
                "protocol",
                f"a resident relay answers only {', '.join(QUERIES)}; "
                f"use `relay serve` for {op[:80]}",
            )
        return measure(self.call, op, params, transport, self.env)


# Work to be done where the session is. It is pickled on the way there, and so is its result.
Job = Callable[[Seat], T]
