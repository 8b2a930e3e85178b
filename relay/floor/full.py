"""The full floor: which steps there are, and which may run side by side."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from relay.discipline import check
from relay.discipline.config import FLOOR_STEPS
from relay.discipline.project import Project
from relay.floor import api, formatting, gate, linters, mutation, specmap, testrun, vet
from relay.floor.results import Step
from relay.floor.schedule import Job, Progress, run_lanes
from relay.floor.toolbox import Toolbox


@dataclass(frozen=True)
class Extras:
    race: bool = False
    coverage: float | None = None  # the least percentage of statements
    mutation: bool = False


def run(project: Project, env: Mapping[str, str], extras: Extras, progress: Progress) -> list[Step]:
    tools = Toolbox(project.tree.root, env, project.config)
    steps = planned(project)
    if extras.coverage is not None:
        steps["coverage"] = Step("coverage")
    if extras.mutation:
        steps["mutation"] = Step("mutation")
    if extras.race and steps["tests"].disabled:
        steps["tests"].errors.append("--race needs this step; enable it, or drop --race")
    from_tests = ("tests", "test-gate", "coverage")
    fed = {name: step for name, step in steps.items() if name in from_tests and not step.disabled}
    lanes: list[list[Job]] = [
        [
            (from_tests, lambda: testrun.run_tests(fed, tools, extras.race, extras.coverage)),
            (["mutation"], lambda: mutation.mutate(steps["mutation"], tools)),
        ],
        [(["vet"], lambda: vet.vet(steps["vet"], tools))],
        [(["staticcheck"], lambda: linters.lint(steps["staticcheck"], tools))],
        [(["gofmt"], lambda: formatting.gofmt(steps["gofmt"], tools))],
        engine_lane(steps, project, None),
    ]
    run_lanes(steps, lanes, tools, progress)
    return list(steps.values())


def planned(project: Project) -> dict[str, Step]:
    """The seven steps, and `api` where there is a pin."""
    steps = {n: Step(n, disabled=project.config.floor_disable.get(n, "")) for n in FLOOR_STEPS}
    if not project.active:
        steps["conform"].skipped = check.inactive(project)
    for optional in (specmap.CONFIG_FILE, gate.BASELINE_FILE, api.PIN_FILE):
        if not (project.tree.root / optional).exists():
            project.refuse_misnamed(optional)
    if (project.tree.root / api.PIN_FILE).exists():
        steps["api"] = Step("api")
    return steps


def engine_lane(
    steps: Mapping[str, Step], project: Project, folders: Collection[str] | None
) -> list[Job]:
    """The steps that share the extractor, on the packages in `folders` or on all of them."""
    return [
        (["conform"], lambda: conform(steps["conform"], project, folders)),
        (["specmap"], lambda: specmap.specmap(steps["specmap"], project, folders)),
        (["api"], lambda: api.api(steps["api"], project, folders)),
    ]


def conform(step: Step, project: Project, folders: Collection[str] | None) -> None:
    report = check.check(project) if folders is None else check.check_folders(project, folders)
    step.violations += report.new
    step.errors += report.errors
    step.notes += report.warnings + [f"stale in the baseline: {entry}" for entry in report.stale]
