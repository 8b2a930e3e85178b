"""`relay test` beside `go test`, on real projects given by path.

The hook hears of each edit, and `relay test` starts after a pause. Each contestant's edit also
declares a variable of its own, so that none finds another's work in go's caches.
"""

import json
import os
import random
import re
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from relay.bench import commits
from relay.bench.scratch import Scratch
from relay.go.paths import folder_of, is_module_file
from tools.benchmarks import floor_faults, waits
from tools.benchmarks.clients import RELAY, environment
from tools.benchmarks.report import Row, faster, p50, spread, stopwatch
from tools.benchmarks.stops import PAUSE

_BUDGET_MS = 3000
# A fault may make a test hang. Such a one is not used.
_TIMEOUT = "-timeout=45s"
_BLOCK_THAT_RAN = re.compile(r"(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ [1-9]")


def run(quick: bool, *checkouts: Path, count: int, faults: int, seed: int) -> list[Row]:
    count, faults = (min(count, 1), min(faults, 1)) if quick else (count, faults)
    rows = []
    for checkout in checkouts:
        with commits.copy_of(checkout, os.environ) as scratch, tempfile.TemporaryDirectory() as own:
            history = [
                commits.Commit(scratch, name)
                for name in commits.latest(checkout, os.environ, count)
            ]
            for row in _Contest(scratch, own).rows(faults, random.Random(seed), history):
                rows.append(replace(row, name=f"{checkout.name}: {row.name}"))
                click.echo(f"{rows[-1].name}: {row.measured}; {row.baseline}", err=True)
    return rows


