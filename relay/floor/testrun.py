"""One run of the tests, which feeds the tests, test-gate and coverage steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from relay.base.children import scratch
from relay.base.errors import ProjectError
from relay.floor import coverage, gate, testlog
from relay.floor.results import Step
from relay.floor.toolbox import GoModule, Toolbox, failure
from relay.oracle.judgement import some


@dataclass(frozen=True)
class Run:
    module: GoModule
    log: testlog.Log
    profile: str
    error: str  # where go failed and the log does not say why


def run_tests(
    steps: Mapping[str, Step], tools: Toolbox, text: str | None, race: bool, least: float | None
) -> list[Run]:
    """Fill in those of the three steps that are given. `text` is the record of known failures."""
    tests, test_gate = (steps.get(name) or Step(name) for name in ("tests", "test-gate"))
    known = {} if text is None else gate.parse_baseline(text)
    if text is None:
        test_gate.skipped = f"there is no {gate.BASELINE_FILE}"
        if steps.keys() == {"test-gate"}:
            return []
    runs = [run_module(tools, module, race, cover=least is not None) for module in tools.modules()]
    results = {test.id: test.action for run in runs for test in run.log.tests}
    tests.violations += [f for run in runs for f in gate.failures(run.log, known, run.module)]
    tests.errors += [run.error for run in runs if run.error]
    if not runs:
        tests.skipped = "no package is left to check"
    elif not results and tests.status == "pass":
        tests.notes.append("the project has no test" if tools.only is None else "no test ran")
    for status in ("failing-known", "flaky"):
        if ids := [
            t for t, action in results.items() if (action, known.get(t)) == ("fail", status)
        ]:
            tests.notes.append(f"failed, and recorded as {status}: {some(ids)}")
    if text is not None:
        test_gate.violations += tests.violations
        test_gate.violations += [f for run in runs for f in gate.surprises(run.log, known, text)]
        test_gate.errors += tests.errors
        absent = [
            test for test, status in known.items() if test not in results and status != "obsolete"
        ]
        absent = absent if tools.only is None else []
        if absent and not results and test_gate.status == "pass":
            test_gate.errors.append(
                f"no test ran, yet {gate.BASELINE_FILE} lists {some(absent)}; "
                "restore the tests, or mark them obsolete"
            )
        elif absent:
            test_gate.notes.append(f"in the baseline, but not in this run: {some(absent)}")
    if least is not None:
        if any(run.log.unbuilt or run.error for run in runs):
            steps["coverage"].errors.append("some tests did not run; see the tests step")
        else:
            folders = {p.path: p.folder for run in runs for p in run.module.packages}
            coverage.judge(steps["coverage"], (run.profile for run in runs), folders, least)
    return runs


def run_module(tools: Toolbox, module: GoModule, race: bool, *, cover: bool) -> Run:
    with scratch() as folder:
        profile = Path(folder, "cover.out")
        flags = ["-json", "-fullpath", "-vet=off", *(["-race"] if race else [])]
        if cover:
            flags += [f"-coverprofile={profile}", f"-coverpkg={','.join(module.patterns)}"]
        run = tools.run("go", ["test", *flags, *module.patterns], module.places.folder)
        measured = profile.read_text("utf-8", "replace") if profile.is_file() else ""
    log = testlog.parse(run.stdout)
    if race and ("-race" in run.stderr or any("C compiler" in s for s in log.unbuilt.values())):
        raise ProjectError("--race needs cgo; install a C compiler and set CGO_ENABLED=1")
    explained = log.unbuilt or any(package.failed for package in log.packages)
    error = "" if explained or (run.returncode == 0 and log.packages) else failure("go test", run)
    return Run(module, log, measured, error)
