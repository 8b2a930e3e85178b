"""The discipline as a relay session uses it."""

import contextlib
import os
from dataclasses import replace

import pytest

from relay.base.model import Change, Entry, Position, Verdict
from relay.discipline import baseline
from relay.discipline.advisor import Discipline
from relay.discipline.project import Engine
from relay.go.reader import Reader
from relay.go.tree import Tree
from relay.oracle.diagnostics import error_at
from tests.discipline.projects import CELL, DEVIATES, go, make
from tests.support.scenarios import write_files
from tests.support.tapes import without_gopls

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


class Rules:
    """The discipline in a session of its own, which catches up with the disk before each call."""

    def __init__(self, root, env):
        self._tree = Tree(Reader(root, env))
        self._discipline = Discipline(self._tree, env)

    def ask(self, method, file, overlays, *args, as_edit=True):
        self._tree.poll()
        after = {file: self._tree.text(file), **overlays}
        change = Change(file, {file: self._tree.text(file)} if as_edit else after, after, (file,))
        return getattr(self._discipline, method)(change, *args)

    def review(self, file, overlays):
        return self.ask("review", file, overlays)

    def close(self):
        self._tree.reader.close()
        self._tree.close()


@pytest.fixture
def discipline(tmp_path):
    with contextlib.closing(Rules(tmp_path, os.environ)) as it:
        yield it


def advice(discipline, file, body, *messages, as_edit=False):
    overlays = {file: go(body)}
    review = discipline.ask("review", file, overlays, as_edit=as_edit)
    errors = [error_at(file, "", Position(1, 0), "", "IncompatibleAssign", m) for m in messages]
    verdict = replace(review, problems=[*errors, *review.problems])
    hints = discipline.ask("advise", file, overlays, verdict)
    assert all("(GUIDE-AI-NATIVE-GO §" in hint for hint in hints)
    return [hint.partition(": ")[2].rpartition(" (GUIDE")[0] for hint in hints]


def ranked(discipline, file, body, *entries):
    """Rank at the end of `body`. A banned name comes back with ! after it."""
    offered = [Entry(name, 3, detail) for name, _, detail in (e.partition(" ") for e in entries)]
    lines = go(body).split("\n")[:-1]
    end = Position(len(lines), len(lines[-1]))
    result = discipline.ask("rank", file, {file: go(body) + "}"}, end, offered)
    assert not any(entry.unchecked for entry in result)
    return [entry.name + "!" * bool(entry.banned) for entry in result]


def test_with_no_configuration_it_adds_nothing(tmp_path):
    with contextlib.closing(Rules(tmp_path, without_gopls())) as rules:
        assert rules.review("a.go", {"a.go": "package p; func init() {}"}) == Verdict("a.go")
        assert rules.ask("scope", "a/b.go", {}).cell == "a"
        assert rules.ask("scope", "b.go", {}).seam_file == "b.go"


@pytest.mark.parametrize("line", ["module m// ours", 'module "m"', "module (\n\tm\n)"])
def test_the_cells_of_a_module_however_its_line_is_spelled(tmp_path, line):
    make(tmp_path, {CELL: go(""), "go.mod": f"// module other\n{line}\n"})
    with Engine(tmp_path, os.environ) as engine:
        assert engine.project().cells.imported_cell("m/cells/b") == "b"


def test_a_cells_assertion_is_looked_for_in_all_its_files_with_the_overlays(discipline, tmp_path):
    other, impl = "cells/a/b.go", "type T struct{}\nfunc (*T) Put(seams.ID) {}\n"
    files = {CELL: go(""), other: go(impl + "var _ seams.Store = (*T)(nil)"), "seams/s.go": SEAMS}
    make(tmp_path, files, gate_cells=True)
    assert not discipline.review(CELL, {}).findings
    assert [f.rule for f in discipline.review(CELL, {other: None}).findings] == [
        "go-conformance-assertion"
    ]
    review = discipline.review(other, {other: go(impl)})
    assert not review.findings and [d.file for d in review.problems] == [CELL]
    assert advice(discipline, other, impl, as_edit=True) == [
        f"add `var _ seams.Store = (*T)(nil)` to {other}"
    ]
    assert not discipline.review(CELL, {other: None, "cells/a/new/n.go": files[other]}).findings


def test_a_changed_policy_or_baseline_applies_to_the_next_call(discipline, tmp_path):
    make(tmp_path, {CELL: go("func init() {}")})

    def seen():
        review = discipline.review(CELL, {})
        return [f.baselined for f in review.findings], review.degraded

    assert seen() == ([False], False)
    entry = f'{{"schema": 1, "findings": ["go-unsafe-in-domain|{CELL}|init_decl#2"]}}'
    write_files(tmp_path, {baseline.DEFAULT_FILE: entry})
    assert seen() == ([True], False)
    write_files(tmp_path, {baseline.DEFAULT_FILE: "{"})
    assert seen() == ([], True)
    write_files(tmp_path, {"conform.toml": "[go]\ncell_dir = 'cells'"})
    assert "did you mean cells_dir?" in discipline.review(CELL, {}).skipped[0].reason
    assert "did you mean" in discipline.ask("scope", CELL, {}).skipped[0].reason
    assert (
        "did you mean" in discipline.ask("rank", CELL, {}, (1, 0), [Entry("x", 3, "")])[0].unchecked
    )
    (tmp_path / "conform.toml").unlink()
    assert seen() == ([], False)


def test_the_same_text_is_judged_by_its_name_and_not_by_how_it_was_saved(discipline, tmp_path):
    make(tmp_path, {CELL: go("func init() {}")})
    text = (tmp_path / CELL).read_text()
    clean = discipline.review(CELL, {})
    assert discipline.review(CELL, {CELL: "\ufeff" + text.replace("\n", "\r\n")}) == clean
    assert len(clean.findings) == 1
    assert not discipline.review("cells/a/a_test.go", {"cells/a/a_test.go": text}).findings
    excluded = discipline.review("cells/a/testdata/a.go", {"cells/a/testdata/a.go": text})
    assert excluded.facts and not excluded.findings and not excluded.degraded
    assert "is outside" in excluded.skipped[0].reason
    fresh = discipline.review("cells/b/b.go", {"cells/b/b.go": text})
    assert fresh.findings and "neither gated nor exempted cells/b" in fresh.skipped[0].reason
    huge = discipline.review(CELL, {CELL: " " * (33 << 20)})
    assert huge.degraded and "over the limit of 32 MB" in huge.skipped[0].reason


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
