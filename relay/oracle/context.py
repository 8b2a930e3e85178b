"""What every query works with: the files, the pinned overlays, gopls and the rules."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from relay.base.budget import Budget, Cancel
from relay.base.errors import RelayError
from relay.base.logs import log
from relay.base.model import Change, Diagnostic
from relay.go.graph import PackageIndex
from relay.go.paths import BUILD_FILES, folder_of
from relay.go.reader import Reader
from relay.go.tree import Tree
from relay.gopls.connection import RefusedError
from relay.gopls.session import Session
from relay.gopls.supervisor import Supervisor
from relay.oracle.advisor import Advisor
from relay.oracle.by_compiler import judge_by_compiler
from relay.oracle.compiler import CompileJob
from relay.oracle.confirmation import Confirmation, Confirmer, ConfirmRequest, Effort
from relay.oracle.diagnostics import placed
from relay.oracle.go_command import Aside, GoRunner
from relay.oracle.judgement import Judgement, some
from relay.oracle.survey import Surveyor

T = TypeVar("T")


class Context:
    """Used by one query at a time."""

    def __init__(
        self, root: Path, env: Mapping[str, str], advisor: type[Advisor], aside: Aside
    ) -> None:
        self._aside = aside
        self.began = time.monotonic_ns()
        self._reader = Reader(root, env)
        self.settings = self._reader.toolchain.settings
        self.tree = Tree(self._reader, use_events=not self.settings.stat_only)
        self.env = self.tree.env
        self.pins: dict[str, str] = {}
        self.supervisor = Supervisor(self.tree, self.env, self.settings, self._survey_with)
        self.advisor = advisor(self.tree, self.env)
        self.confirmer = Confirmer(self.tree, aside, self._has_changed)
        # Ends the work that go is doing ahead, if there is any.
        self.ahead = Cancel()
        # The index as the last query found it.
        self._index: PackageIndex | None = None
        self._surveyor: Surveyor | None = None
        # Each input of the build that has changed on disk, with when that was last seen.
        self.changed_at: dict[str, int] = {}
        # package -> the errors in its files on disk that gopls does not report
        self.silent: dict[str, list[Diagnostic]] = {}

    def catch_up(self) -> None:
        """Pass on every change on disk. Called before each query."""
        if self._index is None and self.tree.is_read:
            self._index = self.tree.index({})
        if changes := {f: what for f, what in self.tree.poll().items() if f.endswith(BUILD_FILES)}:
            log.debug("changed on disk: %s", some(changes))
            self.ahead.request()
            self.changed_at |= dict.fromkeys(changes, time.monotonic_ns())
            for file in changes:
                self.silent.pop(folder_of(file), None)
            self.supervisor.disk_changed(changes)
            if self._surveyor and self._surveyor.session.alive:
                self._surveyor.disk_changed(changes)
        if (earlier := self._index) and (index := self.tree.index({})) != earlier:
            # As when an embedded file goes.
            self.changed_at |= dict.fromkeys(index.differing(earlier), time.monotonic_ns())
            self._index = index

    def prepare(self) -> None:
        """Where go_extract has yet to be built, have gopls load the workspace meanwhile."""
        if not (self.tree.is_read or self._reader.is_built) and self.tree.layout.builds:
            with contextlib.suppress(RelayError):  # the query meets it again, if it needs gopls
                self.supervisor.run(lambda _: None, Cancel())

    def _survey_with(self, session: Session) -> None:
        was_read = self.tree.is_read
        self._surveyor = Surveyor(session, self.tree)
        if not (was_read or self.tree.is_steady()):  # gopls may have read an earlier text
            self._surveyor.proof.doubt_all()

    def ask_gopls(
        self,
        work: Callable[[Surveyor, Budget], T],
        cancel: Cancel,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> T:
        """Run `work` on a ready gopls, within the budget of one op."""
        if not self.tree.layout.builds:
            raise RelayError(
                "workspace-unloadable",
                f"there is no go.mod in, above or below {self.tree.paths.root}; "
                "give the module's folder as --root, or run `go mod init` there",
            )

        def attempt(session: Session) -> T:
            assert self._surveyor and self._surveyor.session is session
            budget = replace(self.settings.budget("op", cancel), meanwhile=meanwhile)
            return work(self._surveyor, budget)

        return self.supervisor.run(attempt, cancel)

    def preload(self, path: str, cancel: Cancel) -> None:
        """The first check of a package reads and vets all that it imports. Later ones do not."""
        tree, file = self.tree, self.tree.paths.admit(path)
        header, build = tree.index(self.pins).header(file), tree.layout.build_of(file)
        if not (header and header.active and build and tree.is_listed(file)):
            return

        def work(surveyor: Surveyor, budget: Budget) -> None:
            if surveyor.session.pulls:
                surveyor.local(surveyor.look(self.pins, [file], [build], budget))
                graph = tree.index(self.pins).graph(build)
                surveyor.outside.may_import(folder_of(file), graph, budget)

        log.debug("preloading %s", file)
        with contextlib.suppress(RefusedError):
            self.ask_gopls(work, cancel)

    def ask_compiler(
        self,
        judgement: Judgement,
        change: Change,
        jobs: Sequence[CompileJob],
        why: str,
        cancel: Cancel,
    ) -> None:
        if not jobs:
            return
        why = why or "gopls has not checked every package that the answer depends on"
        log.debug("asking go, because %s", why)
        runner = GoRunner(self.tree, self.settings.budget("confirm", cancel), self._aside)
        for job in jobs:
            judge_by_compiler(judgement, change, job, runner)

    def confirm(self, request: ConfirmRequest, budget: Budget) -> Confirmation:
        if request.effort is Effort.WAITING:
            # At its low priority that work might never end. go's cache keeps what it has done.
            self.ahead.request()
        word = self.confirmer.confirm(request, budget)
        return replace(word, problems=placed(word.problems, self.tree, request.overlays))

    def _has_changed(self, since: int) -> bool:
        self.catch_up()
        return any(seen > since for seen in self.changed_at.values())

    def close(self) -> None:
        self.supervisor.stop()
        self.tree.close()
        self._reader.close()
