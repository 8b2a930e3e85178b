"""A project's own commits, hunk by hunk: the relay beside go and beside `gopls mcp`.

Each contestant has the machine to itself for a pass over the commits. If they took turns, `gopls
mcp` would work on a written file while go is timed, and go on working while the relay is.
"""

import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import psutil

from relay.bench import commits
from relay.bench.scratch import Scratch
from relay.go.paths import folder_of
from relay.go.reader import Reader
from relay.go.source import Header
from tools import toolchain
from tools.benchmarks import waits
from tools.benchmarks.clients import Mcp, Relay, environment, go
from tools.benchmarks.report import Row, p50, p95, spread, timed

# Of each commit; a generated file or a sweeping rename would otherwise be the whole sample.
MOST_HUNKS = 8

Judge = Callable[[str, str], object]


class Sample(NamedTuple):
    ms: float
    own_ms: float
    # Whether the hunk adds a file or changes imports, for which gopls runs `go list`.
    reloads: bool


def rows(scratch: Scratch, names: Sequence[str]) -> Iterator[Row]:
    env = waits.patient(environment(GOPROXY=os.environ.get("GOPROXY", "")))
    history = [commits.Commit(scratch, name) for name in names]
    ours, by_go, by_peer = (each(scratch, history, env) for each in (_relay, _go, _peer))
    yield _faster(
        f"{len(ours)} hunks of {len(names)} commits / write + build + vet", ours, by_go, 10
    )
    yield _faster("the same / `gopls mcp`", ours, by_peer, 3)
    for reloads, kind in ((False, "keep the imports"), (True, "change imports or add a file")):
        part, base = ([s for s in each if s.reloads == reloads] for each in (ours, by_go))
        if part:
            yield _faster(f"the {len(part)} that {kind} / write + build + vet", part, base, None)
    share = sum(s.own_ms for s in ours) / sum(s.ms for s in ours)
    yield Row("the relay's own CPU time, as a share of the wait for all hunks", f"{share:.0%}")


def _relay(
    scratch: Scratch, history: Sequence[commits.Commit], env: Mapping[str, str]
) -> list[Sample]:
    with Relay(scratch.root, env) as relay:
        process = psutil.Process(relay.child.process.pid)
        return _replay(
            scratch,
            history,
            lambda file, text: relay.call("validate", file=file, content=text),
            lambda: sum(process.cpu_times()[:2]) * 1000,
        )


def _go(
    scratch: Scratch, history: Sequence[commits.Commit], env: Mapping[str, str]
) -> list[Sample]:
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

    return _replay(scratch, history, write_build_vet)


def _peer(
    scratch: Scratch, history: Sequence[commits.Commit], env: Mapping[str, str]
) -> list[Sample]:
    """It has a cache of its own, or it would find the relay's results there."""
    env = {**env, "GOPLSCACHE": str(toolchain.find("gopls").with_name("peer-cache"))}
    with Mcp([env["GO_AI_NATIVE_GOPLS"], "mcp"], scratch.root, env) as peer:

        def write_and_ask(file: str, text: str) -> None:
            scratch.write({file: text})
            peer.tool("go_diagnostics", files=[str(scratch.root / file)])

        return _replay(scratch, history, write_and_ask)


def _replay(
    scratch: Scratch,
    history: Sequence[commits.Commit],
    judge: Judge,
    own_ms: Callable[[], float] = lambda: 0.0,
) -> list[Sample]:
    """The judge has seen the files of a commit, as the parent has them, before it is timed."""
    samples = []
    for commit in history:
        commit.check_out_parent()
        commit.write_other_files()
        hunks = commit.hunks[:MOST_HUNKS]
        for file in sorted({hunk.file for hunk in hunks}):
            if (old := commit.old[file]) is not None:
                judge(file, old)
        for number, hunk in enumerate(hunks):
            old, new = (commit.text(hunk.file, hunks[:end]) for end in (number, number + 1))
            if new is not None:
                was, now = _headers(scratch, hunk.file, [old or "", new])
                reloads = old is None or was.imports != now.imports
                # A comment that is new each time keeps the caches of earlier runs out of it.
                new, before = f"{new}// {secrets.token_hex(6)}\n", own_ms()
                took = timed(partial(judge, hunk.file, new))
                samples.append(Sample(took, own_ms() - before, reloads))
            scratch.write({hunk.file: new})
    return samples


def _headers(scratch: Scratch, file: str, texts: Sequence[str]) -> list[Header]:
    with Reader(scratch.root, scratch.env) as reader:
        return [reader.source(file, text).header for text in texts]


def _faster(name: str, ours: Sequence[Sample], base: Sequence[Sample], least: float | None) -> Row:
    mine, theirs = ([sample.ms for sample in each] for each in (ours, base))
    ratios = [at(theirs) / at(mine) for at in (p50, p95)]
    goal = ("", None) if least is None else (f"{least:g}x at both", min(ratios) >= least)
    return Row(
        name, spread(mine), spread(theirs), "{:.1f}x / {:.1f}x faster".format(*ratios), *goal
    )
