"""Keeps one gopls running: starts it, and replaces it when it dies or hangs."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from relay.base.budget import Budget, Cancel
from relay.base.children import scratch
from relay.base.errors import BusyError, RelayError
from relay.base.logs import log
from relay.base.settings import Settings
from relay.go.paths import base_name
from relay.go.shadow import shadow_work_file
from relay.go.tree import Tree
from relay.go.watcher import Happened
from relay.gopls.locate import find_gopls
from relay.gopls.session import Session

T = TypeVar("T")

LONGEST_BACKOFF = 30.0
_LONGEST_WAIT = 1.0  # past this, a query is refused instead of held until the next start
_TIMEOUTS_TO_RESTART = 2
_LONGEST_WORK = 900.0  # past this, a busy gopls is taken to be in a loop
# A sweep waits for `go mod tidy`, whose advice nobody reads, and no setting of gopls turns that
# off. Only tidy knows this flag, and refuses its value at once.
_NO_TIDY = "-compat=none"
# With so many dependencies, garbage is over a gigabyte of gopls's peak. Its `go list` is brief.
_MANY_MODULES, _FRUGAL, _QUICK = 100, "35", "400"
_WORK_FILES = (".work", ".work.sum", "vendor/modules.txt")


def backoff(crashes: int) -> float:
    """Seconds between the last of so many crashes in a row and the next start."""
    return 0.0 if crashes < 2 else min(LONGEST_BACKOFF, 0.5 * 2.0 ** min(crashes - 2, 16))


class Supervisor:
    """`started` hears of each new gopls while that loads the workspace."""

    def __init__(
        self,
        tree: Tree,
        env: Mapping[str, str],
        settings: Settings,
        started: Callable[[Session], object],
    ) -> None:
        self._started = started
        self._tree = tree
        self._scratch = contextlib.ExitStack()
        self._env = env
        self._settings = settings
        self._session: Session | None = None
        # Since when gopls has been at work without a query getting its answer.
        self._busy_since: float | None = None
        self._crashes = self._timeouts = 0
        self._last_crash = ""
        self._next_start = 0.0

    @property
    def pid(self) -> int | None:
        return self._session.pid if self._session else None

    @property
    def _loaded(self) -> bool:
        return bool(self._session and self._session.is_loaded)

    def _spawn(self) -> Session:
        if self._session is None:
            gopls = find_gopls(self._env)
            log.debug("starting %s", gopls)
            env, go_settings = self._environment(), {}
            layout = self._tree.layout
            is_large = len(layout.requirements(layout.builds)) >= _MANY_MODULES
            if is_large and not (env.get("GOGC") or env.get("GOMEMLIMIT")):
                env, go_settings = {**env, "GOGC": _FRUGAL}, {"GOGC": _QUICK}
            self._session = Session(gopls, self._tree.paths, env, self._settings, go_settings)
        return self._session

    def run(self, work: Callable[[Session], T], cancel: Cancel) -> T:
        """Do some work on a ready gopls. If it crashes, start another and try once more."""
        try:
            return self._attempt(work, cancel)
        except RelayError as error:
            if error.kind != "oracle-crashed" or self._wait_left() > _LONGEST_WAIT:
                raise
        return self._attempt(work, cancel)

    def disk_changed(self, changes: Mapping[str, Happened]) -> None:
        if causes := [file for file, what in changes.items() if _needs_restart(file, what)]:
            log.debug("gopls cannot follow the change of %s, so it is stopped", causes[0])
            self.stop()
        elif self._session:
            self._session.disk_changed(changes)

    def stop(self) -> None:
        """Shut gopls down. The next query starts another at once."""
        self._drop(Budget.start("the shutdown budget", 2.0) if self._loaded else None)
        self._crashes = 0
        self._next_start = 0.0

    def _environment(self) -> Mapping[str, str]:
        folder = self._scratch.enter_context(scratch())
        flags = f"{self._env.get('GOFLAGS', '')} {_NO_TIDY}".lstrip()
        env = {**self._env, "TMPDIR": str(folder), "GOFLAGS": flags}
        works = {build.work_file for build in self._tree.layout.builds if build.work_file}
        if len(works) != 1:  # GOWORK can name only one
            return env
        work = works.pop()
        shadow = shadow_work_file(work, self._tree, {}, folder)
        self._tree.paths.stand_in = (str(shadow), self._tree.paths.name(work))
        return {**env, "GOWORK": str(shadow)}

    def _attempt(self, work: Callable[[Session], T], cancel: Cancel) -> T:
        self._await_next_start(cancel)
        try:
            session = self._spawn()
            if not self._loaded:
                # Loading is not one caller's to cancel: the next would have to begin again.
                if not session.is_greeted:
                    session.greet(self._settings.budget("ready"))
                    self._announce(session)
                session.load(self._settings.budget("ready"))
                log.debug("gopls %s has loaded the workspace", session.server.version)
            elif self._busy_since is not None:
                session.drain(self._settings.budget("op", cancel))
            result = work(session)
        except RelayError as error:
            self._recover(error)
            raise
        self._crashes = self._timeouts = 0
        self._busy_since = None
        return result

    def _announce(self, session: Session) -> None:
        try:
            self._started(session)
        except BaseException:
            self._drop(None)  # nobody would follow what it loads
            raise

    def _recover(self, error: RelayError) -> None:
        log.debug("%s", error)
        if isinstance(error, BusyError):
            self._busy_since = self._busy_since or time.monotonic()
            if time.monotonic() - self._busy_since < _LONGEST_WORK:
                return
        if error.kind == "oracle-crashed":
            self._crashes += 1
            self._last_crash = error.detail
            self._next_start = time.monotonic() + backoff(self._crashes)
        self._timeouts += error.kind == "timeout"
        hung = self._timeouts >= _TIMEOUTS_TO_RESTART
        if error.kind == "oracle-crashed" or hung or not self._loaded:
            self._drop(None)

    def _wait_left(self) -> float:
        return self._next_start - time.monotonic()

    def _await_next_start(self, cancel: Cancel) -> None:
        left = self._wait_left()
        if left > _LONGEST_WAIT:
            raise RelayError(
                "oracle-crashed",
                f"gopls crashed {self._crashes} times in a row and will be started again in "
                f"{left:.0f} s. The last time: {self._last_crash}",
            )
        if left > 0:
            Budget.start("the backoff", left, cancel).wait(threading.Event())

    def _drop(self, budget: Budget | None) -> None:
        session, self._session = self._session, None
        self._busy_since = None
        self._timeouts = 0
        if session:
            session.close(budget)
        self._scratch.close()


def _needs_restart(file: str, what: Happened) -> bool:
    """gopls reads a copy of go.work, made at its start, and goes on with the modules it found."""
    regrouped = base_name(file) == "go.mod" and what is not Happened.CHANGED
    return regrouped or what is Happened.DISGUISED or file.endswith(_WORK_FILES)
