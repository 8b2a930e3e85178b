"""The op table that every front end shares."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from go_extract import ExtractorError
from relay.base.budget import Budget, Cancel
from relay.base.errors import CancelledError, RelayError, UnreadError
from relay.base.logs import log
from relay.base.model import Pinned, Ready, Result, Skip, Verdict
from relay.base.query import Query, Write
from relay.go.source import Import
from relay.go.text import normalise
from relay.gopls.connection import RefusedError
from relay.oracle import lookup
from relay.oracle.advisor import Advisor
from relay.oracle.by_gopls import finish_loading
from relay.oracle.confirmation import Confirmation, ConfirmRequest
from relay.oracle.context import Context
from relay.oracle.survey import Surveyor
from relay.oracle.validate import validate

_QUERIES: Mapping[str, Callable[[Context, Query, Cancel], Result]] = {
    "validate": validate,
    "scope": lookup.scope,
    "complete": lookup.complete,
    "type": lookup.type_at,
}


@contextlib.contextmanager
def _needing_the_extractor() -> Iterator[None]:
    try:
        yield
    except ExtractorError as error:
        raise UnreadError("oracle-crashed", str(error)) from None


class Core:
    """One session on one root.

    Any thread may call it. Calls take turns, so none sees another's transient content; one that
    waits for the compiler lets others pass. gopls starts with the first call that needs it.
    """

    def __init__(self, root: Path, env: Mapping[str, str], advisor: type[Advisor] = Advisor):
        self.root = root.resolve()
        self._env = dict(env)
        self._advisor = advisor
        self._lock = threading.Condition(threading.Lock())
        self._compiling = 0
        self._context: Context | None = None
        self._versions: dict[str, int] = {}
        self._used = False
        self._preloading = Cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def gopls_pid(self) -> int | None:
        return self._context.supervisor.pid if self._context else None

    def start(self) -> Ready:
        """Start gopls and load the workspace, unless that is done. Returns what `init` does."""
        with self._exclusive():
            return self._ready(Cancel())

    def call(self, query: Query, cancel: Cancel | None = None) -> Result:
        """Run one op of the protocol and return its result, or raise `RelayError`."""
        op, cancel = query.op, cancel or Cancel()
        with self._exclusive():
            if cancel.requested:
                raise CancelledError
            used, self._used = self._used, True
            if op == "shutdown" or (op == "init" and used):
                self._close()
            if op == "shutdown":
                return None
            if op == "init":
                return self._ready(cancel)
            if op == "update":
                return self._update(query.writes[0])
            log.debug("%s %s", op, ", ".join(write.file for write in query.writes))
            try:
                context = self._current()
                context.prepare()
                return _QUERIES[op](context, query, cancel)
            except ExtractorError as error:
                if op != "validate":
                    raise
                unread = Skip("types", f"no Go file could be read: {error}", vital=True)
                return Verdict(query.writes[0].file, skipped=[unread])

    def preload(self, path: str) -> None:
        """Have gopls check a file that may be edited soon, unless another call comes first."""
        cancel = self._preloading
        with self._lock, _needing_the_extractor():
            if not cancel.requested:
                self._current().preload(path, cancel)

    def confirm(self, request: ConfirmRequest, budget: Budget) -> Confirmation:
        """What go says of the tree. It never starts gopls."""
        with self._exclusive():
            if budget.cancel.requested:
                raise CancelledError
            return self._current().confirm(request, budget)

    def begin_work_ahead(self) -> Cancel:
        """End any earlier work ahead. What it returns is cancelled by the next edit."""
        with self._exclusive():
            context = self._current()
            context.ahead.request()
            context.ahead = Cancel()
            return context.ahead

    @property
    def confirmations(self) -> int:
        """It changes whenever go has confirmed more."""
        context = self._context
        return context.confirmer.count if context else 0

    def changes_since(self, mark: int) -> tuple[list[str] | None, int]:
        """The inputs of the build that changed on disk since an earlier call returned `mark`, and
        the next mark. None where the mark is older than this session. It never starts gopls."""
        with self._exclusive():
            context = self._current()
            files = sorted(file for file, seen in context.changed_at.items() if seen > mark)
            return None if mark < context.began else files, time.monotonic_ns()

    def uses(self, path: str) -> bool:
        """Whether a path in a nested checkout is part of a build. It never starts gopls."""
        with self._exclusive():
            tree = self._current().tree
            return not tree.layout.is_foreign(tree.paths.name(path))

    def imports(self, file: str, text: str) -> Sequence[Import]:
        """Those of a Go file with this text. It never starts gopls."""
        with self._exclusive():
            return self._current().tree.reader.source(file, text).imports

    def close(self) -> None:
        """End gopls and drop the overlays."""
        with self._exclusive():
            self._close()

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Hold the lock. Whoever waits for it ends a `preload`."""
        self._preloading.request()
        with self._lock, _needing_the_extractor():
            self._preloading = Cancel()
            yield

    @contextlib.contextmanager
    def _aside(self) -> Iterator[None]:
        self._compiling += 1
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()
            self._compiling -= 1
            self._lock.notify_all()

    def _close(self) -> None:
        if self._context:
            self._context.ahead.request()
        self._lock.wait_for(lambda: not self._compiling)
        context, self._context, self._versions = self._context, None, {}
        if context:
            context.close()

    def _current(self) -> Context:
        if not self.root.is_dir():
            raise RelayError("workspace-unloadable", f"{self.root} is not a folder; correct --root")
        if self._context is None:
            self._context = Context(self.root, self._env, self._advisor, self._aside)
        self._context.catch_up()
        return self._context

    def _ready(self, cancel: Cancel) -> Ready:
        context = self._current()

        def work(surveyor: Surveyor, budget: Budget) -> Ready:
            session, tree = surveyor.session, context.tree
            # gopls says that it has finished loading even when it failed, so ask it for a package.
            file = tree.index({}).graph(tree.layout.home).anchor if tree.layout.home else None
            if file and not session.imports([file], budget):
                finish_loading(surveyor, {file: tree.text(file)}, [file], budget)
            server = session.server
            return Ready(server.version, str(session.path), server.encoding, session.pulls)

        try:
            return context.ask_gopls(work, cancel)
        except RefusedError as error:
            detail = f"gopls: {error}; see `relay doctor`"
            raise RelayError("workspace-unloadable", detail) from None

    def _update(self, write: Write) -> Pinned:
        context = self._current()
        file = context.tree.paths.admit(write.file)
        context.tree.text(file)  # refuses a folder or a device now, not in every later query
        if write.content is None:
            context.pins.pop(file, None)
            self._versions.pop(file, None)
        else:
            context.pins[file] = normalise(write.content)
            self._versions[file] = self._versions.get(file, 0) + 1
        return Pinned(self._versions.get(file, 0))
