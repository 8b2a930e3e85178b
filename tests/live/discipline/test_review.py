"""Which findings a change brings in, with the real extractor."""

import contextlib
import os

from tests.discipline.projects import CELL, go, make
from tests.discipline.test_session import Rules


def test_of_two_findings_in_the_same_words_the_one_on_a_new_line_is_new(tmp_path):
    old = 'import "time"\nfunc f() {\n\ta := time.Now()\n}'
    make(tmp_path, {CELL: go(old)})
    with contextlib.closing(Rules(tmp_path, os.environ)) as rules:
        added = rules.review(CELL, {CELL: go(old.replace("{\n", "{\n\tb := time.Now()\n"))})
        edited = rules.review(CELL, {CELL: go(old.replace("a :=", "b :="))})
    assert [f.introduced for f in added.findings] == [True, False]
    assert [f.introduced for f in edited.findings] == [False]
