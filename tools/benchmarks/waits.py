"""What the hook and the resident relay cost a real project: waits, and memory."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import psutil

from relay.base.children import Child
from tools.benchmarks.clients import RELAY, Mcp, resident_mb
from tools.benchmarks.edits import Subject
from tools.benchmarks.report import Row, at_most, race, timed
from tools.benchmarks.shell import Shell, shell_in

BUSY_PROCESSES = 8
_DEADLINE_MS = 1000
# A project that takes less has no target for its memory.
_LARGE_PEAK_MB = 2000


def patient(env: Mapping[str, str]) -> dict[str, str]:
    return {**env, **{f"GO_AI_NATIVE_{name}_TIMEOUT": "900" for name in ("READY", "OP", "CONFIRM")}}


def rows(root: Path, subject: Subject, quick: bool) -> Iterator[Row]:
    with shell_in(root) as shell:
        shell = replace(shell, env=patient(shell.env))
        yield _idle(shell, 3 if quick else 30)
        for busy in (0, BUSY_PROCESSES):
            yield _held(shell, subject, busy, 2 if quick else 6)
        yield from _cold(shell, subject)


def _idle(shell: Shell, rounds: int) -> Row:
    shell.event("SessionStart")
    shell.relay("validate", "--no-confirm")
    bare = [sys.executable, "-c", ""]
    times = race(
        {
            "hook": lambda: shell.event("PostToolUse"),
            "bare": lambda: subprocess.run(bare, input=b"", capture_output=True, env=shell.env),
        },
        rounds,
    )
    name = "the hook after a command that changed nothing / a bare Python start"
    return at_most(name, times["hook"], times["bare"], 1.5)


def _held(shell: Shell, subject: Subject, busy: int, edits: int) -> Row:
    """The first edit finds no resident relay, and gopls has an empty cache."""
    shell.relay("stop")
    with contextlib.ExitStack() as stack:
        cache = stack.enter_context(tempfile.TemporaryDirectory())
        cold = replace(shell, env={**shell.env, "GOPLSCACHE": cache})
        stack.callback((shell.root / subject.file).write_text, subject.text, "utf-8")
        stack.callback(shell.relay, "stop")
        for _ in range(busy):
            stack.enter_context(Child([sys.executable, "-c", "while True: pass"]))
        times = []
        for _ in range(edits):
            (shell.root / subject.file).write_text(subject.body_edit(), "utf-8")
            times.append(timed(lambda: cold.event("PostToolUse")))
    ratio = max(times) / _DEADLINE_MS
    name = f"the longest wait from a cold start, beside {busy} busy processes / the deadline"
    figures = f"{max(times):.0f} ms", f"{_DEADLINE_MS} ms", f"{ratio:.2f}x"
    return Row(name, *figures, "at most 1.2x", ratio <= 1.2)


def _cold(shell: Shell, subject: Subject) -> Iterator[Row]:
    """The baseline is gopls with Go's usual collector, as the relay leaves it once GOGC is set."""
    peaks, times, counts = [], [], []
    for variables in ({}, {"GOGC": "100"}):
        with tempfile.TemporaryDirectory() as cache:
            cold = replace(shell, env={**shell.env, "GOPLSCACHE": cache, **variables})
            times.append(timed(lambda: cold.hook(subject.file, subject.body_edit())))  # noqa: B023
            folder = (shell.root / subject.file).parent
            replace(cold, root=folder).relay("scope", Path(subject.file).name)
            with Mcp([*RELAY, "serve"], shell.root, cold.env) as server:
                server.tool("tcg_validate", file=subject.file, content=subject.body_edit())
                residents = json.loads(cold.relay("status", "--all"))["running"]
                own = psutil.Process(server.child.process.pid).children()
                counts.append(len(residents) + sum(child.name() == "gopls" for child in own))
            peaks.append(resident_mb(residents[0]["gopls_pid"], "VmHWM"))
            shell.relay("stop", "--all")
    name = "gopls processes for the hook, MCP and a command in a subfolder"
    yield Row(name, str(counts[0]), target="one", met=counts[0] == 1)
    memory, time = peaks[0] / peaks[1], times[0] / times[1]
    ours, base = (f"{mb:.0f} MB, {ms / 1000:.1f} s" for mb, ms in zip(peaks, times, strict=True))
    goal = ("at most 0.5x, 1.3x", memory <= 0.5 and time <= 1.3)
    yield Row(
        "gopls's peak and the first answer, with an empty cache / with `GOGC=100`",
        ours,
        base,
        f"{memory:.2f}x, {time:.2f}x",
        *(goal if peaks[1] >= _LARGE_PEAK_MB else ("", None)),
    )
