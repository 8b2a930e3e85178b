"""The one session that a resident relay's clients share."""

import contextlib
import threading
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from relay.budget import Cancel
from relay.errors import CancelledError, RelayError
from relay.gopls.locate import find_gopls
from relay.oracle import Oracle
from relay.resident import identity
from relay.settings import Settings

_QUERIES = ("validate", "scope", "complete", "type")


def require_query(op: str) -> None:
    """The other ops would pin overlays for, or end, a session that is not the caller's alone."""
    if op not in _QUERIES:
        raise RelayError(
            "protocol",
            f"a resident relay answers only {', '.join(_QUERIES)}; use `relay serve` for {op[:80]}",
        )


class SharedSession:
    """Replaced whenever a client comes with another gopls or Go environment."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._turn = threading.Lock()
        self._oracle: Oracle | None = None
        self._key: Hashable = None
        self.gopls: Path | None = None
        self.idle_seconds = Settings.read({}).seconds["idle"]
        self.queries = self.cancelled = 0

    @property
    def gopls_pid(self) -> int | None:
        oracle = self._oracle
        return oracle.gopls_pid if oracle else None

    def call(
        self, op: str, params: Mapping[str, Any], env: Mapping[str, str], cancel: Cancel
    ) -> dict[str, Any]:
        require_query(op)
        with self._turn:
            try:
                return self._oracle_for(env).call(op, params, cancel)
            except CancelledError:
                self.cancelled += 1
                raise
            finally:
                self.queries += 1

    def close(self) -> None:
        if self._oracle:
            self._oracle.close()

    def _oracle_for(self, env: Mapping[str, str]) -> Oracle:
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
            self._oracle = Oracle(self._root, env)
        return self._oracle
