"""The mutators, on the text of the corpus's module."""

import contextlib
from random import Random

import pytest

from relay.bench.mutators import HARMLESS, MISTAKES, NoPlaceError, Subject
from tests.bench.corpora import DEPOT

MUTATORS = {**MISTAKES, **HARMLESS}
EXTRA = "package shelf\n\nfunc f(n int) int {\n\ta, ok := g(n, n)\n\treturn a + 1\n}\n"
PACKAGE = {path.name: path.read_text("utf-8") for path in sorted(DEPOT.glob("shelf/*.go"))}
PACKAGE["extra.go"] = EXTRA


def edits(kind, package, seed, reader):
    found = []
    for file in package:
        with contextlib.suppress(NoPlaceError):
            found.append(MUTATORS[kind](Subject(file, package, ["m/user"], Random(seed), reader)))
    return found


@pytest.mark.parametrize("kind", MUTATORS)
def test_a_mutator_changes_ordinary_code_and_repeats_with_its_seed(kind, reader):
    made = edits(kind, PACKAGE, 1, reader)
    assert any(text != PACKAGE.get(file) for edit in made for file, text in edit.items())
    assert made == edits(kind, PACKAGE, 1, reader)


def test_comments_and_strings_are_not_code(reader):
    text = 'package a\n\n// a.B(c)\nvar s = "d.E(f)" + `\n\tg.H(i)`\nvar _ = s.Len()\n'
    for seed in range(20):
        (edit,) = edits("invented_method", {"a.go": text}, seed, reader)
        assert edit["a.go"].startswith(text.removesuffix("Len()\n"))
        assert edit["a.go"] != text
