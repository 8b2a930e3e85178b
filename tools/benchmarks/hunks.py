"""A project's own commits, hunk by hunk: the relay beside go and beside `gopls mcp`.

Each contestant has the machine to itself for a pass over the commits. If they took turns, `gopls
mcp` would work on a written file while go is timed, and go on working while the relay is.
"""

import json
import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from relay.bench import commits
from relay.bench.scratch import Scratch
from relay.go.paths import folder_of
from relay.go.reader import Reader
from relay.go.source import Header
from tools import toolchain
from tools.benchmarks import waits
from tools.benchmarks.clients import RELAY, Mcp, environment, go, resident_mb
from tools.benchmarks.report import Row, p50, p95, spread, timed
from tools.benchmarks.shell import shell_in

# Of each commit; a generated file or a sweeping rename would otherwise be the whole sample.
MOST_HUNKS = 8
# The seconds between reading a file and editing it.
_THINKING = 2.0
_DEADLINE_MS = 1000


class Contestant(NamedTuple):
    judge: Callable[[str, str], object]  # a file and its new text
    # Checks the workspace as a whole, and no file in particular.
    catch_up: Callable[[], object] | None = None
    read: Callable[[str], object] | None = None


class Sample(NamedTuple):
    ms: float
    # Whether the hunk adds a file or changes imports, for which gopls runs `go list`.
    reloads: bool


@dataclass
class Pass:
    hunks: list[Sample] = field(default_factory=list)
    # By the number of the hunk: its time where it was the first question about its file.
    first_edits: dict[int, float] = field(default_factory=dict)
    peak_mb: float = 0.0

    @property
    def times(self) -> list[float]:
        return [sample.ms for sample in self.hunks]


def run(quick: bool, *checkouts: Path, count: int) -> list[Row]:
    found = []
    for checkout in checkouts:
        with commits.copy_of(checkout, os.environ) as scratch:
            for row in rows(scratch, commits.latest(checkout, os.environ, 2 if quick else count)):
                found.append(replace(row, name=f"{checkout.name}: {row.name}"))
                click.echo(f"{found[-1].name}: {row.measured}; {row.baseline}", err=True)
    return found


def rows(scratch: Scratch, names: Sequence[str]) -> Iterator[Row]:
    history = [commits.Commit(scratch, name) for name in names]
    ours, by_go, by_peer = (each(scratch, history) for each in (of_relay, of_go, of_peer))
    name = f"{len(ours.hunks)} hunks of {len(names)} commits / write + build + vet"
    yield _faster(name, ours.times, by_go.times, at_p50=10, at_p95=4)
    yield _faster("the same / `gopls mcp`", ours.times, by_peer.times, at_p50=3, at_p95=1)
    mine, theirs = ([s.ms for s in each.hunks if s.reloads] for each in (ours, by_go))
    if mine:
        name = f"the {len(mine)} that change imports or add a file / write + build + vet"
        yield _faster(name, mine, theirs, at_p50=2)
    if first := list(ours.first_edits.values()):
        name = f"{len(first)} first edits of a file, after a read and a pause / write + build + vet"
        yield _faster(name, first, [by_go.times[number] for number in ours.first_edits], at_p50=10)
        theirs = list(by_peer.first_edits.values())
        yield _faster("the same / `gopls mcp`", first, theirs, at_p50=3, at_p95=1)
    share = sum(ms <= _DEADLINE_MS for ms in ours.times) / len(ours.hunks)
    yield Row(
        "answered within the hook's deadline", f"{share:.0%}", target="95%", met=share >= 0.95
    )
    own, other = ours.peak_mb, by_peer.peak_mb
    name = "gopls's peak / that of `gopls mcp`"
    yield Row(name, f"{own:.0f} MB", f"{other:.0f} MB", f"{own / other:.2f}x")


def of_relay(scratch: Scratch, history: Sequence[commits.Commit]) -> Pass:
    """As a host has it: the hook hears of the read, and the MCP server is asked."""
    with shell_in(scratch.root) as shell:
        shell = replace(shell, env=_online(shell.env))
        with Mcp([*RELAY, "serve"], scratch.root, shell.env) as server:
            contestant = Contestant(
                judge=lambda file, text: server.tool("tcg_validate", file=file, content=text),
                catch_up=lambda: server.tool("tcg_validate", file=".", confirm=False),
                read=shell.read,
            )
            found = _replay(scratch, history, contestant)
        resident = json.loads(shell.relay("status"))["running"][0]
        return replace(found, peak_mb=resident_mb(resident["gopls_pid"], "VmHWM"))


