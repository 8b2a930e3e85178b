"""The parsers, on output captured from the real tools."""

import subprocess

import pytest

from relay.base.errors import ProjectError
from relay.discipline.config import Config
from relay.floor import coverage, formatting, gate, linters, mutation, testlog, vet
from relay.floor.results import Step
from tests.floor.capture import FILES, module_at, replayed


@pytest.fixture
def module(tmp_path, reader):
    return module_at(tmp_path, reader)


@pytest.fixture
def run(tmp_path):
    return lambda name: replayed(name, tmp_path)


def brief(findings):
    return [f"{f.place} {f.rule}: {f.problem}" for f in findings]


def test_gofmt_points_at_the_first_line_that_differs(run):
    formatted = run("gofmt").stdout
    (found,) = formatting.unformatted("lint/lint.go", FILES["lint/lint.go"], formatted)
    assert found.line == 13 and '+\tfmt.Printf("%d", "text")' in found.detail
    assert formatting.unformatted("lint/lint.go", formatted, formatted) == []


def test_vet_gives_checks_and_compile_errors_with_columns_in_scalars(run, module):
    check, error = vet.violations(run("vet"), module)
    assert (check.place, check.rule) == ("lint/lint.go:13:24", "vet/printf")
    assert (error.place, error.rule) == ("broken/broken.go:5:14", "build")
    assert error.problem == "not enough arguments in call to f" and "want (int)" in error.detail


@pytest.mark.parametrize(
    ("name", "file", "said"),
    [("link", "nomain/main.go", "main is undeclared"), ("cycle", "cycle/a.go", "import cycle")],
)
def test_an_error_with_no_place_goes_to_its_package(run, module, name, file, said):
    (found,) = vet.violations(run(name), module)
    assert found.file == file and said in found.problem


def test_staticcheck_and_exhaustive(run, module):
    found, errors = linters.read_staticcheck(run("staticcheck"), module.places)
    assert [(f.place, f.rule) for f in found] == [
        ("lint/lint.go:12:6", "staticcheck/U1000"),
        ("lint/lint.go:13:23", "staticcheck/SA5009"),
    ]
    assert errors == []
    (missing,), errors = linters.read_exhaustive(run("exhaustive"), module.places)
    assert missing.place == "lint/lint.go:14:2" and "Slow" in missing.problem and errors == []


@pytest.mark.parametrize("tool", ["staticcheck", "exhaustive"])
def test_a_linter_that_could_not_work_has_not_passed(run, module, tool):
    read = getattr(linters, f"read_{tool}")
    found, (error,) = read(run(f"{tool}-broken"), module.places)
    assert found == [] and "not enough arguments" in error
    killed = subprocess.CompletedProcess(tool, -9, "", "")
    assert "ended with status -9" in read(killed, module.places)[1][0]


def failures(run, module, name, known=()):
    return list(gate.failures(testlog.parse(run(name).stdout), dict(known), module))


def test_a_failure_is_placed_at_its_message_and_its_parent_is_not_repeated(run, module):
    assert brief(failures(run, module, "test-fails")) == [
        "fails/fails_test.go:15 tests: TestSilent failed",
        "fails/fails_test.go:11 tests: TestTable/bad_case failed: got 3",
    ]


@pytest.mark.parametrize(
    ("status", "left"), [("failing-known", 0), ("flaky", 0), ("obsolete", 0), ("passing", 2)]
)
def test_the_baseline_excuses_a_failure_on_record(run, module, status, left):
    known = dict.fromkeys(["m/fails::TestSilent", "m/fails::TestTable/bad_case"], status)
    assert len(failures(run, module, "test-fails", known)) == left


def test_a_known_failure_that_passes_is_placed_in_the_baseline(run):
    text = """{"entries": [
        {"test": "m/fails::TestTable/good", "status": "flaky"},
        {"test": "m/fails::TestPasses", "status": "Failing-Known", "debt": "D-1"}]}"""
    log = testlog.parse(run("test-fails").stdout)
    assert brief(gate.surprises(log, gate.parse_baseline(text), text)) == [
        f"{gate.BASELINE_FILE}:3 test-gate: m/fails::TestPasses passes, "
        "but is recorded as failing-known"
    ]


@pytest.mark.parametrize(
    ("name", "test", "place", "said"),
    [
        ("test-broken", "", "broken/broken.go:5:12", "not enough arguments"),
        ("test-panics", "m/panics::TestFirst", "panics/panics.go:4", "index out of range"),
        ("test-hangs", "m/hangs::TestForever", "hangs/hangs_test.go:6", "did not finish"),
        ("test-exits", "", "exits/exits_test.go:8", "the test binary of m/exits failed"),
        ("test-races", "", "races/races_test.go:7", "DATA RACE"),
    ],
)
def test_what_hides_other_tests_is_never_excused(run, module, name, test, place, said):
    (found,) = failures(run, module, name, {test: "failing-known"})
    assert found.place == place and said in found.problem


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "has no entries"),
        ('{"entries": [{"test": "a", "status": "failing_known"}]}', "did you mean failing-known?"),
        ('{"entries": [{"status": "flaky"}]}', "entries[1].test is missing"),
        ('{"entries": [{"test": "a", "status": "flaky"}, {"test": "a"}]}', "names a again"),
    ],
)
def test_a_bad_tests_baseline_is_named(text, said):
    with pytest.raises(ProjectError) as raised:
        gate.parse_baseline(text)
    assert said in str(raised.value)


def test_coverage_counts_a_block_once_and_points_at_what_is_not_run(run):
    profiles = [run("cover").report] * 2
    met, missed, empty = Step(""), Step(""), Step("")
    coverage.judge(met, profiles, {"m/calc": "calc"}, 50)
    coverage.judge(missed, profiles, {"m/calc": "calc"}, 50.1)
    coverage.judge(empty, ["mode: set\n"], {}, 0)
    assert (met.status, met.notes) == ("pass", ["the tests run 2 of 4 statements (50%)"])
    assert [v.place for v in missed.violations] == ["calc/calc.go:7"]
    assert empty.status == "unknown"


def test_each_surviving_mutant_is_listed_with_its_place(run, tmp_path):
    step, places = Step(""), module_at(tmp_path / "calc").places
    mutation.read_report(step, run("gremlins").report, places, Config())
    assert brief(step.violations) == [
        "calc.go:4:7 mutation: a mutant survived: conditionals boundary"
    ]
    assert step.notes == [
        "mutants: 1 killed, 1 lived, 1 not covered",
        "not tried, as no test is seen to reach them: calc.go:10",
    ]
