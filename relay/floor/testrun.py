"""One run of the tests, which feeds the tests, test-gate and coverage steps."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from relay.floor import coverage, gate, testlog
from relay.floor.go_test import GoTest, Run
from relay.floor.results import Step
from relay.floor.toolbox import Toolbox
from relay.oracle.judgement import some

_PASSES = 5
# (folder, test function) -> whether the change wrote it
IsNew = Callable[[str, str], bool]


def run_tests(
    steps: Mapping[str, Step],
    go: GoTest,
    text: str | None,
    least: float | None,
    is_new: IsNew | None,
) -> list[Run]:
    """Fill in those of the three steps that are given. `text` is the record of known failures.

    With `is_new`, a failing test that is not new runs again, to see if it is flaky.
    """
    tools = go.tools
    tests, test_gate = (steps.get(name) or Step(name) for name in ("tests", "test-gate"))
    known = gate.parse_baseline(text)
    if text is None:
        test_gate.skipped = f"there is no {gate.BASELINE_FILE}"
        if steps.keys() == {"test-gate"}:
            return []
    runs = [go.whole(module, cover=least is not None) for module in tools.modules()]
    if is_new:
        for run in runs:
            retry(go, run, known, is_new)
    tests.notes += flaky_notes(runs)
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


def flaky_notes(runs: Sequence[Run]) -> list[str]:
    flaky = [test.id for run in runs for test in run.log.tests if test.is_flaky]
    return (
        [f"flaky: {some(flaky)} failed, and then passed {_PASSES} times in a row"] if flaky else []
    )


def retry(go: GoTest, run: Run, known: gate.Known, is_new: IsNew) -> None:
    """Count as passed each failing test that then passes so many runs of its whole package."""
    module = run.module
    failed = [test for test in run.log.tests if test.failed]
    unsound = {
        each.package for each in (*failed, *run.log.packages) if each.crashed or each.has_raced
    }
    doubted = [
        test
        for test in failed
        if test.package not in unsound and not _is_on_record(test, failed, known)
        if not is_new(gate.folder_of(module, test.package), test.top)
    ]
    folders = {test.package: gate.folder_of(module, test.package) for test in doubted}
    rewritten = {path for path, folder in folders.items() if _has_written(go.tools, folder)}
    doubted = [test for test in doubted if test.package not in rewritten]
    for _ in range(_PASSES):
        if not doubted:
            return
        own = module.part({gate.folder_of(module, test.package) for test in doubted})
        again = go.until({test.top_id for test in doubted}).again(own)
        passed = {test.id for test in again.log.tests if test.action == "pass"}
        doubted = [test for test in doubted if test.id in passed]
    for test in doubted:
        test.action, test.is_flaky = "pass", True
    cured = {test.package for test in doubted} - {test.package for test in failed if test.failed}
    for package in run.log.packages:
        package.action = "pass" if package.package in cured else package.action


def _has_written(tools: Toolbox, folder: str) -> bool:
    """Whether a file in it is newer than this run. A test may fail, and rewrite its data."""
    for here, inner, names in os.walk(tools.root / folder):
        inner[:] = (name for name in inner if name[0] != "." and name != "node_modules")
        with contextlib.suppress(OSError):
            if any(Path(here, name).stat().st_mtime > tools.began for name in names):
                return True
    return False


def _is_on_record(
    test: testlog.Outcome, failed: Sequence[testlog.Outcome], known: gate.Known
) -> bool:
    """It is expected to fail, or all its failing subtests are."""
    inner = [other for other in failed if other.id.startswith(f"{test.id}/")]
    is_known = known.get(test.id, "passing") != "passing"
    return is_known or (bool(inner) and all(_is_on_record(each, failed, known) for each in inner))