def of_go(scratch: Scratch, history: Sequence[commits.Commit]) -> Pass:
    root, tags = scratch.root, dict[str, frozenset[str]]()
    for commit in history:
        for file in {hunk.file for hunk in commit.hunks}:
            text = commit.text(file, commit.hunks)
            target = _headers(scratch, file, [text or ""])[0].target
            tags[file] = target.tags if target else frozenset()

    def write_build_vet(file: str, text: str) -> None:
        scratch.write({file: text})
        args = [f"-tags={','.join(tags[file])}", "."]
        go(root / folder_of(file), "build", "-o", os.devnull, *args, succeeds=None)
        go(root / folder_of(file), "vet", *args, succeeds=None)

    return _replay(scratch, history, Contestant(write_build_vet))


def of_peer(scratch: Scratch, history: Sequence[commits.Commit]) -> Pass:
    """It has a cache of its own, or it would find the relay's results there. It hears of a read as
    its instructions ask, through `go_file_context`."""
    env = _online(environment(GOPLSCACHE=str(toolchain.find("gopls").with_name("peer-cache"))))
    with Mcp([env["GO_AI_NATIVE_GOPLS"], "mcp"], scratch.root, env) as peer:

        def write_and_ask(file: str, text: str) -> None:
            scratch.write({file: text})
            peer.tool("go_diagnostics", files=[str(scratch.root / file)])

        contestant = Contestant(
            judge=write_and_ask,
            catch_up=lambda: peer.tool("go_diagnostics"),
            read=lambda file: peer.tool("go_file_context", file=str(scratch.root / file)),
        )
        found = _replay(scratch, history, contestant)
        return replace(found, peak_mb=resident_mb(peer.child.process.pid, "VmHWM"))


def _online(env: Mapping[str, str]) -> dict[str, str]:
    return waits.patient({**env, "GOPROXY": os.environ.get("GOPROXY", "")})


def _replay(scratch: Scratch, history: Sequence[commits.Commit], contestant: Contestant) -> Pass:
    """A commit's first hunk is timed apart, if its file is new to the contestant. Then that sees
    the commit's files as the parent has them, and each hunk is timed."""
    found, asked = Pass(), set[str]()

    def time_edit(file: str, text: str) -> tuple[float, str]:
        text += f"// {secrets.token_hex(6)}\n"  # which keeps the caches of earlier runs out of it
        return timed(partial(contestant.judge, file, text)), text

    for commit in history:
        commit.check_out_parent()
        commit.write_other_files()
        hunks = commit.hunks[:MOST_HUNKS]
        for file in {hunk.file for hunk in hunks[:1]} - asked:
            old, new = commit.old[file], commit.text(file, hunks[:1])
            if old and new and contestant.catch_up and contestant.read:
                contestant.catch_up()
                contestant.read(file)
                time.sleep(_THINKING)
                found.first_edits[len(found.hunks)] = time_edit(file, new)[0]
                scratch.write({file: old})
        for file in sorted({hunk.file for hunk in hunks}):
            asked.add(file)
            if (old := commit.old[file]) is not None:
                contestant.judge(file, old)
        for number, hunk in enumerate(hunks):
            old, new = (commit.text(hunk.file, hunks[:end]) for end in (number, number + 1))
            if new is not None:
                was, now = _headers(scratch, hunk.file, [old or "", new])
                took, new = time_edit(hunk.file, new)
                found.hunks.append(Sample(took, old is None or was.imports != now.imports))
            scratch.write({hunk.file: new})
    return found


def _headers(scratch: Scratch, file: str, texts: Sequence[str]) -> list[Header]:
    with Reader(scratch.root, scratch.env) as reader:
        return [reader.source(file, text).header for text in texts]


def _faster(
    name: str, ours: Sequence[float], base: Sequence[float], *, at_p50: float, at_p95: float = 0
) -> Row:
    usual, slow = (at(base) / at(ours) for at in (p50, p95))
    target = f"{at_p50:g}x / {at_p95:g}x" if at_p95 else f"{at_p50:g}x at p50"
    is_met = usual >= at_p50 and slow >= at_p95
    return Row(
        name, spread(ours), spread(base), f"{usual:.1f}x / {slow:.1f}x faster", target, is_met
    )
