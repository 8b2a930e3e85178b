"""Judging a test run against the record of known failures: the tests and test-gate steps."""

import functools
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from relay.base.errors import ProjectError
from relay.base.model import Finding
from relay.discipline import spelling
from relay.discipline.documents import Table, parse_json
from relay.floor.results import Violation
from relay.floor.testlog import Log, Outcome
from relay.floor.toolbox import GoModule
from relay.go import output, paths
from relay.go.text import line_at, position_at

BASELINE_FILE = "discipline/registry/tests-baseline.json"

_STATUSES = ("passing", "failing-known", "flaky", "obsolete")
_LOGGED = re.compile(r"(?m)^\s+(\S.*?\.go):(\d+): (.*)")
_FRAME = re.compile(r"(?m)^\s+(\S.*?\.go):(\d+)(?: \+0x\w+)?$")
_STACK = re.compile(r"(?m)^(?:WARNING: DATA RACE|panic: .*|fatal error: .*)")
_GOROUTINE = re.compile(r"(?m)^(?=goroutine \d+ )")
_OF_A_STACK = re.compile(
    r"\s+\S.*\.(go|s):\d+( \+0x\w+)?$|goroutine \d+ |created by |\s*\S+\(.*\)$"
)
# Times, addresses, ports, and the numbers of lines and goroutines.
_INCIDENTAL = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d([.,]\d+)?|\b(\d+(\.\d+)?(ns|µs|us|ms|s|m|h))+\b|m=[+-][\d.]+"
    r"|\b0x[0-9a-f]{8,}\b|(?<=\.go):\d+|(localhost|\]|\d\.\d+):\d+|(?i:goroutine) \d+"
)
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_MOST_OUTPUT_LINES = 30

# test id -> status
Known = Mapping[str, str]


def parse_baseline(text: str | None) -> dict[str, str]:
    if text is None:
        return {}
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
    # A test may run another that is meant to fail, by testing.RunTests.
    failed = [t for t in log.tests if t.failed and (t.crashed or _declaration(t, module))]
    parents = {test.id[: slash.start()] for test in failed for slash in re.finditer("/", test.id)}
    for test in failed:
        if test.id in parents and not _has_failed_itself(test, module):
            continue  # it failed only because a subtest did
        if test.crashed or known.get(test.id, "passing") == "passing":
            yield _failure(test, module)
    explained = {test.package for test in failed}
    for package in log.packages:
        if package.failed and (package.crashed or package.package not in explained):
            yield _failure(package, module)


def test_of(found: Finding) -> str:
    """The function of the test that a failure is about; empty if it is about a whole package."""
    subject = found.subject if isinstance(found, Violation) else ""
    return subject.partition("::")[2].partition("/")[0]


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
        says=tuple(_says(outcome, module)),
        command=_command(outcome, module),
    )


def _command(outcome: Outcome, module: GoModule) -> str:
    """It runs the test alone, from the project's root."""
    places, words = module.places, ["go", "test"]
    if places.folder != ".":
        words += ["-C", places.folder]
    if tags := places.reader.toolchain.settings.tags:
        words.append(f"-tags={','.join(tags)}")
    if outcome.has_raced:
        words.append("-race")
    if outcome.test:
        parts = (_SPECIAL.sub(r"\\\g<0>", part) for part in outcome.test.split("/"))
        words += ["-run", "/".join(f"^{part}$" for part in parts)]
    inner = paths.below(folder_of(module, outcome.package), places.folder)
    return shlex.join([*words, "." if inner == "." else f"./{inner}"])


def _place(outcome: Outcome, module: GoModule) -> tuple[str, int, str]:
    """The top frame of a crash or race in the project, else the line that failed, else the test."""
    output = outcome.output
    if stack := _STACK.search(output):
        # A timeout's report has every goroutine. The test's own has the test's function in it.
        name = re.compile(rf"\.{re.escape(outcome.top)}[.(]")
        goroutines = _GOROUTINE.split(output[stack.end() :])
        for each in sorted(
            goroutines, key=lambda each: "timed out" in stack[0] and not name.search(each)
        ):
            for path, line in _FRAME.findall(each):
                if file := _own_file(path, outcome, module):
                    return file, int(line), stack[0]
    logged = list(_logged(outcome, module))
    if failures := [each for each in logged if not each.is_plain_log] or logged:
        return failures[-1].file, failures[-1].line, failures[-1].message
    folder = folder_of(module, outcome.package)
    return *(_declaration(outcome, module) or module.places.package_clause(folder)), ""


class _Logged(NamedTuple):
    file: str
    line: int
    message: str
    code: str

    @property
    def is_plain_log(self) -> bool:
        """go prints t.Log and t.Error alike, so only the line of the test tells."""
        return ".Log" in self.code and not any(
            w in self.code for w in (".Error(", ".Errorf(", ".Fa")
        )


def _logged(outcome: Outcome, module: GoModule) -> Iterator[_Logged]:
    text = functools.cache(module.places.text)
    for path, line, message in _LOGGED.findall(outcome.output):
        if file := _own_file(path, outcome, module):
            yield _Logged(file, int(line), message, line_at(text(file), int(line)).strip())


def _has_failed_itself(parent: Outcome, module: GoModule) -> bool:
    """For a test of which a subtest has failed. In doubt, it has."""
    if _STACK.search(parent.output):
        return not (parent.action == "unfinished" and "timed out" in parent.output)
    logged = list(_logged(parent, module))
    sources = map(module.places.source, {each.file for each in logged})
    may_fail_silently = any(s.mentions("Fail") or s.mentions("FailNow") for s in sources)
    is_foreign = len(logged) < len(_LOGGED.findall(parent.output))
    return is_foreign or may_fail_silently or not all(each.is_plain_log for each in logged)


def _says(outcome: Outcome, module: GoModule) -> Iterator[str]:
    """Each line of its output, with the code that logged it. Of a stack, only the top counts."""
    temporary = re.compile(re.escape(tempfile.gettempdir()) + r"[/\\][^\s\"']*")
    has_stack = _STACK.search(outcome.output)
    file, number, _ = _place(outcome, module)
    codes = [each.code for each in _logged(outcome, module)]
    codes += [line_at(module.places.text(file), number)] if has_stack else []
    yield from (" ".join(code.split()) for code in codes)
    for line in outcome.output.split("\n"):
        if not (has_stack and _OF_A_STACK.match(line)):
            logged = _LOGGED.match(line)
            plain = (logged[3] if logged else line).replace(str(module.places.root), "")
            yield _INCIDENTAL.sub("", temporary.sub("", plain)).strip()


def _own_file(path: str, outcome: Outcome, module: GoModule) -> str | None:
    places, folder = module.places, folder_of(module, outcome.package)
    trimmed = paths.below(path, outcome.package)  # as -trimpath writes it
    file = (
        paths.inside(folder, trimmed or path) if trimmed or "/" not in path else places.file(path)
    )
    return file if not spelling.leaves_root(file) and (places.root / file).is_file() else None


def _declaration(outcome: Outcome, module: GoModule) -> tuple[str, int] | None:
    """Where the test's function is, or for a whole package its TestMain."""
    places, name = module.places, outcome.top or "TestMain"
    for path in sorted((places.root / folder_of(module, outcome.package)).glob("*_test.go")):
        for test in places.source(file := places.file(str(path))).details.tests:
            if test.name == name:
                return file, test.line
    return None


def folder_of(module: GoModule, package: str) -> str:
    return next((p.folder for p in module.packages if p.path == package), module.places.folder)
