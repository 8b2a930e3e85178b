"""Running `go test`, with an eye on each result as it comes."""

import contextlib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relay.base.children import scratch
from relay.base.errors import ProjectError
from relay.floor import gate, testlog
from relay.floor.records import Records
from relay.floor.toolbox import GoModule, Toolbox, failure
from relay.go import programs

# One word of GOFLAGS. Quotes count only around the whole of it.
_FLAG = re.compile(r"'([^']*)'|\"([^\"]*)\"|(\S+)")

_MOST_CRASHES = 10

# Told of each package and each top-level test that ends. It returns whether go is to go on.
Watch = Callable[[testlog.Outcome, testlog.EventReader], bool]


@dataclass(frozen=True)
class Run:
    module: GoModule
    log: testlog.Log
    profile: str = ""
    error: str = ""  # where go failed and the log does not say why


@dataclass(frozen=True)
class GoTest:
    tools: Toolbox
    race: bool = False
    watch: Watch = lambda *_: True

    def whole(self, module: GoModule, *, cover: bool = False) -> Run:
        """go's cache of results is used only where it is known to be right."""
        with scratch() as folder:
            profile = Path(folder, "cover.out")
            if cover:
                flags = [f"-coverprofile={profile}", f"-coverpkg={','.join(module.patterns)}"]
                parts = [self.run(module, flags)]
            elif self.tools.is_copy:
                parts = [self.run(module)]
            else:
                parts = self._with_records(module, folder)
            measured = profile.read_text("utf-8", "replace") if profile.is_file() else ""
        log = testlog.Log(
            [test for part in parts for test in part.log.tests],
            [package for part in parts for package in part.log.packages],
            {build: said for part in parts for build, said in part.log.unbuilt.items()},
        )
        errors = [part.error for part in parts]
        for package in module.packages:
            errors.append(self._go_past_panics(module.part([package.folder]), log))
        return Run(module, log, measured, "; ".join(filter(None, errors)))

    def _go_past_panics(self, package: GoModule, log: testlog.Log) -> str:
        """Add the tests that a crash kept from running. Returns what is wrong if some are left."""
        path, skipped = package.packages[0].path, set[str]()
        latest = [test for test in log.tests if test.package == path]
        while crashed := [test for test in latest if test.crashed]:
            if len(skipped) >= _MOST_CRASHES or any("timed out" in t.output for t in crashed):
                return f"the tests after {crashed[0].id} did not run; repair that one"
            skipped.update(test.top for test in crashed)
            latest = GoTest(self.tools, self.race).run(package, [self.skipping(skipped)]).log.tests
            known = {test.id for test in log.tests if test.action != "pause"}
            log.tests += [test for test in latest if test.id not in known]
        return ""

    def skipping(self, names: Collection[str]) -> str:
        """The flag that leaves out these top-level tests, and those that GOFLAGS does."""
        if not (given := given_flag(self.tools, "skip")):
            return f"-skip={pattern_for(names)}"
        # As one expression where it can be: a test program keeps only one compiled.
        both = f"{given}|{pattern_for(names)}"
        return f"-skip={both}" if "/" in given else f"-skip=({both})"

    def again(self, module: GoModule, flags: Sequence[str] = (), own: Sequence[str] = ()) -> Run:
        """For what is likely to run more than once: a single package's program is kept."""
        if len(module.packages) > 1 or self.tools.is_copy:
            return self.run(module, flags, own)
        folder = self.tools.root / module.packages[0].folder
        with programs.borrowed(folder, self.tools.env, race=self.race) as loan:
            run = self.run(module, [*loan.flags, *flags], own)
            if run.log.packages:
                loan.keep()
        return run

    def run(
        self,
        module: GoModule,
        flags: Sequence[str] = (),
        own: Sequence[str] = (),
        *,
        may_be_cached: bool = False,
    ) -> Run:
        """`flags` are for go, and `own` for the test programs."""
        tools, events = self.tools, testlog.EventReader()
        args = ["test", "-json", "-fullpath", "-vet=off", *flags]
        if self.race:
            args.append("-race")
        if not may_be_cached and "-count" not in tools.env.get("GOFLAGS", ""):
            args.append("-count=1")
        args += [*module.patterns, *(["-args", *own] if own else [])]

        def goes_on(line: str) -> bool:
            ended = events.add(line)
            return ended is None or self.watch(ended, events)

        with contextlib.ExitStack() as stack:
            env = dict(tools.env)
            # A go that is killed leaves its files behind. But its cache heeds this variable.
            if not may_be_cached:
                env["GOTMPDIR"] = str(stack.enter_context(scratch(tools.go_temporary_folder)))
            done = tools.follow_go(args, module.places.folder, env, goes_on)
        if done is None:
            return Run(module, events.log(is_over=False))
        log = events.log()
        lacks_cgo = "-race" in done.stderr or any("C compiler" in s for s in log.unbuilt.values())
        if self.race and lacks_cgo:
            raise ProjectError("--race needs cgo; install a C compiler and set CGO_ENABLED=1")
        is_explained = log.unbuilt or any(package.failed for package in log.packages)
        if is_explained or (done.returncode == 0 and log.packages):
            return Run(module, log)
        return Run(module, log, error=failure("go test", done))

    def until(self, tests: Collection[str]) -> "GoTest":
        """It stops go once each of these top-level tests, given by id, has failed."""
        waiting = set(tests)

        def watch(ended: testlog.Outcome, _: testlog.EventReader) -> bool:
            if ended.failed:
                waiting.discard(ended.id)
            return bool(waiting)

        return replace(self, watch=watch)

    def _with_records(self, module: GoModule, folder: Path) -> list[Run]:
        known, folders = Records(self.tools, self.race), {p.folder for p in module.packages}
        cached = set(filter(known.trusts_cache, folders))
        if cached == folders:
            return [self.run(module, may_be_cached=True)]
        parts = []
        if cached & self.tools.packages.tested:
            parts.append(self.run(module.part(cached), may_be_cached=True))
            module = module.part(folders - cached)
        run = self.run(module, known.logging_to(folder))
        passed = {gate.folder_of(module, p.package) for p in run.log.packages if p.action == "pass"}
        skipping = {gate.folder_of(module, t.package) for t in run.log.tests if t.action == "skip"}
        known.learn(folder, passed, skipping)
        return [*parts, run]


def pattern_for(names: Collection[str]) -> str:
    """For -run or -skip: just these top-level tests."""
    return f"^({'|'.join(sorted(names))})$"


def given_flag(tools: Toolbox, name: str) -> str:
    """The value that GOFLAGS gives one of go's flags."""
    words = _FLAG.findall(tools.env.get("GOFLAGS", ""))
    pairs = ("".join(word).lstrip("-").removeprefix("test.").partition("=") for word in words)
    return {flag: value for flag, _, value in pairs}.get(name, "")
