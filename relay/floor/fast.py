"""`relay floor --fast`: the steps that take no test run, on what changed, with gopls for vet."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from relay.base.errors import RelayError
from relay.base.model import Finding, Verdict
from relay.discipline import baseline
from relay.discipline.config import CONFIG_FILE
from relay.discipline.project import Project
from relay.floor import api, formatting, full, specmap, vet
from relay.floor.places import Places
from relay.floor.results import Step
from relay.floor.schedule import Job, Progress, run_lanes
from relay.floor.toolbox import Toolbox, is_skipped
from relay.go import paths
from relay.go.output import Problem

# A file -> the relay's verdict on it as it stands.
Ask = Callable[[str], Verdict]

# Past this many files, one `go vet` is quicker than a question for each.
_MOST_QUESTIONS = 50
_POLICY = (CONFIG_FILE, baseline.DEFAULT_FILE, specmap.CONFIG_FILE, api.PIN_FILE)
_BUILD_INPUTS = ("go.mod", "go.sum", "go.work", ".go", ".s", ".c", ".h")
# gopls warns of more than `go vet` does. Only these would fail the full floor.
_VET_CHECKS = """appends asmdecl assign atomic bools buildtag cgocall composites copylocks defers
    directive errorsas framepointer hostport httpresponse ifaceassert loopclosure lostcancel nilfunc
    printf shift sigchanyzer slog stdmethods stdversion stringintconv structtag testinggoroutine
    tests timeformat unmarshal unreachable unsafeptr unusedresult waitgroup"""


def run(
    project: Project,
    env: Mapping[str, str],
    changed: Sequence[str] | None,
    ask: Ask,
    progress: Progress,
    *,
    by_hunk: bool = False,
) -> list[Step]:
    """With `changed` None, every file counts as changed."""
    tools = Toolbox(project.tree.root, env, project.config)
    steps = full.planned(project)
    for name in ("tests", "test-gate"):
        steps[name].skipped = "--fast runs no test"
    steps["staticcheck"].skipped = "--fast leaves it to the full floor"
    files = [
        file
        for file in (tools.files if changed is None else changed)
        if not project.config.excludes(file) and not any(map(is_skipped, file.split("/")[:-1]))
    ]
    sources = [f for f in files if f.endswith(".go") and (tools.root / f).is_file()]
    folders: set[str] | None = {paths.folder_of(file) for file in files if file.endswith(".go")}
    if any(file in _POLICY or file.lower().endswith(".md") for file in files):
        folders = None
    inputs = [file for file in files if file.endswith(_BUILD_INPUTS)]
    untouched = ["gofmt"] * (not sources) + ["vet"] * (not inputs)
    for name in untouched + ["conform", "specmap", "api"] * (folders == set()):
        if name in steps and not steps[name].skipped:
            steps[name].skipped = "nothing that it checks has changed"
    lanes: list[list[Job]] = [
        [(["vet"], lambda: _vet(steps["vet"], tools, inputs, sources, ask))],
        [(["gofmt"], lambda: formatting.gofmt(steps["gofmt"], tools, sources, by_hunk=by_hunk))],
        full.engine_lane(steps, full.Side(project, tools.within(folders))),
    ]
    run_lanes(steps, lanes, tools, progress)
    return list(steps.values())


def _vet(step: Step, tools: Toolbox, inputs: list[str], sources: list[str], ask: Ask) -> None:
    """Ask the relay. Only where it cannot settle the matter does the toolchain run."""
    if inputs == sources and len(sources) <= _MOST_QUESTIONS:
        try:
            answers = {file: ask(file) for file in sources}
        except RelayError as error:
            step.notes.append(f"by go vet, as the relay gave no answer: {error.detail}")
            answers = {}
        if answers and all(map(_is_complete, answers.values())):
            for answer in answers.values():
                step.violations += _violations(Places(tools.root), answer)
            step.notes.append("by gopls, which does not link, nor see other platforms' files")
            return
    vet.vet(step, tools, {paths.folder_of(file) for file in inputs})


def _is_complete(answer: Verdict) -> bool:
    """The relay lists `dependents` as skipped when another file has an error, without its place."""
    return all(skip.check == "conform" for skip in answer.skipped)


def _violations(places: Places, answer: Verdict) -> Iterator[Finding]:
    for d in (found for found in answer.problems if found.file == answer.file):
        problem = Problem(d.file, d.start.line, 0, d.message, d.source)
        column = d.start.character + 1
        if d.is_error:
            yield replace(places.compile_error(problem), column=column)
        elif d.source in _VET_CHECKS.split():
            yield replace(vet.analyzed(places, problem), column=column)
