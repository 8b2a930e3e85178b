"""Real projects, given by path: new declarations, and the hook's waits."""

import contextlib
import os
import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from relay.bench import commits
from relay.go.paths import folder_of
from relay.go.reader import Reader
from relay.go.tree import Tree
from tools.benchmarks import waits
from tools.benchmarks.clients import Relay, environment
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, race

_ADDITIONS = {
    "function": "func Added{}() {{}}",
    "type": "type Added{} struct{{}}",
    "constant": "const Added{} = 1",
}


def run(quick: bool, *checkouts: Path) -> list[Row]:
    rows = []
    for checkout in checkouts:
        with commits.copy_of(checkout, os.environ) as scratch:
            subject = most_imported(scratch.root)
            for part in (
                _declarations(scratch.root, subject, 2 if quick else 15),
                waits.rows(scratch.root, subject, quick),
            ):
                for row in part:
                    rows.append(replace(row, name=f"{checkout.name}: {row.name}"))
                    click.echo(f"{rows[-1].name}: {row.measured}; {row.baseline}", err=True)
    return rows


def most_imported(root: Path) -> Subject:
    """The largest portable file with a function, of the package that most files import."""
    with Reader(root, os.environ) as reader, contextlib.closing(Tree(reader)) as tree:
        assert tree.layout.home, f"{root} has no go.mod"
        graph = tree.index({}).graph(tree.layout.home)
    uses = Counter({folder: len(graph.importers(folder)) for folder in sorted(graph.listed)})
    for folder, _ in uses.most_common():
        headers = graph.files[folder].items()
        files = [f for f, header in headers if not (header.constraint or f.endswith("_test.go"))]
        if usable := [s for s in (Subject.read(root, f) for f in files) if s.has_function]:
            return max(usable, key=lambda subject: len(subject.text))
    raise click.ClickException(f"{root} has no function to edit")


def _declarations(root: Path, subject: Subject, rounds: int) -> Iterator[Row]:
    with Relay(root, waits.patient(environment())) as relay:

        def add(code: str) -> None:
            text = f"{subject.text}\n{code.format(secrets.token_hex(6))}\n"
            relay.expect("pass", file=subject.file, content=text)

        def edit_a_body() -> None:
            relay.expect("pass", file=subject.file, content=subject.body_edit())

        contestants = {kind: partial(add, code) for kind, code in _ADDITIONS.items()}
        times = race({"body": edit_a_body, **contestants}, rounds)
    for kind in _ADDITIONS:
        name = f"a new {kind} in `{folder_of(subject.file)}` / a body edit there"
        yield at_most(name, times[kind], times["body"], 1.5)
