"""Judging a test run against the record of known failures: the tests and test-gate steps."""

import re
from collections.abc import Iterator, Mapping

from relay.base.errors import ProjectError
from relay.base.model import Finding
from relay.discipline import spelling
from relay.discipline.documents import Table, parse_json
from relay.floor.results import Violation
from relay.floor.testlog import Log, Outcome
from relay.floor.toolbox import GoModule
from relay.go import output, paths
from relay.go.text import position_at

BASELINE_FILE = "discipline/registry/tests-baseline.json"

_STATUSES = ("passing", "failing-known", "flaky", "obsolete")
_LOGGED = re.compile(r"(?m)^\s+(\S.*?\.go):(\d+): (.*)")
_FRAME = re.compile(r"(?m)^\s+(\S.*?\.go):(\d+)(?: \+0x\w+)?$")
_STACK = re.compile(r"(?m)^(?:WARNING: DATA RACE|panic: .*|fatal error: .*)")
_MOST_OUTPUT_LINES = 30

# test id -> status
Known = Mapping[str, str]


def parse_baseline(text: str) -> dict[str, str]:
    document = parse_json(BASELINE_FILE, text, "correct it")
    top = Table(BASELINE_FILE, document if isinstance(document, dict) else {}, None)
    if top.get("entries") is None:
        raise ProjectError(f'{BASELINE_FILE} has no entries; write {{"entries": []}} at least')
    known: dict[str, str] = {}
    for entry in top.tables("entries", None):
        test = entry.text("test")
        if test in known:
            raise entry.error("test", f"names {test} again; keep one entry")
        known[test] = entry.choice("status", _STATUSES)
    return known


def failures(log: Log, known: Known, module: GoModule) -> Iterator[Finding]:
    """What failed and was not expected to. A crash is never expected: it hides other tests."""
    for build, said in log.unbuilt.items():
        folder = folder_of(module, build.partition(" ")[0].removesuffix("_test"))
        errors = list(map(module.places.compile_error, output.parse(said)[0]))
        yield from errors or [module.places.package_error(folder, said)]
    failed = [test for test in log.tests if test.failed]
    parents = {test.id[: slash.start()] for test in failed for slash in re.finditer("/", test.id)}
    for test in failed:
        if test.id in parents and not test.output:
            continue  # it failed only because a subtest did
        if test.crashed or known.get(test.id, "passing") == "passing":
            yield _failure(test, module)
    explained = {test.package for test in failed}
    for package in log.packages:
        if package.failed and (package.crashed or package.package not in explained):
            yield _failure(package, module)


def surprises(log: Log, known: Known, baseline_text: str) -> Iterator[Finding]:
    """The known failures that now pass."""
    for test in log.tests:
        if test.action == "pass" and known.get(test.id) == "failing-known":
            yield Violation(
                "test-gate",
                BASELINE_FILE,
                position_at(baseline_text, max(baseline_text.find(f'"{test.id}"'), 0)).line,
                f"{test.id} passes, but is recorded as failing-known",
                "a stale record would hide the test's next failure",
                'set its status to "passing"',
                subject=test.id,
            )


def _failure(outcome: Outcome, module: GoModule) -> Finding:
    file, line, said = _place(outcome, module)
    what = outcome.test or f"the test binary of {outcome.package}"
    lines = outcome.output.split("\n")
    return Violation(
        "tests",
        file,
        line,
        f"{what} {'did not finish' if outcome.action == 'unfinished' else 'failed'}"
        + (f": {said}" if said else ""),
        "a failing test shows that the code does not do what is expected of it",
        "correct the code; change the test only if what it expects is wrong",
        detail="\n".join(lines[:_MOST_OUTPUT_LINES]) if len(lines) > 1 or not said else "",
        subject=outcome.id,
        essence=outcome.test or "its binary",
    )


def _place(outcome: Outcome, module: GoModule) -> tuple[str, int, str]:
    """The top frame of a crash or race in the project, else the last line logged, else the test."""
    places, output = module.places, outcome.output
    folder = folder_of(module, outcome.package)

    def own(path: str) -> str | None:
        trimmed = paths.below(path, outcome.package)  # as -trimpath writes it
        file = (
            paths.inside(folder, trimmed or path)
            if trimmed or "/" not in path
            else places.file(path)
        )
        return file if not spelling.leaves_root(file) and (places.root / file).is_file() else None

    if stack := _STACK.search(output):
        for path, line in _FRAME.findall(output, stack.end()):
            if file := own(path):
                return file, int(line), stack[0]
    for path, line, said in reversed(_LOGGED.findall(output)):
        if file := own(path):
            return file, int(line), said
    name = outcome.test.partition("/")[0] or "TestMain"
    for path in sorted((places.root / folder).glob("*_test.go")):
        for test in places.source(file := places.file(str(path))).details.tests:
            if test.name == name:
                return file, test.line, ""
    return *places.package_clause(folder), ""


def folder_of(module: GoModule, package: str) -> str:
    return next((p.folder for p in module.packages if p.path == package), module.places.folder)
