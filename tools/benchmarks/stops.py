"""The stop, on real projects given by path: how long it waits, and what working ahead costs.

A turn writes one commit's Go files, one file to an edit, with a pause after each. The baseline then
runs go for the same builds, with a build cache of its own that has seen no work ahead.
"""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from relay.base import load
from relay.bench import commits
from relay.bench.scratch import Scratch
from relay.go import tool
from relay.go.plan import Plan, Setup
from relay.go.reader import Reader
from relay.go.tree import Tree
from relay.oracle.confirmation import MOST_OTHER_TARGETS
from tools.benchmarks import waits
from tools.benchmarks.clients import RELAY, Relay, environment
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, p50, p95, spread, timed
from tools.benchmarks.repositories import most_imported

PAUSE = 5.0
_QUERIES = 30


def run(quick: bool, *checkouts: Path, count: int) -> list[Row]:
    count = min(count, 2) if quick else count
    rows = []
    for checkout in checkouts:
        with commits.copy_of(checkout, os.environ) as scratch:
            history = [
                commits.Commit(scratch, n) for n in commits.latest(checkout, os.environ, count)
            ]
            with tempfile.TemporaryDirectory() as folder:
                for row in _Contest(scratch, Path(folder)).rows(history):
                    rows.append(replace(row, name=f"{checkout.name}: {row.name}"))
                    click.echo(f"{rows[-1].name}: {row.measured}; {row.baseline}", err=True)
    return rows


