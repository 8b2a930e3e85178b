"""`replay serve`: how soon it answers, and how its time grows with the transcript."""

import compileall
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import replay
from tools import toolchain
from tools.benchmarks import workspaces
from tools.benchmarks.clients import Bare, environment
from tools.benchmarks.edits import Subject
from tools.benchmarks.replay_playback import REPLAY, SAMPLES, Playback
from tools.benchmarks.report import Row, at_most, timed

# Ten times the messages may take ten times as long, with a tenth to spare for noise.
LINEAR = 11


def run(quick: bool) -> list[Row]:
    return [_start(10 if quick else 100), _growth(500 if quick else 10_000, 1 if quick else 3)]


def _start(rounds: int) -> Row:
    compileall.compile_dir(replay.__path__[0], quiet=1)  # as installing a wheel does
    playback = Playback(SAMPLES / "tour.jsonl")
    serve, bare = [REPLAY, "serve", str(playback.transcript)], [sys.executable, "-c", "print()"]
    samples = [
        (_first_byte(serve, playback.calls[0][1]), _first_byte(bare, b"")) for _ in range(rounds)
    ]
    name = "`replay serve`, start to its `initialize` answer / bare Python, start to first output"
    return at_most(name, [ours for ours, _ in samples], [base for _, base in samples], 3)


def _first_byte(command: Sequence[str], request: bytes) -> float:
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        pipes: Any = child
        pipes.stdin.write(request)
        output = pipes.stdout.read(1 << 16)
        elapsed = time.perf_counter() - start
    if not output or (request and b'"capabilities"' not in output):
        raise RuntimeError(f"{command} answered {output!r}")
    return elapsed * 1000


def _growth(messages: int, rounds: int) -> Row:
    with workspaces.copy_of("tests/fixtures/shop") as root:
        short, long = (Playback(_record(root, count)) for count in (messages, 10 * messages))
        samples = [(timed(long.run), timed(short.run)) for _ in range(rounds)]
    name = f"replay of {10 * messages:,} / of {messages:,} messages, recorded from gopls"
    return at_most(name, [ours for ours, _ in samples], [base for _, base in samples], LINEAR)


def _record(root: Path, messages: int) -> Path:
    """A session of hovers, half of them the same one, with an edit after each hundred."""
    transcript, subject = root.with_name(f"{messages}.jsonl"), Subject.read(root, "cart/cart.go")
    gopls = [str(toolchain.find("gopls"))]
    shim = replay.write_shim(root.with_name("gopls"), transcript, root=root, record=gopls)
    with Bare(root, environment(GO_AI_NATIVE_GOPLS=str(shim.path))) as client:
        for number in range(messages // 2):
            if number % 100 == 0:
                text = subject.body_edit()
            column = 5 + number % 2 * (number % 7)
            client.ask("textDocument/hover", subject.file, text, subject.line - 1, column)
        client.request("shutdown", None)
        client.child.process.communicate()
    return transcript
