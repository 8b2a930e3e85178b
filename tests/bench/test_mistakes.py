"""Which candidate the bench of names takes for the right one."""

import pytest

from relay.base.model import Candidate
from relay.bench.names.mistakes import IMPORT, Mistake

PATHS = {"io": "io"}


@pytest.mark.parametrize(
    ("kind", "written", "offered", "rank"),
    [
        (IMPORT, "http", [("http.NewRequest", "net/http")], 1),
        (IMPORT, "http", [("http.Get", "ex.test/http"), ("http.Get", "net/http")], 2),
        (IMPORT, "http", [("https", "")], None),
        ("wrong package", "io", [("io.Copy", ""), ("http.Get", "net/http")], 2),
        ("wrong package", "io", [("http.Header", "net/http"), ("Get", "")], None),
    ],
)
def test_the_rank(kind, written, offered, rank):
    mistake = Mistake(kind, "", 1, written, "Get", "net/http")
    candidates = [Candidate(name, "", needs) for name, needs in offered]
    assert mistake.rank(candidates, PATHS) == rank
