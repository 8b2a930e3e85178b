"""What every query works with: the files, the pinned overlays, gopls and the rules."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from relay.base.budget import Budget, Cancel
from relay.base.errors import RelayError
from relay.base.logs import log
from relay.base.model import Change, Diagnostic
from relay.base.settings import Settings
from relay.go import tool
from relay.go.constraints import home_target
from relay.go.paths import BUILD_FILES, folder_of
from relay.go.tree import Tree
from relay.gopls.session import Session
from relay.gopls.supervisor import Supervisor
from relay.oracle.advisor import Advisor
from relay.oracle.by_compiler import judge_by_compiler
from relay.oracle.compiler import Aside, Compiler, Job
from relay.oracle.judgement import Judgement, some
from relay.oracle.survey import Surveyor

T = TypeVar("T")


class Context:
    """Used by one query at a time."""

    def __init__(
        self, root: Path, env: Mapping[str, str], advisor: type[Advisor], aside: Aside
    ) -> None:
        self.env = env
        self._aside = aside
        self.settings = Settings.read(env)
        home = home_target(env, self.settings.tags)
        self.began = time.monotonic_ns()
        self.tree = Tree(root, env, home, use_events=not self.settings.stat_only)
        self.pins: dict[str, str] = {}
        self.supervisor = Supervisor(self.tree, env, self.settings, self._survey_with)
        self.advisor = advisor(self.tree, env)
        self.reviewed = False
        self._surveyor: Surveyor | None = None
        # Each input of the build that has changed on disk, with when that was last seen.
        self.changed_at: dict[str, int] = {}
        # package -> the errors in its files on disk that gopls does not report
        self.silent: dict[str, list[Diagnostic]] = {}

    def catch_up(self) -> None:
        """Pass on every change on disk. Called before each query."""
        earlier = self.tree.account({})
        if changes := {f: what for f, what in self.tree.poll().items() if f.endswith(BUILD_FILES)}:
            log.debug("changed on disk: %s", some(changes))
            self.changed_at |= dict.fromkeys(changes, time.monotonic_ns())
            for file in changes:
                self.silent.pop(folder_of(file), None)
            self.supervisor.disk_changed(changes)
            if self._surveyor and self._surveyor.session.alive:
                self._surveyor.disk_changed(changes)
        if (account := self.tree.account({})) != earlier:  # as when an embedded file goes
            self.changed_at |= dict.fromkeys(account.differing(earlier), time.monotonic_ns())

    def _survey_with(self, session: Session) -> None:
        self._surveyor = Surveyor(session, self.tree)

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

    def ask_compiler(
        self, judgement: Judgement, change: Change, jobs: Sequence[Job], why: str, cancel: Cancel
    ) -> None:
        if not jobs:
            return
        why = why or "gopls has not checked every package that the answer depends on"
        log.debug("asking go, because %s", why)
        if tool.find_go(self.env) is None:
            judgement.skip("confirm", f"{why}, and there is no go; {tool.INSTALL_GO}", vital=True)
            return
        compiler = Compiler(
            self.tree, self.env, self.settings.budget("confirm", cancel), self._aside
        )
        for job in jobs:
            judge_by_compiler(judgement, change, job, compiler)

    def close(self) -> None:
        self.supervisor.stop()
        self.advisor.close()
        self.tree.close()
