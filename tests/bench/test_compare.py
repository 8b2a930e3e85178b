"""Each way of disagreeing is seen, so that agreement means something."""

from dataclasses import replace

import pytest

from relay.bench import report
from relay.bench.cases import entry
from relay.bench.compare import compare
from relay.bench.corpus import Case
from relay.bench.truth import Complaint
from tests.bench.answers import CLEAN, answer, error, refusal, vetted, warning

UNDEFINED = refusal(("a.go", 3, "undefined: x"))
IN_A_CALLER = refusal(("b.go", 3, "undefined: x"))
TWO = refusal(("a.go", 3, "undefined: x"), ("a.go", 9, "missing return"))
UNPARSED = refusal(("a.go", 3, "syntax error: unexpected }"), ("a.go", 9, "syntax error: more"))
PRINTF = vetted(("a.go", 3, "wrong type", "printf"))
NAME = error(3, "UndeclaredName")
IN_B = replace(NAME, file="b.go")


@pytest.mark.parametrize(
    ("truth", "result", "outcome"),
    [
        (CLEAN, answer(), "agree"),
        (UNDEFINED, answer(NAME), "agree"),
        (UNDEFINED, answer(NAME, error(1, "UnusedImport", file="c.go")), "agree"),
        (UNDEFINED, answer(error(2, "UndeclaredName", end_line=4)), "agree"),
        (IN_A_CALLER, answer(IN_B), "agree"),
        (IN_A_CALLER, answer(error(3, NAME.code, related=[{"file": "b.go", "line": 3}])), "agree"),
        (UNPARSED, answer(error(3, "syntax")), "agree"),
        (refusal(("", 0, "import cycle not allowed")), answer(error(5, "go list")), "agree"),
        (PRINTF, answer(warning(3, "printf")), "agree"),
        (CLEAN, answer(warning(3, "printf", introduced=False)), "agree"),
        (CLEAN, answer(error(3, "a-rule", source="discipline", file="b.go")), "agree"),
        (UNDEFINED, answer(), "false_clean"),
        (UNDEFINED, answer(warning(3, "printf")), "false_clean"),
        (CLEAN, answer(NAME), "false_alarm"),
        (UNDEFINED, answer(error(4, "UndeclaredName")), "wrong_place"),
        (IN_A_CALLER, answer(NAME), "wrong_place"),
        (TWO, answer(NAME), "wrong_place"),
        (UNPARSED, answer(error(9, "syntax")), "wrong_place"),
        (UNDEFINED, answer(error(3, "UnusedVar")), "wrong_class"),
        (UNDEFINED, answer(error(3, "NotInTheTable")), "wrong_class"),
        (PRINTF, answer(), "missed_warning"),
        (PRINTF, answer(warning(4, "printf")), "missed_warning"),
        (PRINTF, answer(warning(3, "assign")), "missed_warning"),
        (CLEAN, answer(warning(3, "printf")), "extra_warning"),
        (UNDEFINED, answer(degraded=True), "unknown"),
    ],
)
def test_outcome(truth, result, outcome):
    assert compare(truth, result).outcome == outcome


def test_a_finding_that_only_moved_is_not_new():
    old = Complaint("a.go", 3, "self-assignment of v", "assign", "v = v")
    moved, copy = old._replace(line=5), old._replace(line=6)
    assert vetted(moved, copy).since([old]).findings == (copy,)


RED = Case("red", "cases", {"file": "a.go"}, build_red=True)
GREEN = replace(RED, build_red=False)
GAP = replace(RED, gap="false_clean")


@pytest.mark.parametrize(
    ("case", "truth", "results", "detail"),
    [
        (RED, UNDEFINED, [answer(NAME)], ""),
        (GREEN, UNDEFINED, [answer(NAME)], "build_red is wrong"),
        (RED, UNDEFINED, [answer()], "false_clean: go build: a.go:3: undefined: x"),
        (GAP, UNDEFINED, [answer(), answer(NAME)], ""),
        (GAP, UNDEFINED, [answer(NAME)], "the known gap (false_clean) is now agree"),
        (GAP, UNDEFINED, [answer(), answer()], "with confirm, false_clean"),
        (replace(GAP, gap_with_confirm=True), UNDEFINED, [answer(), answer()], ""),
        (replace(RED, messages=("absent",)), UNDEFINED, [answer(NAME)], "no diagnostic says"),
        (replace(GREEN, conform_rules=("r",)), CLEAN, [answer()], "no new finding of r"),
        (GREEN, CLEAN, [answer(rules=["r"])], "an unexpected finding of r"),
    ],
)
def test_a_case_passes_only_as_it_expects(case, truth, results, detail):
    judged = entry(case, truth, *results)
    assert judged["pass"] == (not detail)
    assert judged["detail"].startswith(detail)


@pytest.mark.parametrize(
    ("case", "truth", "result", "passes"),
    [
        (RED, UNDEFINED, answer(error(8, "UnusedVar")), True),
        (RED, UNDEFINED, answer(), False),
        (RED, IN_A_CALLER, answer(IN_B), True),
        (GAP, IN_A_CALLER, answer(IN_B), True),
        (GAP, UNDEFINED, answer(NAME), False),
        (GAP, CLEAN, answer(), False),
        (GREEN, replace(IN_A_CALLER, refused_by="go vet"), answer(IN_B), True),
        (GREEN, CLEAN, answer(NAME), False),
        (GREEN, CLEAN, answer(rules=["r"]), True),
    ],
)
def test_a_case_of_a_bare_array_knows_only_the_build_and_its_file(case, truth, result, passes):
    assert entry(replace(case, strict=False), truth, result)["pass"] == passes


def mutation(number, toolchain, relay, outcome):
    comparison = {"toolchain": toolchain, "relay": relay, "outcome": outcome, "detail": "why"}
    return {"number": number, "kind": "lost_import", "file": "a.go", "default": comparison}


def test_the_summary_has_the_matrix_and_counts_unknown_against_the_relay():
    mutations = [
        mutation(1, "error", "error", "agree"),
        mutation(2, "error", "clean", "false_clean"),
        mutation(3, "clean", "unknown", "unknown"),
    ]
    setting = {"go": "go1", "gopls": "v1", "seed": 7, "complete": False}
    assert report.summary(report.build(mutations, setting)).splitlines() == [
        "3 mutations (seed 7) before the run was cut short, with gopls v1 and go1",
        "",
        "default: 1 of 3 (33.33%) agree; 1 false clean, 1 unknown",
        "  go \\ relay      error  warning    clean  unknown",
        "  error               1        0        1        0",
        "  warning             0        0        0        0",
        "  clean               0        0        0        1",
        "",
        "to look at:",
        "  #2 lost_import in a.go, default, false clean: why",
        "  #3 lost_import in a.go, default, unknown: why",
        "",
        "2 failed",
    ]


def test_nearly_all_is_not_rounded_to_all():
    counts = {"edits": 100_000, "outcomes": {"agree": 99_999}}
    assert report.share(counts) == "99999 of 100000 (99.99%)"
