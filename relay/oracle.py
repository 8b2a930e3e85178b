"""The op table that every front door shares."""

import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from relay import schema
from relay.budget import Budget, Cancel
from relay.errors import CancelledError, RelayError
from relay.gopls.connection import RefusedError
from relay.queries import lookup
from relay.queries.by_gopls import finish_loading
from relay.queries.project import Project
from relay.queries.survey import Surveyor
from relay.queries.validate import validate
from relay.source.text import normalise

Params = Mapping[str, Any]
Result = dict[str, Any]

_QUERIES: Mapping[str, Callable[[Project, Params, Cancel], Result]] = {
    "validate": validate,
    "scope": lookup.scope,
    "complete": lookup.complete,
    "type": lookup.type_at,
}


class Oracle:
    """One session on one root: `with Oracle(root) as oracle: oracle.call("validate", {...})`.

    Any thread may call it. Calls take turns, so none sees another's transient content. gopls starts
    with the first call that needs it. `env` replaces the process's environment.
    """

    def __init__(self, root: str | os.PathLike[str] = ".", env: Mapping[str, str] | None = None):
        self.root = Path(root).resolve()
        self._env = dict(os.environ if env is None else env)
        self._turn = threading.Lock()
        self._project: Project | None = None
        self._versions: dict[str, int] = {}
        self._used = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def gopls_pid(self) -> int | None:
        return self._project.supervisor.pid if self._project else None

    def start(self) -> Result:
        """Start gopls and load the workspace, unless that is done. Returns what `init` does."""
        with self._turn:
            return self._ready(Cancel())

    def call(self, op: str, params: Params | None = None, cancel: Cancel | None = None) -> Result:
        """Run one op of the protocol and return its result, or raise `RelayError`."""
        params = schema.checked_params(op, params)
        cancel = cancel or Cancel()
        with self._turn:
            if cancel.requested:
                raise CancelledError
            used, self._used = self._used, True
            if op == "shutdown" or (op == "init" and used):
                self._close()
            if op == "shutdown":
                return {}
            if op == "init":
                return self._ready(cancel)
            if op == "update":
                return self._update(params)
            return _QUERIES[op](self._current(), params, cancel)

    def close(self) -> None:
        """End gopls and drop the overlays."""
        with self._turn:
            self._close()

    def _close(self) -> None:
        project, self._project = self._project, None
        self._versions.clear()
        if project:
            project.close()

    def _current(self) -> Project:
        if self._project is None:
            self._project = Project(self.root, self._env)
        self._project.catch_up()
        return self._project

    def _ready(self, cancel: Cancel) -> Result:
        project = self._current()

        def work(surveyor: Surveyor, budget: Budget) -> Result:
            session, tree = surveyor.session, project.tree
            # gopls says that it has finished loading even when it failed, so ask it for a package.
            file = tree.anchor(tree.layout.home) if tree.layout.home else None
            if file and session.unbuilt([file], budget):
                finish_loading(surveyor, {file: tree.text(file)}, [file], budget)
            return {
                "gopls_version": session.server.version,
                "gopls_path": str(session.path),
                "position_encoding": session.server.encoding,
                "pull_diagnostics": session.pulls,
                "ready": True,
            }

        try:
            return project.ask_gopls(work, cancel)
        except RefusedError as error:
            raise RelayError(
                "workspace-unloadable", f"gopls: {error}; see `relay doctor`"
            ) from None

    def _update(self, params: Params) -> Result:
        project = self._current()
        file = project.tree.paths.admit(params["file"])
        project.tree.text(file)  # refuses a folder or a device now, not in every later query
        if params["content"] is None:
            project.pins.pop(file, None)
            self._versions.pop(file, None)
        else:
            project.pins[file] = normalise(params["content"])
            self._versions[file] = self._versions.get(file, 0) + 1
        return {"version": self._versions.get(file, 0)}
