"""The discipline as a relay session uses it."""

import contextlib
import os
import subprocess
import sys

import pytest

import replay
from relay.discipline import Discipline, baseline
from tests.discipline.projects import CELL, DEVIATES, go, make
from tests.support.scenarios import write_files

SEAMS = """package seams
import "time"
type ID string
type Size int
type Mode int
const (Fast Mode = iota; Slow)
func ParseID(text string) (ID, error) { return "", nil }
func Lower(id ID) ID { return id }
type Clock interface { Sleep(time.Duration); Now() time.Time }
type Store interface { Put(ID) }
"""


@pytest.fixture
def discipline(extractor, tmp_path):
    with contextlib.closing(Discipline(tmp_path, {"GO_AI_NATIVE_EXTRACT": str(extractor())})) as it:
        yield it


def advice(discipline, file, body, *messages):
    overlays = {file: go(body)}
    diagnostics = [{"code": "IncompatibleAssign", "message": message} for message in messages]
    hints = discipline.advise(discipline.review(file, overlays), diagnostics, overlays)
    assert all("(GUIDE-AI-NATIVE-GO §" in hint for hint in hints)
    return [hint.partition(": ")[2].rpartition(" (GUIDE")[0] for hint in hints]


def ranked(discipline, file, body, *entries):
    """Rank at the end of `body`. A banned name comes back with ! after it."""
    offered = [
        {"name": name, "kind": 3, "type_text": detail, "unsafe": False}
        for name, _, detail in (entry.partition(" ") for entry in entries)
    ]
    lines = go(body).split("\n")[:-1]
    result = discipline.rank(file, {file: go(body) + "}"}, len(lines), len(lines[-1]), offered)
    assert all(("reason" in e) == e["unsafe"] and "unchecked" not in e for e in result)
    return [entry["name"] + "!" * entry["unsafe"] for entry in result]


def test_with_no_configuration_the_engine_is_not_even_imported(tmp_path):
    script = """import sys, pathlib
from relay.discipline import Discipline
d = Discipline(pathlib.Path(sys.argv[1]), {})
review = d.review("a.go", {"a.go": "package p; func init() {}"})
assert not (d.active or review.findings or review.skipped or d.advise(review, [], {}))
assert (d.scope("a/b.go", {})["cell"], d.scope("b.go", {})["seam_file"]) == ("a", "b.go")
assert "go_extract" not in sys.modules"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


def test_a_cells_assertion_is_looked_for_in_all_its_files_with_the_overlays(discipline, tmp_path):
    other, impl = "cells/a/b.go", "type T struct{}\nfunc (*T) Put(seams.ID) {}\n"
    files = {CELL: go(""), other: go(impl + "var _ seams.Store = (*T)(nil)"), "seams/s.go": SEAMS}
    make(tmp_path, files, gate_cells=True)
    assert discipline.review(CELL, {}).findings == []
    assert [f["rule"] for f in discipline.review(CELL, {other: None}).findings] == [
        "go-conformance-assertion"
    ]
    review = discipline.review(other, {other: go(impl)})
    assert review.findings == [] and [f["file"] for f in review.elsewhere] == [CELL]
    assert advice(discipline, other, impl) == [f"add `var _ seams.Store = (*T)(nil)` to {other}"]
    assert discipline.review(CELL, {other: None, "cells/a/new/n.go": files[other]}).findings == []


def test_a_changed_policy_or_baseline_applies_to_the_next_call(discipline, tmp_path):
    make(tmp_path, {CELL: go("func init() {}")})

    def seen():
        review = discipline.review(CELL, {})
        return [f["baselined"] for f in review.findings], review.degraded

    assert seen() == ([False], False)
    entry = f'{{"schema": 1, "findings": ["go-unsafe-in-domain|{CELL}|init_decl#2"]}}'
    write_files(tmp_path, {baseline.DEFAULT_FILE: entry})
    assert seen() == ([True], False)
    write_files(tmp_path, {baseline.DEFAULT_FILE: "{"})
    assert seen() == ([], True)
    write_files(tmp_path, {"conform.toml": "[go]\ncell_dir = 'cells'"})
    assert "did you mean cells_dir?" in discipline.review(CELL, {}).skipped[0]["reason"]
    assert "did you mean" in discipline.scope(CELL, {})["skipped"][0]["reason"]
    assert "did you mean" in discipline.rank(CELL, {}, 1, 0, [{"name": "x"}])[0]["unchecked"]
    (tmp_path / "conform.toml").unlink()
    assert seen() == ([], False)


def test_the_same_text_is_judged_by_its_name_and_not_by_how_it_was_saved(discipline, tmp_path):
    make(tmp_path, {CELL: go("func init() {}")})
    text = (tmp_path / CELL).read_text()
    clean = discipline.review(CELL, {})
    assert discipline.review(CELL, {CELL: "\ufeff" + text.replace("\n", "\r\n")}) == clean
    assert len(clean.findings) == 1
    assert discipline.review("cells/a/a_test.go", {"cells/a/a_test.go": text}).findings == []
    excluded = discipline.review("cells/a/testdata/a.go", {"cells/a/testdata/a.go": text})
    assert excluded.facts and not excluded.findings and not excluded.degraded
    assert "is outside" in excluded.skipped[0]["reason"]
    fresh = discipline.review("cells/b/b.go", {"cells/b/b.go": text})
    assert fresh.findings and "neither gated nor exempted cells/b" in fresh.skipped[0]["reason"]
    huge = discipline.review(CELL, {CELL: " " * (33 << 20)})
    assert huge.degraded and "over the limit of 32 MiB" in huge.skipped[0]["reason"]


def test_advice_names_the_clock_that_exists(discipline, tmp_path):
    make(tmp_path, {CELL: go(""), "seams/s.go": SEAMS})
    imports = 'import ("time"; "os"; s "m/seams")\n'
    clock = "the seams.Clock seam (seams/s.go:9)"
    assert advice(
        discipline,
        CELL,
        imports
        + """type T struct{ clk s.Clock }
