"""Go has the last word: what `go build` and `go vet` say of the tree, and how much of it is new.

Results are kept by each unit's fingerprint (`relay/go/plan.py`). So what was worked out ahead, or
for an earlier state, is not run again, and a result for code that has changed since is never given.
"""

import enum
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from cachetools import LRUCache

from relay.base import git
from relay.base.budget import Budget
from relay.base.errors import CancelledError, RelayError
from relay.base.logs import log
from relay.base.model import Diagnostic, Overlays, Skip
from relay.go.layout import Build
from relay.go.paths import inside, is_in
from relay.go.plan import Plan, Setup, labels
from relay.go.tree import Tree
from relay.oracle import linking
from relay.oracle.attribution import new_since
from relay.oracle.batch import NO_PLACE, Batch, UnitResult
from relay.oracle.go_command import Aside, GoRunner
from relay.oracle.judgement import some

# Each other platform compiles the standard library and every dependency again.
MOST_OTHER_TARGETS = 12
_RESULTS_KEPT = 1 << 15


class Effort(enum.Enum):
    KNOWN = enum.auto()  # run nothing
    WAITING = enum.auto()  # run what is missing, within the budget
    AHEAD = enum.auto()  # the same at a low priority, and then what may be asked next


@dataclass(frozen=True)
class ConfirmRequest:
    # How the files that differ were before; None where nobody knows. Asked again if files change.
    earlier: Callable[[], Overlays | None]
    effort: Effort = Effort.WAITING
    # Every package in this folder counts, with its old problems. Without one, only what is new.
    folder: str | None = None
    # If there are any: only these packages, in the usual build.
    only: Collection[str] = ()
    overlays: Overlays = field(default_factory=dict)
    # If there is one: only the other builds, and in those only the units that it accepts.
    others: Callable[[str], bool] | None = None


@dataclass(frozen=True)
class Confirmation:
    problems: Sequence[Diagnostic] = ()
    skipped: Sequence[Skip] = ()
    # The packages that go accepts in the usual build, tests included.
    accepted: frozenset[str] = frozenset()
    # What this machine could not check, as opposed to what there was no time for.
    faults: Sequence[str] = ()


class _Group(NamedTuple):
    """Units that go checks together."""

    setup: Setup
    units: Collection[str]
    # Whether `go build ./...` has them. The others count only if they built before.
    is_usual: bool
    # Whether their old problems count too.
    is_whole: bool = False


class _StaleError(Exception):
    """Files changed while go was reading them."""


class Confirmer:
    """`has_changed(since)` catches up with the disk, and says if an input changed since then."""

    def __init__(self, tree: Tree, aside: Aside, has_changed: Callable[[int], bool]) -> None:
        self.tree, self.aside, self.has_changed = tree, aside, has_changed
        self.results = LRUCache[bytes, UnitResult](_RESULTS_KEPT)
        # It rises with each batch of results.
        self.count = 0

    def confirm(self, request: ConfirmRequest, budget: Budget) -> Confirmation:
        while True:
            attempt = _Attempt(self, request, budget)
            try:
                attempt.run()
            except _StaleError:
                if request.effort is Effort.AHEAD:
                    raise CancelledError from None
                continue
            except RelayError as error:
                if error.kind != "timeout":
                    raise
            return attempt.conclusion()


