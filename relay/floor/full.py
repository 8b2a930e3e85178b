"""The full floor: which steps there are, and which may run side by side."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from relay.base.children import scratch
from relay.base.model import Overlays
from relay.discipline import check
from relay.discipline.config import FLOOR_STEPS, STRICT_STEPS
from relay.discipline.project import Project
from relay.floor import (
    api,
    comments,
    formatting,
    gate,
    linters,
    mutation,
    specmap,
    strict,
    testrun,
    vet,
)
from relay.floor.go_test import GoTest, Run
from relay.floor.nearest import early
from relay.floor.results import Step
from relay.floor.revision import Revision, head_of
from relay.floor.schedule import Job, Reporter, run_lanes
from relay.floor.toolbox import Toolbox


@dataclass(frozen=True)
class Extras:
    race: bool = False
    coverage: float | None = None  # the least percentage of statements
    mutation: bool = False
    strict: bool = False
    author: comments.Author | None = None


@dataclass(frozen=True)
class Side:
    """A tree to check: the working one, or a revision's. `tools.only` limits it to some folders."""

    project: Project
    tools: Toolbox
    is_change: bool = False  # whether it is one side of --since
    switches: Collection[str] | None = None  # the folders for exhaustive, if fewer
    # For the working tree of --since: the files that differ, as the revision has them.
    earlier: Overlays | None = None

    def within(self, folders: Collection[str] | None) -> "Side":
        return replace(self, tools=self.tools.within(folders))


# Fills in some steps, given by name.
Check = Callable[[Mapping[str, Step], Side], object]
Lane = list[tuple[Sequence[str], Check]]

TEST_STEPS = ("tests", "test-gate", "coverage")


def run(project: Project, extras: Extras, reporter: Reporter) -> list[Step]:
    side = Side(project, Toolbox(project.tree.root, project.reader, project.config))
    steps = planned(project, extras)

    def tests() -> None:
        with scratch() as folder:
            head = head_of(side.tools.root, os.environ, folder)
            own = chosen(steps, TEST_STEPS)
            run_tests(own, side, extras, reporter, head, lambda *_: False, lambda *_: True)

    jobs = [_jobs(lane, steps, side) for lane in lanes(extras)]
    jobs[0].insert(0, (TEST_STEPS, tests))
    run_lanes(steps, jobs, side.tools, reporter)
    return list(steps.values())


def run_tests(
    steps: Mapping[str, Step],
    side: Side,
    extras: Extras,
    reporter: Reporter,
    revision: Revision | None,
    is_new: testrun.IsNew,
    is_caused: early.IsCaused,
) -> list[Run]:
    """Those nearest to what differs from `revision` first, and then all."""
    go, record = GoTest(side.tools, extras.race), side.project.tree.text(gate.BASELINE_FILE)
    if "tests" not in steps:
        return testrun.run_tests(steps, go, record, extras.coverage, is_new)
    known = gate.parse_baseline(record)
    first = early.Early(go, known, is_new, is_caused, partial(reporter.tell, steps["tests"]))
    try:
        first.run_nearest(revision)
        runs = testrun.run_tests(steps, first.watching(), record, extras.coverage, is_new)
    finally:
        first.history.save()
    notes = steps["tests"].notes
    notes += [note for note in first.notes if note not in notes]
    return runs


def planned(project: Project, extras: Extras | None = None) -> dict[str, Step]:
    """The seven steps, `api` where there is a pin, and those that were asked for."""
    extras, off = extras or Extras(), project.config.floor_disable
    steps = {name: Step(name, disabled=off.get(name, "")) for name in FLOOR_STEPS}
    if not project.active:
        steps["conform"].skipped = check.inactive(project)
    steps["conform"].is_set_up = project.active
    steps["specmap"].is_set_up = _exists(project, specmap.CONFIG_FILE)
    steps["test-gate"].is_set_up = _exists(project, gate.BASELINE_FILE)
    for optional in (specmap.CONFIG_FILE, gate.BASELINE_FILE, api.PIN_FILE):
        if not _exists(project, optional):
            project.refuse_misnamed(optional)
    wanted = {
        "api": _exists(project, api.PIN_FILE),
        "coverage": extras.coverage is not None,
        "mutation": extras.mutation,
        **dict.fromkeys(STRICT_STEPS, extras.strict),
        "comments": extras.author,
    }
    steps |= {name: Step(name, disabled=off.get(name, "")) for name, on in wanted.items() if on}
    if extras.race and steps["tests"].disabled:
        steps["tests"].errors.append("--race needs this step; enable it, or drop --race")
    return steps


def lanes(extras: Extras) -> list[Lane]:
    """The tests go at the start of the first. Only the last lane uses the project's facts."""

    def lint(step: Step, side: Side) -> None:
        has_rules = side.project.active
        linters.lint(step, side.tools, side.switches, is_change=side.is_change, has_rules=has_rules)

    def doc_comments(step: Step, side: Side) -> None:
        if extras.author:
            comments.check(step, side.project, side.tools, extras.author)

    return [
        [_one("mutation", lambda step, s: mutation.mutate(step, s.tools))],
        [_one("vet", lambda step, s: vet.vet(step, s.tools, s.tools.only, s.earlier))],
        [
            _one("staticcheck", lint),
            (strict.LINTERS, lambda steps, s: strict.golangci(steps, s.tools)),
            _one("deadcode", lambda step, s: strict.deadcode(step, s.tools)),
            _one("govulncheck", lambda step, s: strict.govulncheck(step, s.tools)),
        ],
        [_one("gofmt", lambda step, s: formatting.gofmt(step, s.tools, by_hunk=s.is_change))],
        [*_engine_lane(), _one("comments", doc_comments)],
    ]


def engine_lane(steps: Mapping[str, Step], side: Side) -> list[Job]:
    """The steps that need only the extractor."""
    return _jobs(_engine_lane(), steps, side)


def chosen(steps: Mapping[str, Step], names: Sequence[str]) -> dict[str, Step]:
    return {name: steps[name] for name in names if name in steps and not steps[name].disabled}


def conform(step: Step, project: Project, folders: Collection[str] | None) -> None:
    report = check.check(project) if folders is None else check.check_folders(project, folders)
    step.violations += report.new
    step.errors += report.errors
    step.notes += report.warnings + [f"stale in the baseline: {entry}" for entry in report.stale]


def _engine_lane() -> Lane:
    return [
        _one("conform", lambda step, s: conform(step, s.project, s.tools.only)),
        _one("specmap", lambda step, s: specmap.specmap(step, s.project, s.tools.only)),
        _one("api", lambda step, s: api.api(step, s.project, s.tools.only)),
    ]


def _one(name: str, fill: Callable[[Step, Side], object]) -> tuple[Sequence[str], Check]:
    return [name], lambda steps, side: fill(steps[name], side)


def _jobs(lane: Lane, steps: Mapping[str, Step], side: Side) -> list[Job]:
    return [(names, partial(fill, chosen(steps, names), side)) for names, fill in lane]


def _exists(project: Project, file: str) -> bool:
    overlays = project.tree.overlays
    return overlays[file] is not None if file in overlays else (project.tree.root / file).exists()