type U struct{ now func() time.Time }
func (t *T) f() { time.Since(x) }
func (u U) f() { time.Now() }
func g() { time.Now(); os.Getenv("X") }""",
    ) == [
        f"use t.clk.Now in place of time.Since: {clock} is injected here",
        "use the injected u.now in place of time.Now",
        f"inject {clock} through New, and use its Now in place of time.Now",
        "inject what os.Getenv provides: declare a seam for the environment in seams, "
        "and take it in New",
    ]
    assert advice(discipline, CELL, f"{imports}{DEVIATES}var t = time.Now()") == []


def test_advice_names_the_seam_of_a_cell_that_may_not_be_imported(discipline, tmp_path):
    files = {CELL: go(""), "cells/b/b.go": go("var _ seams.Store = (*T)(nil)"), "core/c.go": go("")}
    make(tmp_path, files)
    assert advice(discipline, CELL, 'import "m/cells/b"') == [
        "depend on seams.Store, not on cell b: take it in New, and pass it from registry"
    ]
    assert advice(discipline, "core/c.go", 'import "m/cells/b"') == [
        "import cell b only in registry, and get it from there as seams.Store"
    ]


def test_advice_names_the_constructor_that_exists(discipline, tmp_path):
    registry = go("func Open() seams.Store { return nil }")
    make(tmp_path, {"core/c.go": go(""), "seams/s.go": SEAMS, "registry/r.go": registry})
    assert advice(
        discipline,
        "core/c.go",
        'import "m/seams"',
        "cannot use name (variable of type string) as seams.ID value in argument to s.Put",
        "invalid operation: id == name (mismatched types seams.ID and string)",
        'cannot use "as is" (untyped string constant) as seams.Mode value in assignment',
        "cannot use n (variable of type int) as seams.Size value in struct literal",
        "cannot use 1 (constant of type int) as seams.Store value in return statement: int does",
        "cannot use n (variable of type int) as time.Duration value in assignment",
        "cannot use n (variable of type int) as []seams.ID value in assignment",
    ) == [
        "make the seams.ID with seams.ParseID(string) (ID, error) (seams/s.go:7)",
        "use one of the seams.Mode constants (seams/s.go:5): Fast, Slow",
        "seams.Size (seams/s.go:4) has no constructor; add one there that validates it",
        "make the seams.Store with p.Open() seams.Store (registry/r.go:2)",
    ]


def test_completions_are_banned_by_what_they_mean(discipline, tmp_path):
    make(tmp_path, {CELL: go(""), "cells/a/log.go": go("var log Logger"), "seams/s.go": SEAMS})
    head = 'import (tm "time"; "m/cells/b"; "m/seams")\nfunc f(c seams.Clock) {\n'
    assert ranked(discipline, CELL, head + "tm.", "Now", "Unix") == ["c.Now", "Unix", "Now!"]
    assert ranked(discipline, CELL, head + "c.", "Now") == ["Now"]
    assert ranked(discipline, CELL, head + "x = ", "tm.Now", "y", "c.Now", 'b "m/cells/b"') == [
        *("c.Now", "y", "tm.Now!", "b!")
    ]
    assert ranked(discipline, CELL, head + "b.", "New") == ["New!"]
    assert ranked(discipline, CELL, head + "log.", "Printf") == ["Printf"]
    unimported = ('Int func (from "math/rand")', 'Int func (from "crypto/rand")')
    assert ranked(discipline, CELL, head + "rand.", *unimported) == ["Int", "Int!"]


def test_completions_are_banned_only_where_a_rule_would_fire(discipline, tmp_path):
    make(tmp_path, {CELL: go(""), "registry/r.go": go("")})
    head, start = 'import ("time"; "testing"; "m/cells/b")\n', "func f(t *testing.T) {\n"
    assert ranked(discipline, CELL, f"{head}{start}time.", "Now") == ["Now!"]
    assert ranked(discipline, CELL, f"{head}{DEVIATES}{start}time.", "Now") == ["Now"]
    assert ranked(discipline, "registry/r.go", f"{head}{start}x = ", "time.Now", "b.New") == [
        *("time.Now", "b.New")
    ]
    test = "cells/a/a_test.go"
    assert ranked(discipline, test, f"{head}{start}time.", "Now") == ["Now"]
    assert ranked(discipline, test, f"{head}{start}t.", "Skip", "Run") == ["Run", "Skip!"]


def test_a_review_of_one_file(discipline, tmp_path):
    make(tmp_path, {CELL: go("//spec:implements spec://p/D#a r=2\nfunc init() {}")})
    review = discipline.review(CELL, {})
    assert [fact["fact"] for fact in review.facts] == ["file_metrics", "item", "go_unsafe"]
    marker = {"tag": "implements", "uri": "spec://p/D#a", "r": 2, "reason": None}
    assert review.markers == [{**marker, "symbol": "init", "line": 2}]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("crash@extract", "ended with status 2"),
        ("truncate@extract", "it restarts on the next call"),
        ("garbage@extract", "broke the protocol"),
        ("error@initialize", "answered initialize with"),
        ("hang@extract", "did not answer within 2 s"),
    ],
)
def test_a_failing_extractor_degrades_one_review_and_restarts(request, tmp_path, fault, said):
    transcript = request.config.getoption("--transcripts") / "go_extract/a_review_of_one_file.jsonl"
    shim = replay.write_shim(tmp_path / ".bin/extract", transcript, faults={1: [fault]})
    make(tmp_path, {CELL: go("//spec:implements spec://p/D#a r=2\nfunc init() {}")})
    env = {**os.environ, "GO_AI_NATIVE_EXTRACT": str(shim.path)}
    env["GO_AI_NATIVE_OP_TIMEOUT"] = "2" if "hang" in fault else "30"
    with contextlib.closing(Discipline(tmp_path, env)) as discipline:
        first, second, third = (discipline.review(CELL, {}) for _ in range(3))
    assert first.degraded and not first.findings and said in first.skipped[0]["reason"]
    assert not second.degraded and len(second.findings) == 1 and third == second
    assert (shim.launches(), shim.problems()) == (2, [])
