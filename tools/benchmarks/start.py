"""From starting the process to its first answer: the relay beside a bare client of gopls."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from tools.benchmarks import workspaces
from tools.benchmarks.clients import Bare, Relay, environment
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, p50, spread, stopwatch

Start = Callable[[Path, Subject, Mapping[str, str]], float]


def run(quick: bool) -> list[Row]:
    rounds = 2 if quick else 11
    with workspaces.copy_of("tests/fixtures/shop") as root:
        rows = _warm("small", root, Subject.read(root, "cart/cart.go"), rounds)
    with workspaces.large() as root:
        subject = Subject.read(root, "mod/modfile/rule.go")
        rows += _warm("large", root, subject, rounds)
        ours, base = (
            [_with_empty_caches(start, root, subject) for _ in range(1 if quick else 3)]
            for start in (_relay, _bare)
        )
    name, ratio = "large, empty Go and gopls caches", f"{p50(ours) / p50(base):.2f}x"
    return [*rows, Row(name, spread(ours), spread(base), ratio, "under 15 s", p50(ours) < 15_000)]


def _warm(size: str, root: Path, subject: Subject, rounds: int) -> list[Row]:
    times = defaultdict(list)
    for _ in range(1 + rounds):
        for start in (_relay, _bare):
            times[start].append(start(root, subject, environment()))
    return [at_most(f"{size}, caches filled", times[_relay][1:], times[_bare][1:], 1.3)]


def _with_empty_caches(start: Start, root: Path, subject: Subject) -> float:
    with tempfile.TemporaryDirectory() as empty:
        return start(root, subject, environment(GOCACHE=f"{empty}/go", GOPLSCACHE=f"{empty}/gopls"))


def _relay(root: Path, subject: Subject, env: Mapping[str, str]) -> float:
    elapsed = stopwatch()
    with Relay(root, env) as relay:
        relay.expect("pass", file=subject.file, content=subject.body_edit())
        return elapsed()


def _bare(root: Path, subject: Subject, env: Mapping[str, str]) -> float:
    elapsed = stopwatch()
    with Bare(root, env) as bare:
        bare.sweep(subject.file, subject.body_edit())
        return elapsed()
