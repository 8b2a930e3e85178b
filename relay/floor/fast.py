"""`relay floor --fast`: the steps that take no test run, on what changed, with gopls for vet."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from relay.base.errors import RelayError
from relay.base.model import Diagnostic, Finding, Verdict
from relay.discipline import baseline
from relay.discipline.config import CONFIG_FILE
from relay.discipline.project import Project
from relay.floor import api, formatting, full, specmap, vet
from relay.floor.places import Places
from relay.floor.results import Step
from relay.floor.schedule import Job, Reporter, run_lanes
from relay.floor.toolbox import Toolbox, is_skipped
from relay.go import paths
from relay.oracle.judgement import some

# A file or a folder -> the relay's verdict on it as it stands.
Ask = Callable[[str], Verdict]

# Past this many files, one `go vet` is quicker than a question for each.
_MOST_QUESTIONS = 50
_POLICY = (CONFIG_FILE, baseline.DEFAULT_FILE, specmap.CONFIG_FILE, api.PIN_FILE)
_BUILD_INPUTS = ("go.mod", "go.sum", "go.work", ".go", *paths.NATIVE_FILES)
# gopls warns of more than `go vet` does. Only these would fail the full floor.
_VET_CHECKS = """appends asmdecl assign atomic bools buildtag cgocall composites copylocks defers
    directive errorsas framepointer hostport httpresponse ifaceassert loopclosure lostcancel nilfunc
    printf shift sigchanyzer slog stdmethods stdversion stringintconv structtag testinggoroutine
    tests timeformat unmarshal unreachable unsafeptr unusedresult waitgroup"""


def run(
    project: Project,
    changed: Sequence[str] | None,
    ask: Ask,
    reporter: Reporter,
    *,
    by_hunk: bool = False,
    is_warm: Callable[[], bool] = bool,
) -> list[Step]:
    """With `changed` None, every file counts as changed. `is_warm` says if a relay is running."""
    tools = Toolbox(project.tree.root, project.reader, project.config)
    steps = full.planned(project)
    for name in ("tests", "test-gate"):
        steps[name].skipped = "--fast runs no test"
    steps["staticcheck"].skipped = "--fast leaves it to the full floor"
    files = [
        file
        for file in (tools.files if changed is None else changed)
        if not tools.leaves_out(file) and not any(map(is_skipped, file.split("/")[:-1]))
    ]
    sources = [f for f in files if f.endswith(".go") and (tools.root / f).is_file()]
    folders: set[str] | None = {paths.folder_of(file) for file in files if file.endswith(".go")}
    if any(file in _POLICY or file.lower().endswith(".md") for file in files):
        folders = None
    inputs = [file for file in files if file.endswith(_BUILD_INPUTS)]
    checked: dict[str, list[str] | None] = {"gofmt": sources, "vet": inputs}
    checked |= dict.fromkeys(["conform", "specmap", "api"], [] if folders == set() else None)
    for name, changes in checked.items():
        if changes == [] and name in steps and not steps[name].skipped:
            steps[name].skipped = "nothing that it checks has changed"
    lanes: list[list[Job]] = [
        [(["vet"], lambda: _vet(steps["vet"], tools, inputs, sources, ask, is_warm))],
        [(["gofmt"], lambda: formatting.gofmt(steps["gofmt"], tools, sources, by_hunk=by_hunk))],
        full.engine_lane(steps, full.Side(project, tools.within(folders))),
    ]
    run_lanes(steps, lanes, tools, reporter)
    _count_once(steps["gofmt"], steps["vet"])
    return list(steps.values())


def _vet(
    step: Step,
    tools: Toolbox,
    inputs: list[str],
    sources: list[str],
    ask: Ask,
    is_warm: Callable[[], bool],
) -> None:
    """Ask the relay. Only where it cannot settle the matter does the toolchain run."""
    is_few = inputs == sources and len(sources) <= _MOST_QUESTIONS
    try:
        answers = list(map(ask, sources)) if is_few else []
        found = [d for answer in answers for d in answer.problems if d.file == answer.file]
        is_settled = is_few and all(map(_is_complete, answers))
        # One error settles it too, whatever else the compiler would find.
        if not is_settled and (is_few or is_warm()) and (errors := _errors(ask("."), tools)):
            placed = {d.file for d in errors}
            found = errors + [d for d in found if not (d.is_error and d.file in placed)]
            is_settled = True
        if is_settled:
            step.violations += dict.fromkeys(_violations(tools.places(), found))
            step.notes.append("by gopls, which does not link, nor see other platforms' files")
            return
    except RelayError as error:
        step.notes.append(f"by go vet, as the relay gave no answer: {error.detail}")
    vet.vet(step, tools, {paths.folder_of(file) for file in inputs})


def compile_errors(tools: Toolbox, changed: Sequence[str], ask: Ask) -> list[Finding]:
    """In the changed files and the packages that use them, as far as gopls tells at once."""
    sources = [f for f in changed if f.endswith(".go") and (tools.root / f).is_file()]
    if len(sources) > _MOST_QUESTIONS:
        return []
    answers = map(ask, sources)
    if all(_is_complete(a) and not any(d.is_error for d in a.problems) for a in answers):
        return []
    reached = tools.packages.reach(set(map(paths.folder_of, sources)))
    errors = (d for d in _errors(ask("."), tools) if paths.folder_of(d.file) in reached)
    return list(dict.fromkeys(_violations(tools.places(), errors)))


def _errors(whole: Verdict, tools: Toolbox) -> list[Diagnostic]:
    """Those that `go vet` would meet in the packages that the floor checks."""
    return [
        d
        for d in whole.problems
        if d.is_error and d.file.endswith(".go") and d.file in tools.files
        if tools.places().source(d.file).header.active
    ]


def _count_once(gofmt: Step, vetted: Step) -> None:
    """Both steps meet a file that does not parse."""
    broken = {found.file for found in vetted.violations if found.rule == "build"}
    if twice := [v for v in gofmt.violations if v.rule == "build" and v.file in broken]:
        gofmt.violations = [found for found in gofmt.violations if found not in twice]
        gofmt.errors.append(f"cannot parse {some([v.file for v in twice])}; see the vet step")


def _is_complete(answer: Verdict) -> bool:
    """The relay lists `dependents` as skipped when another file has an error, without its place."""
    return all(skip.check == "conform" for skip in answer.skipped)


def _violations(places: Places, found: Iterable[Diagnostic]) -> Iterator[Finding]:
    for d in found:
        if d.is_error:
            error = places.diagnosed(d)
            yield replace(error, fix=d.fix or error.fix)
        elif d.source in _VET_CHECKS.split():
            yield places.diagnosed(d)
