"""Telling a new problem from an old one. Here each `bad` in a text is a problem."""

from hypothesis import given
from hypothesis import strategies as st

from relay.base.model import Change, Position
from relay.oracle.attribution import attribute, new_since
from relay.oracle.diagnostics import error_at

LINES = st.lists(st.sampled_from(["bad", "x = bad", "one", "two", ""]), max_size=10)


def introduced(before, after):
    def problems(lines):
        text = "\n".join(lines)
        return [
            error_at("a.go", text, Position(number, 0), "compiler", "E", "undefined: bad")
            for number, line in enumerate(lines, 1)
            if "bad" in line
        ]

    change = Change("a.go", {"a.go": "\n".join(before)}, {"a.go": "\n".join(after)}, ("a.go",))
    found = attribute(problems(after), problems(before), change)
    return [d.start.line for d in found if d.introduced]


def test_of_two_equal_problems_the_added_one_is_new():
    assert introduced(["one", "bad"], ["bad", "two", "one", "bad"]) == [1]


def test_a_problem_stays_old_when_its_line_is_rewritten():
    assert introduced(["one", "x = bad", "two"], ["one", "y = bad", "two"]) == []


def test_a_problem_that_is_fixed_here_and_made_there_is_new():
    assert introduced(["x = bad", "one", "two"], ["x = 1", "one", "two", "y = bad"]) == [4]


@given(LINES, st.randoms())
def test_moving_lines_introduces_nothing(lines, random):
    assert introduced(lines, ["new", *random.sample(lines, len(lines))]) == []


@given(LINES, LINES)
def test_an_old_problem_excuses_one_new_one_at_most(before, after):
    growth = sum("bad" in line for line in after) - sum("bad" in line for line in before)
    assert len(introduced(before, after)) >= growth


def test_an_import_that_was_broken_is_old_whichever_importer_go_blames():
    def at(file, source, code, message):
        return error_at(file, 'import "m/gone"', Position(1, 7), source, code, message)

    def blaming(first, second):
        return [
            at(first, "go list", "go list", "no required module provides package m/gone"),
            at(first, "compiler", "BrokenImport", "could not import m/gone (missing metadata)"),
            at(second, "compiler", "BrokenImport", "could not import m/gone (no required module)"),
        ]

    new = [
        at("c/c.go", "compiler", "BrokenImport", "could not import m/gone (no required module)"),
        at("a/a.go", "go list", "go list", "import cycle not allowed"),
    ]
    before, after = blaming("a/a.go", "b/b.go"), [*blaming("b/b.go", "a/a.go"), *new]
    found = attribute(after, before, Change("x.go", {}, {"x.go": ""}, ("x.go",)))
    assert [d.identity for d in found if d.introduced] == [d.identity for d in new]
    assert new_since(before, after) == new
