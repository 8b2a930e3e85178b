"""`relay bench --names`, with the words that a model would read."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import click

from relay.agents import text
from relay.base.schema import Json
from relay.bench.names import sizes, tally, trials
from relay.discipline.advisor import Discipline
from relay.go.reader import Reader
from relay.go.tree import Tree
from relay.names.catalog import Dependencies
from relay.names.packages import PackageFinder
from relay.names.symbols import Tables
from relay.oracle.core import Core


def measure(root: Path, env: Mapping[str, str], count: int, seed: int) -> Json:
    """The report. An interrupted run reports what it has judged."""
    entries: list[Json] = []
    measured: list[Json] = []
    with contextlib.suppress(KeyboardInterrupt), Core(root, env, Discipline) as core:
        core.start()
        with Reader(root, env) as reader, contextlib.closing(Tree(reader)) as tree:
            build = tree.layout.home or tree.layout.builds[0]
            packages = PackageFinder(tree, {}, build, Dependencies(tree, build), Tables(reader))
            for entry in trials.run(core, packages, count, seed):
                entries.append(entry)
                if entry["rank"] != 1 or entry.get("refused"):
                    miss = "{file}:{line}: {message}; meant {meant}; fix: {fix}".format(**entry)
                    click.echo(
                        text.plain(f"{len(entries)} {miss}{entry.get('refused', '')}"), err=True
                    )
            for part in (sizes.callers, sizes.lookups):
                measured += part(core, packages, text.render, seed)
    report = {"seed": seed} | tally.build(entries, measured)
    click.echo(tally.summary(report))
    return report
