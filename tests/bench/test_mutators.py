"""The mutators, on the text of the corpus's module."""

import contextlib
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.bench.mutators import HARMLESS, MISTAKES, NoPlaceError, Subject, blanked
from tests.bench.corpora import DEPOT

MUTATORS = {**MISTAKES, **HARMLESS}
EXTRA = "package shelf\n\nfunc f(n int) int {\n\ta, ok := g(n, n)\n\treturn a + 1\n}\n"
PACKAGE = {path.name: path.read_text("utf-8") for path in sorted(DEPOT.glob("shelf/*.go"))}
PACKAGE["extra.go"] = EXTRA


def edits(kind, package, seed):
    found = []
    for file in package:
        with contextlib.suppress(NoPlaceError):
            found.append(MUTATORS[kind](Subject(file, package, ["m/user"], Random(seed))))
    return found


@pytest.mark.parametrize("kind", MUTATORS)
def test_a_mutator_changes_ordinary_code_and_repeats_with_its_seed(kind):
    made = edits(kind, PACKAGE, 1)
    assert any(text != PACKAGE.get(file) for edit in made for file, text in edit.items())
    assert made == edits(kind, PACKAGE, 1)


def test_comments_and_strings_are_not_code():
    text = 'package a\n\n// a.B(c)\nvar s = "d.E(f)" + `\n\tg.H(i)`\nvar _ = s.Len()\n'
    for seed in range(20):
        (edit,) = edits("invented_method", {"a.go": text}, seed)
        assert edit["a.go"].startswith(text.removesuffix("Len()\n"))
        assert edit["a.go"] != text


PIECES = ["package a\n", "func f() {\n", "}\n", "\t", "x := g(a, b)\n", *"\"'`/*\\\né"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_is_mutated_or_declined(text):
    assert [len(line) for line in blanked(text).split("\n")] == list(map(len, text.split("\n")))
    for kind in MUTATORS:
        for edit in edits(kind, {"a.go": text}, 0):
            assert next(iter(edit)) == "a.go"