class _Contest:
    def __init__(self, scratch: Scratch, folder: Path) -> None:
        self._scratch, self._folder = scratch, folder
        own = {"XDG_RUNTIME_DIR": str(folder), "GO_AI_NATIVE_DAEMON": "on"}
        self._env = waits.patient(environment(GO_AI_NATIVE_CONFIRM_TIMEOUT="3600", **own))
        self._cache = Path(tool.go_settings(["GOCACHE"], os.environ)["GOCACHE"])
        self._waits: list[float] = []
        self._baseline: list[float] = []
        self._unconfirmed = self._edits = self._bytes = 0
        self._cpu = 0.0

    def rows(self, history: Sequence[commits.Commit]) -> Iterator[Row]:
        try:
            for commit in history:
                self._turn(commit)
            yield from self._results()
            yield self._queries()
        finally:
            self._relay("stop", "--all")

    def _turn(self, commit: commits.Commit) -> None:
        commit.check_out_parent()
        commit.write_other_files()
        texts = {file: commit.text(file, commit.hunks) for file in commit.old}
        # A comment that is new each time keeps the caches of earlier runs out of it.
        texts = {f: text and f"{text}// {secrets.token_hex(6)}\n" for f, text in texts.items()}
        setups = self._setups(texts)
        self._warm(setups)
        with self._own_cache() as cache:
            self._hook("SessionStart", commit.name)
            size, cpu = _size(self._cache), self._cpu_of_go()
            for file, text in texts.items():
                self._scratch.write({file: text})
                self._hook("PostToolUse", commit.name)
                time.sleep(PAUSE)
            replies: list[str] = []
            self._waits.append(timed(lambda: replies.append(self._hook("Stop", commit.name))))
            self._unconfirmed += "not confirmed" in replies[0]
            self._cpu += self._cpu_of_go() - cpu
            self._bytes += _size(self._cache) - size
            self._edits += len(texts)
            self._relay("validate", GO_AI_NATIVE_WORK_AHEAD="off")  # ends the work ahead
            self._baseline.append(timed(partial(self._build_and_vet, setups, cache)))
        times = f"{self._waits[-1]:.0f} ms; go {self._baseline[-1]:.0f} ms"
        click.echo(f"{commit.name[:10]}, {len(texts)} files: {times} {replies[0][:200]}", err=True)

    def _setups(self, texts: Mapping[str, str | None]) -> dict[Setup, list[str]]:
        """The builds that use what the commit changes, each with the patterns that name it."""
        found = {}
        with (
            Reader(self._scratch.root, self._env) as reader,
            contextlib.closing(Tree(reader)) as tree,
        ):
            then, now = Plan(tree, {}), Plan(tree, texts)
            build = tree.layout.home
            assert build is not None
            for target in [tree.home, *now.other_targets(build)[:MOST_OTHER_TARGETS]]:
                setup = Setup(build, target)
                old, new = then.fingerprints(setup), now.fingerprints(setup)
                changed = {unit for unit in now.units(setup) if old.get(unit) != new[unit]}
                outside = changed & now.outside(build) & old.keys() if target == tree.home else ()
                if changed:
                    found[setup] = ["./...", *(f"./{folder}" for folder in sorted(outside))]
        return found

    def _warm(self, setups: Mapping[Setup, list[str]]) -> None:
        """Both sides have checked the parent, as after an earlier turn."""
        self._build_and_vet(setups, self._cache)
        for setup, patterns in setups.items():
            self._go(setup, self._cache, "vet", "-json", "-printf.funcs=relay", *patterns)
        self._relay("validate")

    def _build_and_vet(self, setups: Mapping[Setup, list[str]], cache: Path) -> None:
        for setup, patterns in setups.items():
            self._go(setup, cache, "build", "-o", os.devnull, "-buildvcs=false", *patterns)
            self._go(setup, cache, "vet", *patterns)

    def _go(self, setup: Setup, cache: Path, verb: str, *args: str) -> None:
        env = {**self._env, **setup.target.variables, "GOCACHE": str(cache)}
        tool.run_go([verb, f"-tags={','.join(setup.target.tags)}", *args], self._scratch.root, env)

    @contextlib.contextmanager
    def _own_cache(self) -> Iterator[Path]:
        """The build cache as it is now. go never changes an entry, so links do for copies."""
        with tempfile.TemporaryDirectory(dir=self._cache.parent) as folder:
            yield Path(shutil.copytree(self._cache, Path(folder, "cache"), copy_function=os.link))

    def _results(self) -> Iterator[Row]:
        ratios = [at(self._baseline) / at(self._waits) for at in (p50, p95)]
        yield Row(
            f"the stop after {len(self._waits)} commits / build + vet of the same builds",
            spread(self._waits),
            spread(self._baseline),
            "{:.1f}x / {:.1f}x shorter".format(*ratios),
            target="5x at p50, 1x at p95",
            met=ratios[0] >= 5 and ratios[1] >= 1,
        )
        count = self._unconfirmed
        yield Row("stops that ended unconfirmed", str(count), target="none", met=not count)
        cpu, megabytes = (100 * each / self._edits for each in (self._cpu, self._bytes / 1e6))
        name = f"go's CPU time and new cache for 100 edits, from {self._edits}"
        yield Row(name, f"{cpu:.0f} s, {megabytes:.0f} MB")

    def _queries(self) -> Row:
        """Each beside work ahead that has just begun on an edit of the most imported package."""
        subject = most_imported(self._scratch.root)
        times: dict[str, list[float]] = {"on": [], "off": []}
        with Relay(self._scratch.root, self._env) as relay:
            relay.call("validate", file=subject.file, content=subject.body_edit())
            for number in range(2 * _QUERIES):
                switch = "on" if number % 2 else "off"
                self._edit_and_ask(relay, subject, switch, times[switch])
        return at_most("a query beside the work ahead / with none", times["on"], times["off"], 1.2)

    def _edit_and_ask(
        self, relay: Relay, subject: Subject, switch: str, times: list[float]
    ) -> None:
        session = secrets.token_hex(6)
        self._hook("SessionStart", session, GO_AI_NATIVE_WORK_AHEAD="off")
        self._scratch.write({subject.file: subject.body_edit()})
        self._hook("PostToolUse", session, GO_AI_NATIVE_WORK_AHEAD="0" if switch == "on" else "off")
        for is_timed in (False, True):
            took = timed(
                partial(relay.call, "validate", file=subject.file, content=subject.body_edit())
            )
            times += [took] if is_timed else []

    def _cpu_of_go(self) -> float:
        """Of the resident relay's children that have ended, and of those at low priority."""
        (status,) = json.loads(self._relay("status"))["running"]

        def of_go(process: Any) -> float:
            times = process.cpu_times()
            is_relay = process.pid == status["pid"]
            return float(
                sum(times[2:4]) if is_relay else sum(times[:4]) if process.nice() > 0 else 0
            )

        return load.of_family(status["pid"], of_go)

    def _hook(self, name: str, session: str, **variables: str) -> str:
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self._scratch.root)}
        return self._relay("hook", "--deadline=off", stdin=json.dumps(event), **variables)

    def _relay(self, *args: str, stdin: str = "", **variables: str) -> str:
        env, root = self._env | variables, self._scratch.root
        argv = [*RELAY, *args]
        return subprocess.run(
            argv, cwd=root, env=env, input=stdin, capture_output=True, text=True
        ).stdout


def _size(folder: Path) -> int:
    return sum(entry.stat().st_size for inner in folder.glob("??") for entry in os.scandir(inner))
