"""Real projects, given by path: new declarations, their own commits, and the hook's waits."""

import contextlib
import os
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from relay.bench import commits
from relay.bench.scratch import Scratch
from relay.go.constraints import home_target, solve
from relay.go.heads import read_head
from relay.go.paths import folder_of
from relay.go.tree import Tree
from tools import toolchain
from tools.benchmarks import waits
from tools.benchmarks.clients import Mcp, Relay, environment, go
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, p50, p95, race, spread, timed

COMMITS = 12
# Of each commit; a generated file or a sweeping rename would otherwise be the whole sample.
MOST_HUNKS = 8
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
                _history(scratch, commits.latest(checkout, os.environ, 2 if quick else COMMITS)),
            ):
                for row in part:
                    rows.append(replace(row, name=f"{checkout.name}: {row.name}"))
                    click.echo(f"{rows[-1].name}: {row.measured}; {row.baseline}", err=True)
    return rows


def most_imported(root: Path) -> Subject:
    """The largest portable file with a function, of the package that most files import."""
    with contextlib.closing(Tree(root, os.environ, home_target(os.environ, ()))) as tree:
        assert tree.layout.home, f"{root} has no go.mod"
        graph = tree.account({}).graph(tree.layout.home)
    uses = Counter({folder: len(graph.importers(folder)) for folder in sorted(graph.listed)})
    for folder, _ in uses.most_common():
        heads = graph.files[folder].items()
        files = [f for f, head in heads if not (head.constraint or f.endswith("_test.go"))]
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


def _history(scratch: Scratch, names: Sequence[str]) -> Iterator[Row]:
    """Each contestant has seen the files of a commit, as the parent has them, before it is timed.
    gopls mcp has a cache of its own, or it would find the relay's results there."""
    times: dict[str, list[float]] = defaultdict(list)
    root, env = scratch.root, waits.patient(environment(GOPROXY=os.environ.get("GOPROXY", "")))
    theirs = env | {"GOPLSCACHE": str(toolchain.find("gopls").with_name("peer-cache"))}
    with Relay(root, env) as relay, Mcp([env["GO_AI_NATIVE_GOPLS"], "mcp"], root, theirs) as peer:

        def write_build_vet(file: str, text: str) -> None:
            scratch.write({file: text})
            home = home_target(env, ())
            target = solve(read_head(root / file, text, home, listed=True).constraint, home) or home
            args = [f"-tags={','.join(target.tags)}", "."]
            go(root / folder_of(file), "build", "-o", os.devnull, *args, succeeds=None)
            go(root / folder_of(file), "vet", *args, succeeds=None)

        def contest(file: str, text: str) -> Mapping[str, float]:
            return {
                "relay": timed(partial(relay.call, "validate", file=file, content=text)),
                "go": timed(partial(write_build_vet, file, text)),
                "peer": timed(partial(peer.tool, "go_diagnostics", files=[str(root / file)])),
            }

        for commit in (commits.Commit(scratch, name) for name in names):
            commit.check_out_parent()
            commit.write_other_files()
            hunks = commit.hunks[:MOST_HUNKS]
            for file in sorted({hunk.file for hunk in hunks}):
                if (old := commit.old[file]) is not None:
                    contest(file, old)
            for number, hunk in enumerate(hunks, 1):
                if (text := commit.text(hunk.file, hunks[:number])) is None:
                    scratch.write({hunk.file: None})
                    continue
                # A comment that is new on each run keeps the caches of earlier runs out of it.
                for who, took in contest(hunk.file, f"{text}// {secrets.token_hex(6)}\n").items():
                    times[who].append(took)
    what = f"{len(times['relay'])} hunks of {len(names)} commits"
    yield _faster(f"{what} / write + build + vet", times["relay"], times["go"], 10)
    yield _faster("the same / `gopls mcp`", times["relay"], times["peer"], 3)


def _faster(name: str, ours: Sequence[float], base: Sequence[float], least: float) -> Row:
    ratios = [at(base) / at(ours) for at in (p50, p95)]
    ratio = "{:.1f}x / {:.1f}x faster".format(*ratios)
    return Row(name, spread(ours), spread(base), ratio, f"{least:g}x at both", min(ratios) >= least)
