"""`relay bench --names`, with the words that a model would read."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from relay.agents import text
from relay.base.schema import Json
from relay.bench.names import sizes, trials
from relay.discipline.advisor import Discipline
from relay.discipline.output import plain
from relay.go.reader import Reader
from relay.go.tree import Tree
from relay.names.catalog import Dependencies
from relay.names.packages import PackageFinder
from relay.names.symbols import Tables
from relay.oracle.core import Core


def measure(root: Path, env: Mapping[str, str], count: int, seed: int) -> Iterator[Json]:
    """An entry for each mistake, and then for each answer whose size is measured."""
    with (
        Core(root, env, Discipline) as core,
        Reader(root, env) as reader,
        contextlib.closing(Tree(reader)) as tree,
    ):
        core.start()
        build = tree.layout.home or tree.layout.builds[0]
        packages = PackageFinder(tree, {}, build, Dependencies(tree, build), Tables(reader))
        for number, entry in enumerate(trials.run(core, packages, count, seed), 1):
            yield entry
            if entry["rank"] != 1 or entry.get("refused"):
                miss = "{file}:{line}: {message}; meant {meant}; fix: {fix}".format(**entry)
                click.echo(plain(f"{number} {miss}{entry.get('refused', '')}"), err=True)
        yield from sizes.callers(core, packages, text.render, seed)
        yield from sizes.lookups(core, packages, text.render, seed)