class _Attempt:
    """At one state of the disk."""

    def __init__(self, confirmer: Confirmer, request: ConfirmRequest, budget: Budget) -> None:
        self._confirmer, self._request, self._budget = confirmer, request, budget
        self._tree, self._began = confirmer.tree, time.monotonic_ns()
        is_ahead = request.effort is Effort.AHEAD
        self._runner = GoRunner(self._tree, budget, confirmer.aside, ahead=is_ahead)
        self._now = Plan(self._tree, request.overlays, request.folder or ".")
        # Those that are not final hold for this attempt alone.
        self._passing: dict[bytes, UnitResult] = {}
        self._notes: list[Skip] = []
        self._has_other_builds = False
        self._groups = [group for group in self._choose() if group.units]
        if request.folder and self._has_other_builds and all(g.is_usual for g in self._groups):
            self._notes.append(
                Skip("other builds", "none uses a file that differs from git's HEAD")
            )

    @cached_property
    def _then(self) -> Plan | None:
        earlier = self._request.earlier()
        return None if earlier is None else Plan(self._tree, earlier, self._request.folder or ".")

    def run(self) -> None:
        if self._request.effort is Effort.KNOWN:
            return
        if self._request.effort is Effort.WAITING:
            self._check_groups()
            return
        with linking.meanwhile(self._runner, self._now, self._then):
            self._check_groups()
        self._prepare()

    def _check_groups(self) -> None:
        for group in self._groups:
            self._check(self._now, group.setup, group.units)
            if not group.is_whole and self._then:
                self._check(self._then, group.setup, self._to_compare(group, self._then))

    # Which units there are to check

    def _choose(self) -> Iterator[_Group]:
        """This machine's build first, and in it the packages that were edited."""
        request, now, home = self._request, self._now, self._tree.home
        builds = self._builds()
        for setup in (Setup(build, home) for build in builds if not request.others):
            units = now.units(setup)
            usual = {unit for unit in units if self._is_usual(setup, unit)}
            if request.only:
                yield _Group(setup, usual.intersection(request.only), is_usual=True)
            elif request.folder:
                inner = {unit for unit in usual if is_in(unit, request.folder)}
                yield _Group(setup, inner, is_usual=True, is_whole=True)
            else:
                changed = self._changed(setup, usual)
                edited = self._edited(setup, changed)
                yield _Group(setup, edited, is_usual=True)
                yield _Group(setup, changed - edited, is_usual=True)
        if request.only:
            return
        for build in builds:
            targets = now.other_targets(build)
            if self._then:  # its last file for a platform may be gone, and be missed there
                targets += [t for t in self._then.other_targets(build) if t not in targets]
            for target in [home, *targets[:MOST_OTHER_TARGETS]]:
                yield _Group(Setup(build, target), self._others(Setup(build, target)), False)
            if left := [t for t in targets[MOST_OTHER_TARGETS:] if self._others(Setup(build, t))]:
                reason = f"only {MOST_OTHER_TARGETS} are checked, which leaves out {labels(left)}"
                self._notes.append(Skip("other builds", reason))

    def _builds(self) -> list[Build]:
        """Those that hold the folder or lie in it. A hidden or ignored one is not the project's."""
        layout, folder = self._tree.layout, self._request.folder or "."
        own = layout.build_of(inside(folder, "go.mod"))
        inner = [b for b in layout.builds if b != own and any(is_in(m, folder) for m in b.modules)]
        inner = [b for b in inner if not any(part[0] == "." for part in b.folder.split("/"))]
        ignored = self._ignored(build.folder for build in inner)
        return [*filter(None, [own]), *(build for build in inner if build.folder not in ignored)]

    def _is_usual(self, setup: Setup, unit: str) -> bool:
        """Whether `./...` has it, or the request names a folder that `./...` leaves out."""
        folder = self._request.folder
        if unit in self._now.scripts(setup.build):
            return False
        if folder and is_in(unit, folder) and not self._tree.layout.is_listed(folder):
            return True
        return unit not in self._now.outside(setup.build)

    def _others(self, setup: Setup) -> set[str]:
        """The units of the setup that no usual build has, and that use what has changed."""
        now, folder = self._now, self._request.folder or "."
        units = {unit for unit in now.units(setup) if is_in(unit, folder)}
        if setup.target == self._tree.home:
            units = {unit for unit in units if not self._is_usual(setup, unit)}
        else:  # a program outside `./...` is checked for a platform only if it has a file for it
            units -= {u for u in now.outside(setup.build) if not now.is_written_for(setup, u)}
        if not (units := set(filter(self._request.others, units))):
            return units
        if self._then is None:
            chosen = {unit for unit in units if self._is_meant_to_build(setup, unit)}
        else:
            chosen = self._changed(setup, units)
        self._has_other_builds = True
        return chosen - self._ignored(chosen)

    def _is_meant_to_build(self, setup: Setup, unit: str) -> bool:
        """For want of an earlier state. A script often does not, nor cgo for another platform."""
        now, home = self._now, Setup(setup.build, self._tree.home)
        if unit in now.scripts(setup.build):
            return False
        parts = (
            now.graph(home).files.get(f, {}) for f in [unit, *now.needs(home, unit, tests=True)]
        )
        has_cgo = any(header.uses_cgo for files in parts for header in files.values())
        return setup == home or (now.is_written_for(setup, unit) and not has_cgo)

    def _changed(self, setup: Setup, units: Collection[str]) -> set[str]:
        now, then = self._now.fingerprints(setup), self._then and self._then.fingerprints(setup)
        return {unit for unit in units if not then or then.get(unit) != now[unit]}

    def _edited(self, setup: Setup, units: Collection[str]) -> set[str]:
        now, then = self._now, self._then
        return {
            u for u in units if not then or then.own_digest(setup, u) != now.own_digest(setup, u)
        }

    def _ignored(self, folders: Iterator[str] | Collection[str]) -> set[str]:
        return git.ignored(self._tree.paths.root, self._tree.env, set(folders) - {"."})

    # Running go

    def _check(self, plan: Plan, setup: Setup, units: Collection[str]) -> None:
        missing = {unit for unit in units if self._result(plan, setup, unit) is None}
        if not missing:
            return
        log.debug("asking go to confirm %s for %s", some(sorted(missing)), setup.target.label)
        with self._runner.under(setup, plan.overlays) as go:
            if self._runner.ahead:
                go.hold_still(plan.go_files(setup, missing))
            results = Batch(self._tree, go, plan, setup).run(missing)
        if self._confirmer.has_changed(self._began):
            raise _StaleError
        for unit, result in results.items():
            kept = self._confirmer.results if result.is_final else self._passing
            kept[plan.fingerprints(setup)[unit]] = result
        self._confirmer.count += 1

    def _result(self, plan: Plan, setup: Setup, unit: str) -> UnitResult | None:
        """None where go has yet to say."""
        kept, prints = self._confirmer.results, plan.fingerprints(setup)
        if found := kept.get(prints[unit]) or self._passing.get(prints[unit]):
            return found
        for folder in sorted(plan.needs(setup, unit, tests=False)):
            if kept.get(prints[folder], UnitResult()).compiles:
                continue
            if unit not in plan.needs(setup, folder, tests=False):  # in a cycle, both are to blame
                return UnitResult(compiles=False, blocked_by=folder)
        return None

    def _blocked(self, group: _Group) -> dict[str, str]:
        """Its units that need a package which does not compile, each with that package. The usual
        build's own packages are left out as causes, since they answer for themselves."""
        found = {unit: self._result(self._now, group.setup, unit) for unit in group.units}
        return {
            unit: result.blocked_by
            for unit, result in found.items()
            if result and result.blocked_by
            if not (group.is_usual and self._is_usual(group.setup, result.blocked_by))
        }

    def _with_problems(self, group: _Group) -> dict[str, UnitResult]:
        """Those of its units, and the packages that block one."""
        found = {unit: self._result(self._now, group.setup, unit) for unit in group.units}
        for cause in {result.blocked_by for result in found.values() if result} - {""}:
            found[cause] = self._result(self._now, group.setup, cause)
        return {unit: result for unit, result in found.items() if result and result.problems}

    def _to_compare(self, group: _Group, then: Plan) -> set[str]:
        """The earlier units whose problems may be those of now. A package may have moved."""
        faulty = self._with_problems(group).keys() | self._blocked(group).keys()
        earlier = then.fingerprints(group.setup).keys()
        gone = earlier - self._now.fingerprints(group.setup).keys()
        return (faulty & earlier) | (gone & then.units(group.setup) if faulty else set())

    def _prepare(self) -> None:
        """Warm go's cache for the edited packages' tests, and for a `validate` of the tree."""
        for setup in (Setup(build, self._tree.home) for build in self._builds()):
            usual = {unit for unit in self._now.units(setup) if self._is_usual(setup, unit)}
            edited = self._edited(setup, usual) if self._then else set()
            with self._runner.under(setup, {}) as go:
                go.hold_still(self._now.go_files(setup, edited))
                go.compile_tests([go.pattern(folder) for folder in sorted(edited)])
            self._check(self._now, setup, usual)

    # What the results amount to

    def conclusion(self) -> Confirmation:
        problems: dict[object, Diagnostic] = {}
        accepted, faults = set[str](), dict[str, None]()
        unconfirmed: dict[str, list[str]] = defaultdict(list)
        for group in self._groups:
            is_home = group.setup.target == self._tree.home
            found, undated = self._counting(group)
            for d in found:  # one that every build has is told as the usual build's
                problems.setdefault((d.file, d.start.line, d.message), d)
            for unit in sorted(group.units):
                result = self._result(self._now, group.setup, unit)
                name = unit if is_home else f"{unit} for {group.setup.target.label}"
                if result is None or unit in undated:
                    unconfirmed[self._out_of_time()].append(name)
                elif result.fault:
                    faults[result.fault] = None
                    unconfirmed[result.fault].append(name)
                elif result.blocked_by and group.is_usual:
                    unconfirmed[f"{result.blocked_by} does not build"].append(name)
                elif result.has_errors and group.is_usual and not (found or group.is_whole):
                    unconfirmed["an older error there stops the build, or vet"].append(name)
                elif is_home and result.is_final and not result.has_errors:
                    accepted.add(unit)
        skipped = [
            Skip("confirm", f"go has not confirmed {some(names)}: {why}", vital=True)
            for why, names in unconfirmed.items()
        ]
        return Confirmation(
            problems=sorted(problems.values()),
            skipped=[*skipped, *dict.fromkeys(self._notes)],
            accepted=frozenset(accepted),
            faults=list(faults),
        )

    def _counting(self, group: _Group) -> tuple[list[Diagnostic], set[str]]:
        """The group's problems that count, and the units whose earlier state go has yet to see."""
        faulty, then = self._with_problems(group), self._then if not group.is_whole else None
        if then is None:
            return [d for result in faulty.values() for d in result.problems], set()
        earlier = {u: self._result(then, group.setup, u) for u in self._to_compare(group, then)}
        undated = {unit for unit, result in earlier.items() if result is None or result.fault}
        found: list[Diagnostic] = []
        for unit in faulty.keys() - undated:
            found += self._uncovered(group, unit, faulty[unit], earlier.get(unit))
        old = [d for result in earlier.values() if result for d in result.problems]
        new = list(new_since(old, found))
        # An error that no package needed before is new to one that has built until now.
        for unit, cause in self._blocked(group).items():
            was = earlier.get(unit)
            if was and was.is_final and not was.has_errors and cause in faulty:
                new += faulty[cause].problems
        failing = sorted(unit for unit, result in faulty.items() if result.has_errors)
        if failing and not new and (unshown := then.unshown()):
            reason = f"{some(failing)} does not build, perhaps since {some(unshown)} changed"
            self._notes.append(Skip("confirm", reason, vital=True))
        return [replace(d, introduced=True) for d in new], undated

    def _uncovered(
        self, group: _Group, unit: str, now: UnitResult, then: UnitResult | None
    ) -> Sequence[Diagnostic]:
        """The unit's problems, less those that an earlier error may have hidden."""
        if then is None:  # a new package need not build for a platform that it has no file for
            is_home = group.setup.target == self._tree.home
            return now.problems if is_home or self._now.is_written_for(group.setup, unit) else ()
        if not (then.has_errors or then.blocked_by):
            return now.problems
        if not now.compiles and then.compiles:  # only its tests were broken
            return now.problems
        if not group.is_usual:
            return ()
        # A program is linked before its tests are checked, so those hide no error of the linker.
        did_link = (
            then.compiles and then.is_final and all(d.code != NO_PLACE for d in then.problems)
        )
        return [
            d for d in now.problems if (did_link if d.code == NO_PLACE else self._is_on_new_line(d))
        ]

    def _is_on_new_line(self, d: Diagnostic) -> bool:
        earlier = self._then.overlays if self._then else {}
        lines = (line[:200].strip() for line in (earlier.get(d.file) or "").split("\n"))
        return d.file in earlier and d.source_line.strip() not in lines

    def _out_of_time(self) -> str:
        budget = self._budget
        return f"it had {budget.seconds:g} s; ask again to go on, or raise {budget.setting}"
