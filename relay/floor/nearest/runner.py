"""Running the chosen tests in batches, and telling the failures that the batches did not cause."""

import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from relay.base.errors import ProjectError
from relay.floor import gate
from relay.floor.go_test import GoTest, Run, given_flag, pattern_for
from relay.floor.nearest import batches
from relay.floor.nearest.choice import FAR, Choice, Chosen
from relay.floor.nearest.history import History
from relay.floor.testlog import EventReader, Log, Outcome
from relay.floor.toolbox import GoModule

# The system's limit on a command line, or on one of its words.
_LONGEST_PATTERN = 30_000 if sys.platform == "win32" else 120_000
_QUICK_SECONDS = 0.1
# Takes a run of one package that has a failure.
OnFailure = Callable[[Run], None]


class Runner:
    """Several threads may use it, each for its own packages.

    `regex` is the user's -run. With `fail_fast`, a batch ends at its first failure.
    """

    def __init__(
        self,
        go: GoTest,
        history: History,
        known: gate.Known,
        on_failure: OnFailure,
        *,
        regex: str = "",
        fail_fast: bool = True,
    ) -> None:
        self._go, self._history, self._known, self._on_failure = go, history, known, on_failure
        self.regex = regex or given_flag(go.tools, "run")
        self._fail_fast = fail_fast and not known
        self.chosen: dict[str, Chosen] = {}
        # folder -> test -> pass, fail, skip, or absent for one that go did not run
        self.ended: dict[str, dict[str, str]] = defaultdict(dict)
        self.errors: list[str] = []
        # The tests that failed in a batch, and passed after the tests that go runs before them.
        self.leaning: list[str] = []
        self._batches = Counter[str]()
        self._in_order: set[str] = set()
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def add(self, choice: Choice) -> None:
        self.chosen = self.chosen | choice.packages

    def left(self, folder: str) -> dict[str, int]:
        ranks, ended = self.chosen[folder].ranks, self.ended[folder]
        return {name: rank for name, rank in ranks.items() if name not in ended}

    def nearest_first(self, folders: Iterable[str]) -> list[str]:
        """Those that have tests left; among equals, the quickest first."""

        def key(folder: str) -> tuple[int, float, str]:
            left, past = self.left(folder), self._history.of(folder)
            seconds = past.start + sum(past.seconds.get(name, 0.0) for name in left)
            return min(left.values()), seconds, folder

        return sorted(filter(self.left, folders), key=key)

    def has_near_tests(self, folder: str) -> bool:
        return any(rank < FAR for rank in self.left(folder).values())

    def next_batch(self, folder: str) -> list[str]:
        if folder in self._in_order or self.chosen[folder].in_one_piece:
            return self._unfailed(folder)
        if self.regex:  # which may leave nothing of a batch
            return list(self.left(folder))
        past = self._history.of(folder)
        return batches.next_batch(self.left(folder), past, self._batches[folder])

    def run_batch(self, package: GoModule) -> None:
        folder = package.packages[0].folder
        with self._locks[folder]:
            if self.left(folder):
                names = set(self.next_batch(folder))
                if names >= self.left(folder).keys():
                    names |= self._to_run_again(folder, names)
                self._batches[folder] += 1
                self._run(package, names)

    def run_package(self, package: GoModule) -> None:
        while self.left(package.packages[0].folder):
            self.run_batch(package)

    def run_together(self, module: GoModule) -> None:
        """What is left of many packages, in as few go commands as can select just that."""
        listed = {package.folder: package for package in module.packages}
        while folders := self.nearest_first(listed):
            group, names = self._group(folders)
            self._run(GoModule(module.places, tuple(map(listed.__getitem__, group)), False), names)

    def is_whole(self, folder: str) -> bool:
        return len(self.left(folder)) == len(self.chosen[folder].every)

    def _to_run_again(self, folder: str, last: set[str]) -> set[str]:
        """Tests that pass apart may fail together. So the last batch has the quick ones of the
        earlier batches again, if they share any state with it."""
        order, seconds = self.chosen[folder].order, self._history.of(folder).seconds
        passed = (name for name, how in self.ended[folder].items() if how == "pass")
        quick = {name for name in passed if seconds.get(name, 0.0) < _QUICK_SECONDS}
        quick.intersection_update(self.chosen[folder].every)
        if quick and (order.leaned_on(last) & quick or order.leaned_on(quick) & last):
            return quick
        return set()

    def _unfailed(self, folder: str) -> list[str]:
        return [
            name for name in self.chosen[folder].every if self.ended[folder].get(name) != "fail"
        ]

    def _group(self, folders: list[str]) -> tuple[list[str], set[str]]:
        """One pattern serves all packages of a command, and they may have tests of one name."""
        group, wanted, unwanted = list[str](), set[str](), set[str]()
        for folder in folders:
            own = set(self._unfailed(folder) if folder in self._in_order else self.left(folder))
            others = set(self.chosen[folder].every) - own
            is_clear = own.isdisjoint(unwanted) and others.isdisjoint(wanted)
            if not group or (is_clear and self._selecting(wanted | own, unwanted | others)[1]):
                group.append(folder)
                wanted |= own
                unwanted |= others
        return group, wanted

    def _selecting(self, wanted: set[str], unwanted: set[str]) -> tuple[list[str], bool]:
        """The flags, and whether they can be short enough to leave out the unwanted tests."""
        flags = [f"-run={self.regex}"] if self.regex else []
        if not unwanted:
            return flags, True
        if len(wanted) < len(unwanted) and not self.regex:
            flag = f"-run={pattern_for(wanted)}"
        else:
            flag = self._go.skipping(unwanted)
        return ([*flags, flag], True) if len(flag) <= _LONGEST_PATTERN else (flags, False)

    def _run(self, module: GoModule, names: set[str], *, is_check: bool = False) -> None:
        """`is_check`: the tests are all that some failed ones may lean on."""
        folders = {package.path: package.folder for package in module.packages}
        unwanted = {name for f in folders.values() for name in self.chosen[f].every} - names
        unsettled = dict(folders)

        def watch(ended: Outcome, events: EventReader) -> bool:
            if (folder := folders.get(ended.package)) is None:
                return True
            if ended.test and not ended.failed:
                self.ended[folder][ended.test] = ended.action
                self._learn(folder, Log([ended], [], {}))
            elif ended.test:
                log = events.log(ended.package, is_over=False)
                own = Log([each for each in log.tests if each.top == ended.test], [], {})
                if is_check or self._needed(folder, {ended.test}) <= names or ended.has_raced:
                    self._believe(Run(module.part([folder]), own))
            elif len(folders) > 1:
                del unsettled[ended.package]
                self._settle(Run(module.part([folder]), events.log(ended.package)), names, is_check)
            return True

        go = replace(self._go, watch=watch)
        if unwanted or self.regex or is_check or self._batches[module.packages[0].folder]:
            own = ["-test.failfast"] if self._fail_fast and not is_check else []
            run = go.again(module, self._selecting(names, unwanted)[0], own)
        else:
            run = go.whole(module)
        self.errors += [run.error] if run.error else []
        for folder in unsettled.values():
            log = run.log if len(folders) == 1 else Log([], [], {})
            self._settle(Run(module.part([folder]), log), names, is_check)

    def _settle(self, run: Run, names: set[str], is_check: bool) -> None:
        """Once a package's program has ended. Each call leaves fewer tests to run."""
        folder = run.module.packages[0].folder
        ended, every = self.ended[folder], self.chosen[folder].every
        self._learn(folder, run.log)
        if self.regex and any("invalid regexp" in each.output for each in run.log.packages):
            raise ProjectError(f"{run.log.packages[0].output}; correct --run")
        failing = self._failing(run)
        suspects = {name for name in failing if ended.get(name) != "fail"}
        if suspects and not is_check and not (needed := self._needed(folder, suspects)) <= names:
            for name in suspects:  # which may have passed in an earlier batch
                ended.pop(name, None)
            self._run(run.module, needed, is_check=True)
            if cleared := {name for name in suspects if ended.get(name) in ("pass", "skip")}:
                self.leaning += sorted(cleared)
                self._in_order.add(folder)
            # The check has the last word on all that it got to.
            self._believe(replace(run, log=_of(run.log, suspects - ended.keys() - {""})))
            return
        self._believe(run)
        if run.log.unbuilt or "" in failing:
            ended |= {name: "absent" for name in every if name not in ended}
        elif not failing:  # after a failure, go may have left out tests that are still to run
            ended |= dict.fromkeys(names.intersection(every) - ended.keys(), "absent")

    def _learn(self, folder: str, log: Log) -> None:
        if "/" not in self.regex:  # else only a part of each test has run
            self._history.learn(folder, log)

    def _needed(self, folder: str, failed: Collection[str]) -> set[str]:
        """What must run with these for a failure to count. "" is the program itself."""
        chosen = self.chosen[folder]
        if "" in failed or not set(failed) <= set(chosen.every):
            return set(chosen.every)
        return chosen.order.leaned_on(failed)

    def _failing(self, run: Run) -> set[str]:
        found = gate.failures(run.log, self._known, run.module)
        return {gate.test_of(each) for each in found if each.rule == "tests"}

    def _believe(self, run: Run) -> None:
        """A test that ran only for the sake of another is not told of, unless it crashed."""
        folder = run.module.packages[0].folder
        chosen = self.chosen[folder]
        helpers = set(chosen.every) - chosen.ranks.keys()
        helpers -= {each.top for each in run.log.tests if each.crashed}
        failing = self._failing(run) - helpers
        for top in {each.top for each in run.log.tests if each.failed}:
            self.ended[folder][top] = "fail"
        for name in failing - {""}:
            self._history.note_failure(folder, name)
        if failing or run.log.unbuilt:
            self._on_failure(replace(run, log=_of(run.log, failing)))


def _of(log: Log, tops: Collection[str]) -> Log:
    """What a log says of some top-level tests. "" is the program itself."""
    tests = [each for each in log.tests if each.top in tops]
    return Log(tests, log.packages if "" in tops else [], log.unbuilt)
