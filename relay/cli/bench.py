"""`relay bench`."""

import itertools
import json
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import NoReturn, TypeVar

import click

from relay.base.errors import RelayError
from relay.base.schema import Json
from relay.bench import campaign, cases, history, report
from relay.bench.corpus import load
from relay.bench.names import tally as names_tally
from relay.bench.session import play, tally
from relay.cli.common import root_option, tags_option
from relay.cli.history import replay
from relay.cli.names import measure
from relay.go import tool
from relay.oracle.core import Core

T = TypeVar("T")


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
        relay = shlex.split(against) if against else [sys.executable, "-m", "relay"]
        played = _shown(play.run(session, seed, relay, env), session, "queries", tally.faults)
        _conclude(played, tally, {"go": _go_version(Path("/"), env), "seed": seed}, destination)
    if commits:
        _conclude(replay(root, env, commits, seed), history, {"seed": seed}, destination)
    if mistakes:
        _conclude(measure(root, env, mistakes, seed), names_tally, {"seed": seed}, destination)
    if corpus is None and mutate is None:
        raise click.UsageError(
            "there is nothing to run; give --mutate N, --session N or --corpus FILE"
        )
    if only and max(only) > (mutate or 0):
        raise click.UsageError(f"there is no edit {max(only)}; give --mutate {max(only)} or more")
    loaded = load(corpus) if corpus else []
    setting: Json = {"go": _go_version(root, env)}
    with Core(root, env) as oracle:
        setting["gopls"] = oracle.start().gopls_version
    parts = []
    if loaded:
        entries = cases.run(loaded, root, env, confirm=confirm)
        parts.append(_shown(entries, len(loaded), "cases", report.faults))
    if mutate:
        setting["seed"] = seed
        numbers = set(only) or range(1, mutate + 1)
        entries = campaign.run(root, env, numbers, seed, confirm=confirm)
        parts.append(_shown(entries, len(numbers), "mutations", report.faults))
    _conclude(itertools.chain(*parts), report, setting, destination)


def _conclude(
    entries: Iterable[object], reporter: ModuleType, setting: Json, destination: Path | None
) -> NoReturn:
    """Carry out a run of any kind, and exit. `reporter` has its `build` and its `summary`."""
    judged: list[object] = []
    complete = False
    try:
        judged.extend(entries)
        complete = True
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        # Whatever ends a long run, what it has judged so far is not lost.
        if judged or complete:
            result = reporter.build(judged, setting | {"complete": complete})
            click.echo(reporter.summary(result))
            _save(destination, result)
    raise SystemExit(bool(result["failed"]))


def _go_version(folder: Path, env: Mapping[str, str]) -> str:
    return tool.run_go(["env", "GOVERSION"], folder, env).stdout.strip()


def _shown(
    entries: Iterable[T], total: int, label: str, faults: Callable[[T], list[str]]
) -> Iterator[T]:
    """Show a bar on a terminal, and elsewhere a line for each fault and each tenth of the way."""
    terminal = sys.stderr.isatty()
    with click.progressbar(
        entries, total, label=label, show_pos=True, file=sys.stderr, hidden=not terminal
    ) as bar:
        for done, entry in enumerate(bar, 1):
            yield entry
            if terminal:
                continue
            for fault in faults(entry):
                click.echo(fault, err=True)
            if done * 10 // total > (done - 1) * 10 // total:
                click.echo(f"{label}: {done} of {total}", err=True)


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