class _Contest:
    def __init__(self, scratch: Scratch, folder: str) -> None:
        self._scratch = scratch
        self._env = waits.patient(environment(XDG_RUNTIME_DIR=folder, GO_AI_NATIVE_DAEMON="on"))

    def rows(
        self, faults: int, chance: random.Random, history: Sequence[commits.Commit]
    ) -> Iterator[Row]:
        try:
            if faults:
                yield from self._faults(faults, chance)
            yield from self._commits(history)
        finally:
            self._time(*RELAY, "stop", "--all")

    def _faults(self, count: int, chance: random.Random) -> Iterator[Row]:
        root = self._scratch.root
        if (warm := self._warm("-failfast", _TIMEOUT)).returncode:
            raise click.ClickException(f"give a commit whose tests pass; this has:\n{warm.stdout}")
        tracked = self._time("git", "ls-files", "-z")[1].stdout.strip("\0").split("\0")
        covered = self._covered_lines()
        faults = floor_faults.faults(root, tracked, "code")
        candidates = [fault for fault in faults if (fault.file, fault.line) in covered]
        chance.shuffle(candidates)
        ours, whole, edited, caught = list[float](), list[float](), list[float](), list[bool]()
        pairs = []
        for fault in candidates:
            if len(ours) == count:
                break
            before, texts = (
                (root / fault.file).read_text("utf-8"),
                {fault.file: fault.data.decode()},
            )
            took, done = self._go_test(texts, "-failfast", _TIMEOUT, "./...")
            if _is_caught(done):
                whole.append(took)
                took, done = self._go_test(
                    texts, "-failfast", _TIMEOUT, f"./{folder_of(fault.file)}"
                )
                self._scratch.write({fault.file: before})
                mine, answer = self._relay_test(texts)
                ours.append(mine)
                caught.append(answer.returncode == 1)
                if _is_caught(done):  # else only another package's tests catch it
                    pairs.append(mine)
                    edited.append(took)
                times = f"{mine:.0f} ms; go {whole[-1]:.0f} ms, its package {took:.0f} ms"
                click.echo(f"{fault.file}: status {answer.returncode}, {times}", err=True)
            self._scratch.write({fault.file: before})
            self._time(*RELAY, "test")  # or what has just failed would run first the next time
        found = f"{sum(caught)} of {len(ours)}"
        yield Row("seeded faults that it fails on", found, target="all", met=all(caught))
        yield faster("the first failure / `go test -failfast ./...`", ours, whole, 10)
        if pairs:
            name = (
                f"the same / `go test -failfast` of the edited package, which catches {len(pairs)}"
            )
            yield faster(name, pairs, edited, 3)
        soon = sum(
            is_caught and ms <= _BUDGET_MS for is_caught, ms in zip(caught, ours, strict=True)
        )
        is_met = soon >= 0.9 * len(ours)
        yield Row("caught within 3 s", f"{soon} of {len(ours)}", target="90%", met=is_met)

    def _covered_lines(self) -> set[tuple[str, int]]:
        """No test can catch a fault elsewhere, and it would cost a whole run to learn that."""
        module = self._time("go", "list", "-m")[1].stdout.split()[0]
        with tempfile.NamedTemporaryFile("r", encoding="utf-8") as profile:
            self._time("go", "test", "-coverpkg=./...", f"-coverprofile={profile.name}", "./...")
            blocks = {match.groups() for match in map(_BLOCK_THAT_RAN.match, profile) if match}
        return {
            (file.removeprefix(f"{module}/"), line)
            for file, first, last in blocks
            for line in range(int(first), int(last) + 1)
        }

    def _commits(self, history: Sequence[commits.Commit]) -> Iterator[Row]:
        ours, theirs = [], []
        for commit in history:
            changed = self._time("git", "diff", "--name-only", f"{commit.name}^", commit.name)[1]
            if any(map(is_module_file, changed.stdout.splitlines())):
                continue  # the first contestant would compile the new modules for both
            commit.check_out_parent()
            before = {file: commit.text(file, ()) for file in commit.old}
            texts = {file: commit.text(file, commit.hunks) for file in commit.old}
            self._warm()
            commit.write_other_files()
            took, done = self._go_test(texts, "./...")
            if done.returncode == 0:
                self._scratch.write(before)
                mine, answer = self._relay_test(texts)
                ours.append(mine)
                theirs.append(took)
                said = answer.stdout.strip().rpartition("\n")[2]
                click.echo(f"{commit.name[:10]}: {said}, {mine:.0f} ms; go {took:.0f} ms", err=True)
        if ours:
            worst = max(mine / took for mine, took in zip(ours, theirs, strict=True))
            yield Row(
                f"{len(ours)} commits that pass / `go test ./...`",
                spread(ours),
                spread(theirs),
                f"{p50(theirs) / p50(ours):.1f}x faster; at worst {worst:.2f}x its time",
                target="never over 1.2x",
                met=worst <= 1.2,
            )

    def _warm(self, *flags: str) -> subprocess.CompletedProcess[str]:
        """Both sides have run all tests, and the resident relay has checked the tree. go keeps a
        result only for the same `flags`."""
        self._time(*RELAY, "test", "--all-failures", "./...")
        self._time(*RELAY, "validate")
        return self._time("go", "test", *flags, "./...")[1]

    def _go_test(
        self, texts: Mapping[str, str | None], *args: str
    ) -> tuple[float, subprocess.CompletedProcess[str]]:
        self._write(texts)
        return self._time("go", "test", *args)

    def _relay_test(
        self, texts: Mapping[str, str | None]
    ) -> tuple[float, subprocess.CompletedProcess[str]]:
        session = secrets.token_hex(6)
        self._hook("SessionStart", session, GO_AI_NATIVE_WORK_AHEAD="off")
        self._write(texts)
        self._hook("PostToolUse", session)
        time.sleep(PAUSE)
        result = self._time(*RELAY, "test")
        self._write(texts)  # which ends the work ahead, once the relay hears of it
        self._hook("PostToolUse", session, GO_AI_NATIVE_WORK_AHEAD="off")
        return result

    def _write(self, texts: Mapping[str, str | None]) -> None:
        def marked(text: str | None) -> str | None:
            return text and f"{text}\nvar unused{secrets.token_hex(6)} = 1\n"

        self._scratch.write({file: marked(text) for file, text in texts.items()})

    def _hook(self, name: str, session: str, **variables: str) -> None:
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self._scratch.root)}
        self._time(*RELAY, "hook", "--deadline=off", stdin=json.dumps(event), **variables)

    def _time(
        self, *argv: str, stdin: str = "", **variables: str
    ) -> tuple[float, subprocess.CompletedProcess[str]]:
        elapsed, env = stopwatch(), self._env | variables
        done = subprocess.run(
            argv, cwd=self._scratch.root, env=env, input=stdin, capture_output=True, text=True
        )
        return elapsed(), done


def _is_caught(done: subprocess.CompletedProcess[str]) -> bool:
    return done.returncode != 0 and "test timed out" not in done.stdout
