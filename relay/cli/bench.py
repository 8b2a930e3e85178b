"""`relay bench`."""

import json
import os
import shlex
import signal
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from relay.base.errors import RelayError
from relay.base.schema import Json
from relay.bench import campaign, cases, report
from relay.bench.corpus import load
from relay.bench.session import play, tally
from relay.cli import history, names
from relay.cli.common import root_option, tags_option
from relay.go import tool
from relay.oracle.core import Core


@click.command()
@click.option("--corpus", type=click.Path(path_type=Path), metavar="FILE", help="Cases to run.")
@click.option("--mutate", type=click.IntRange(1), metavar="N", help="Make and judge N edits.")
@click.option(
    "--history",
    "commits",
    type=click.IntRange(1),
    metavar="N",
    help="Replay the last N commits to the hook, hunk by hunk.",
)
@click.option(
    "--session",
    type=click.IntRange(2),
    metavar="N",
    help="Judge N queries to warm relays, on a made-up project that keeps changing.",
)
@click.option(
    "--names",
    "mistakes",
    type=click.IntRange(1),
    metavar="N",
    help="Misremember N names and imports, and score the advice.",
)
@click.option("--against", metavar="COMMAND", help="With --session: the relay to try, if another.")
@click.option("--seed", type=int, default=1, show_default=True, help="Chooses those edits.")
@click.option(
    "--only",
    type=click.IntRange(1),
    multiple=True,
    metavar="K",
    help="Judge only edit K of the N. May be repeated.",
)
@click.option("--confirm", is_flag=True, help="Also judge the answers given with confirm.")
@click.option(
    "--report",
    "destination",
    type=click.Path(path_type=Path, dir_okay=False, writable=True),
    metavar="FILE",
    help="Write the JSON report here.",
)
@root_option
@tags_option
def bench(
    corpus: Path | None,
    mutate: int | None,
    commits: int | None,
    session: int | None,
    mistakes: int | None,
    against: str | None,
    seed: int,
    only: tuple[int, ...],
    confirm: bool,
    destination: Path | None,
    root: Path,
) -> None:
    """Set the relay's answers against `go build` and `go vet` on the same edits.

    Edits are written to a temporary copy, never to the project. Exits 0 where all agree, 1 on a
    failed case or a disagreement, 2 on an error.

    \b
    Examples:
      relay bench --mutate 200
      relay bench --mutate 2000 --seed 7 --confirm --report report.json
      relay bench --mutate 2000 --seed 7 --only 412
      relay bench --history 100
      relay bench --names 300
      relay bench --corpus corpus.json --report report.json
      relay bench --session 1000 --seed 7

    \b
    A corpus:
      {"schema": 1, "cases": [{"name": "typo", "file": "cart/cart.go",
        "edits": [{"old": "Total(", "new": "Totl("}], "expect": {"build_red": true}}]}
    """
    if sum(map(bool, (commits, session, mistakes, corpus or mutate))) > 1:
        raise click.UsageError("each of --history, --session and --names runs alone; give one")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _save(destination, None)  # better refused now than after the run
    env = dict(os.environ)
    if session:
        raise SystemExit(_sessions(session, seed, against, env, destination))
    if count := commits or mistakes:
        done = (history.replay if commits else names.measure)(root, env, count, seed)
        _save(destination, done)
        raise SystemExit(int(done["failed"]))
    if corpus is None and mutate is None:
        raise click.UsageError(
            "there is nothing to run; give --mutate N, --session N or --corpus FILE"
        )
    if only and max(only) > (mutate or 0):
        raise click.UsageError(f"there is no edit {max(only)}; give --mutate {max(only)} or more")
    loaded = load(corpus) if corpus else []
    setting = _versions(root, env) | ({"seed": seed} if mutate else {})
    judged: list[Json] = []
    mutations: list[Json] = []
    complete = False
    try:
        if loaded:
            _collect(judged, cases.run(loaded, root, env, confirm=confirm), len(loaded), "cases")
        if mutate:
            numbers = set(only) or range(1, mutate + 1)
            entries = campaign.run(root, env, numbers, seed, confirm=confirm)
            _collect(mutations, entries, len(numbers), "mutations")
        complete = True
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        # Whatever ends a long run, what it has judged so far is not lost.
        result = report.build(judged, mutations, setting | {"complete": complete})
        if judged or mutations:
            click.echo(report.summary(result))
            _save(destination, result)
    raise SystemExit(bool(result["failed"]))


def _sessions(
    queries: int, seed: int, against: str | None, env: Mapping[str, str], destination: Path | None
) -> int:
    relay = shlex.split(against) if against else [sys.executable, "-m", "relay"]
    setting = {"go": tool.run_go(["env", "GOVERSION"], Path("/"), env).stdout.strip(), "seed": seed}
    entries: list[play.Played] = []
    try:
        for entry in play.run(queries, seed, relay, env):
            entries.append(entry)
            if entry.judged.outcome in play.FAULTS or len(entries) % 100 == 0:
                click.echo(f"{len(entries)} of {queries}: {entry.judged.outcome}", err=True)
    except KeyboardInterrupt:
        return 130
    finally:
        result = tally.build(entries, setting | {"complete": len(entries) == queries})
        if entries:
            click.echo(tally.summary(result))
            _save(destination, result)
    return int(bool(result["failed"]))


def _versions(root: Path, env: Mapping[str, str]) -> Json:
    go = tool.run_go(["env", "GOVERSION"], root, env).stdout.strip()
    with Core(root, env) as oracle:
        return {"go": go, "gopls": oracle.start().gopls_version}


def _collect(done: list[Json], entries: Iterable[Json], total: int, label: str) -> None:
    """Show a bar on a terminal, and elsewhere a line for each fault and each tenth of the way."""
    terminal = sys.stderr.isatty()
    with click.progressbar(
        entries, total, label=label, show_pos=True, file=sys.stderr, hidden=not terminal
    ) as bar:
        for entry in bar:
            done.append(entry)
            if terminal:
                continue
            for fault in report.faults(entry):
                click.echo(fault, err=True)
            if len(done) * 10 // total > (len(done) - 1) * 10 // total:
                click.echo(f"{label}: {len(done)} of {total}", err=True)


def _save(destination: Path | None, result: Json | None) -> None:
    if destination is None:
        return
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        if result is not None:
            destination.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise RelayError(
            "protocol", f"{destination} cannot be written ({error.strerror}); correct --report"
        ) from None
