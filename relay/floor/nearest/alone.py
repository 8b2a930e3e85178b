"""`relay test`: the floor's test step alone, on the tests that a change reaches."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial

from relay.base.budget import Cancel
from relay.base.errors import CancelledError
from relay.base.model import Finding
from relay.discipline.output import count
from relay.floor import gate, reach, state
from relay.floor.go_test import GoTest, Run
from relay.floor.nearest.choice import ChangeUnderTest
from relay.floor.nearest.history import History, Unfinished
from relay.floor.nearest.runner import Runner
from relay.floor.results import Step
from relay.floor.revision import Revision
from relay.floor.schedule import Reporter, run_job
from relay.floor.toolbox import GoModule, Toolbox, failure
from relay.go import output, paths
from relay.oracle.judgement import some

# So many packages get go commands of their own. The others share some.
_MOST_APART = 4
# The first batches have the machine to themselves for this long.
_HEAD_START_SECONDS = 2.0


@dataclass(frozen=True)
class RunOptions:
    revision: Revision | None
    only: Collection[str] | None = None  # the folders that were named
    is_whole: bool = False  # whether all their tests run, and not just those within reach
    regex: str = ""
    budget: float | None = None
    began: float = 0.0


@dataclass
class RunSummary:
    step: Step
    passed: int = 0
    skipped: int = 0
    # None where the run ended before it knew which tests there are to run.
    left: int | None = None
    # Why no test ran, if none did.
    idle: str = ""


def run(
    tools: Toolbox,
    known: gate.Known,
    request: RunOptions,
    reporter: Reporter,
    compile_errors: Callable[[], Sequence[Finding]],
) -> RunSummary:
    """`compile_errors` is a quicker way than go to learn of some. Nothing waits for it."""
    session = _Session(tools, known, request, reporter)
    threading.Thread(target=lambda: session.tell(compile_errors()), daemon=True).start()
    run_job([session.step], session.run)
    return session.conclude()


class _Session:
    def __init__(
        self, tools: Toolbox, known: gate.Known, request: RunOptions, reporter: Reporter
    ) -> None:
        self.step = Step("tests")
        self._tools, self._known, self._request, self._reporter = tools, known, request, reporter
        # The end of the budget stops the tests, and not the count of those that are left.
        self._running = tools.within(None)
        self._running.cancel = Cancel()
        self._history = History(tools.root)
        self._change = ChangeUnderTest(tools, request.revision, self._history.failed)
        self._runner = Runner(
            GoTest(self._running),
            self._history,
            known,
            self._on_failure,
            regex=request.regex,
            fail_fast=reporter.fail_fast,
        )
        self._folders: set[str] | None = None
        self._is_complete = False
        self._sources = ""

    def tell(self, found: Sequence[Finding]) -> None:
        self._reporter.tell(self.step, found)

    def run(self) -> None:
        request, cancel = self._request, self._running.cancel
        self._resume()
        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.suppress(CancelledError))
            pool = stack.enter_context(ThreadPoolExecutor(2 * _MOST_APART + 3))
            stack.callback(cancel.request)
            stack.enter_context(self._reporter.stop.waking(cancel.request))
            stack.enter_context(self._reporter.stop.waking(self._tools.cancel.request))
            if request.budget is not None:
                timer = threading.Timer(
                    request.began + request.budget - time.monotonic(), cancel.request
                )
                timer.start()
                stack.callback(timer.cancel)
            first = self._first_packages()
            jobs = [pool.submit(self._runner.run_batch, package) for package in first]
            wait(jobs, min(_HEAD_START_SECONDS, (request.budget or 60) / 2), FIRST_EXCEPTION)
            if not self._reporter.stop.requested:
                jobs += map(pool.submit, list(self._the_rest(first, pool)))
            for job in wait(jobs, return_when=FIRST_EXCEPTION).done:
                job.result()
            self._is_complete = self._folders is not None

    def _resume(self) -> None:
        unfinished = self._history.unfinished
        if self._request.budget is not None:
            self._sources = state.digest(self._tools, self._runner.regex, _is_source)
        if unfinished.ended and unfinished.state == state.digest(self._tools, self._runner.regex):
            self._runner.ended.update(unfinished.ended)
        self._history.unfinished = Unfinished()

    def _first_packages(self) -> list[GoModule]:
        self._runner.add(self._change.near())
        folders = filter(self._is_named, filter(self._runner.has_near_tests, self._runner.chosen))
        packages = filter(None, map(self._tools.module_of, self._runner.nearest_first(folders)))
        return list(packages)[: min(_MOST_APART, os.cpu_count() or 1)]

    def _the_rest(self, first: Sequence[GoModule], pool: Executor) -> Iterator[Callable[[], None]]:
        """The jobs that may run side by side."""
        request, runner = self._request, self._runner
        whole = (request.only or self._tools.packages.tested) if request.is_whole else ()
        unknown = reach.focus(request.revision, self._tools) if request.revision else set()
        self._tools.reached = {*self._tools.reached, *(request.only or ())}
        listing = pool.submit(self._tools.within(request.only).modules)
        runner.add(choice := self._change.all(whole, unknown))
        modules = listing.result()
        listed = {package.folder for module in modules for package in module.packages}
        self._folders = folders = listed & runner.chosen.keys()
        apart = {package.packages[0].folder for package in first}
        near = [f for f in runner.nearest_first(folders - apart) if runner.has_near_tests(f)]
        apart.update(near[: _MOST_APART - len(apart)])
        running = {folder for folder in folders if runner.left(folder)}
        waiting = running - apart
        for module in modules:
            for package in (p for p in module.packages if p.folder in apart):
                yield partial(runner.run_package, module.part([package.folder]))
        entire = set(filter(runner.is_whole, waiting))  # which need no pattern, so go can cache
        for part in (waiting - entire, entire):
            yield partial(_in_turn, runner.run_together, [m.part(part) for m in modules])
        unrun = (listed if request.is_whole else choice.to_compile) - apart - running
        yield partial(_in_turn, self._compile, [module.part(unrun) for module in modules])

    def _is_named(self, folder: str) -> bool:
        return self._request.only is None or folder in self._request.only

    def _compile(self, module: GoModule) -> None:
        """A package of which no test is to run must still compile, with its tests."""
        args = ["list", "-export", "-test", "-buildvcs=false", "-f", "{{``}}", *module.patterns]
        done = self._running.run("go", args, module.places.folder)
        if problems := output.parse(done.stderr)[0]:
            self.tell(list(map(module.places.compile_error, problems)))
        elif done.returncode:
            self.step.errors.append(failure("go list", done))

    def _on_failure(self, run: Run) -> None:
        self.tell(list(gate.failures(run.log, self._known, run.module)))

    def conclude(self) -> RunSummary:
        runner, step = self._runner, self.step
        self._reporter.close([step])
        folders = runner.chosen.keys() if self._folders is None else self._folders
        ends = [
            how
            for folder in folders
            for name, how in runner.ended[folder].items()
            if name in runner.chosen[folder].ranks
        ]
        result = RunSummary(step, ends.count("pass"), ends.count("skip"))
        if self._folders is not None:
            result.left = sum(len(runner.left(folder)) for folder in folders)
        step.errors += dict.fromkeys(runner.errors)
        if runner.leaning:
            step.notes.append(
                f"{some(runner.leaning)} failed without the tests that go runs before, and "
                "passed after them"
            )
        home = self._tools.layout.home
        if outer := [folder for folder in (home.modules if home else ()) if folder[:3] == "../"]:
            step.notes.append(
                f"go.work also has {some(outer)}; give its folder as --root for those"
            )
        if not (self._is_complete or self._reporter.stop.requested or step.errors):
            step.errors.append(self._out_of_budget(result))
        if step.status == "pass" and set(ends) <= {"absent", "skip"}:
            result.idle = self._why_idle(result.skipped, has_chosen=bool(ends))
        self._history.save()
        return result

    def _out_of_budget(self, result: RunSummary) -> str:
        tools, runner = self._tools, self._runner
        if self._sources == state.digest(tools, runner.regex, _is_source):
            ended = {
                folder: {name: how for name, how in own.items() if how in ("pass", "skip")}
                for folder, own in runner.ended.items()
            }
            self._history.unfinished = Unfinished(state.digest(tools, runner.regex), ended)
        left = count(result.left, "test") if result.left else "some compiling"
        return (
            f"the budget of {self._request.budget:g} s ended with {result.passed} passed and "
            f"{left} left; run it again to go on from there, or raise --budget"
        )

    def _why_idle(self, skipped: int, *, has_chosen: bool) -> str:
        revision = self._request.revision
        if skipped:
            return "those that were chosen were skipped"
        if has_chosen and self._runner.regex:
            return f"none of those that were chosen matches {self._runner.regex}"
        if has_chosen:
            return "go ran none of those that were chosen"
        if self._request.is_whole or revision is None:
            return "there is none in those packages"
        if not revision.changed:
            return f"nothing differs from {revision.name}; `relay test ./...` runs them all"
        return f"none reaches what differs from {revision.name}"


def _is_source(file: str) -> bool:
    """Tests may write files, so only the sources can be expected to stay the same during a run."""
    return file.endswith(paths.BUILD_FILES)


def _in_turn(job: Callable[[GoModule], None], modules: Sequence[GoModule]) -> None:
    for module in modules:
        if module.packages:
            job(module)
