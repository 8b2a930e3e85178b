"""The relay's scenarios on real gopls and on its transcripts."""

import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import replay
from tools import toolchain
from tools.benchmarks.replay_playback import ROOT, Playback
from tools.benchmarks.report import Row, timed
from tools.benchmarks.workspaces import REPOSITORY

TARGET = 20
SCENARIOS = ("tests/oracle/test_validate.py", "tests/oracle/test_lookups.py")


def run(quick: bool) -> list[Row]:
    few = [*SCENARIOS, "-k", f"{toolchain.NEWEST_GOPLS} and pull and error"]
    selection = few if quick else [*SCENARIOS, "-k", toolchain.NEWEST_GOPLS]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _pytest("live", few, folder)  # so that gopls's disk cache is warm for all that is timed
        _pytest("record", selection, folder)
        live, replayed = (_pytest(backend, selection, folder) for backend in ("live", "replay"))
        transcripts = sorted(folder.glob("gopls-*/**/*.jsonl"))
        recorded = sum(_server_time(path) for path in transcripts)
        played = sum(_replay_duration(path, folder) for path in transcripts)
    return [
        _row(
            f"{len(live)} scenarios, whole tests, the relay's own work included",
            sum(replayed),
            sum(live),
        ),
        _row(f"their {len(transcripts)} sessions, the server's time alone", played, recorded),
    ]


def _row(name: str, replayed: float, live: float) -> Row:
    return Row(
        f"{name}: replayed / live",
        f"{replayed / 1000:.2f} s",
        f"{live / 1000:.2f} s",
        f"{live / replayed:.1f}x faster",
        f"at least {TARGET}x faster",
        live / replayed >= TARGET,
    )


def _pytest(backend: str, selection: list[str], folder: Path) -> list[float]:
    """Milliseconds of each test, with its fixtures and without pytest's own start."""
    report = folder / "report.xml"
    options = [f"--backend={backend}", f"--transcripts={folder}", f"--junitxml={report}"]
    if backend == "replay":  # the other back ends leave out tests that need no server
        ran = ElementTree.parse(report).iter("testcase")
        selection = [
            f"{c.attrib['classname'].replace('.', '/')}.py::{c.attrib['name']}" for c in ran
        ]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options, *selection]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"the scenarios fail on the {backend} back end:\n{done.stdout[-3000:]}")
    return [
        float(case.attrib["time"]) * 1000 for case in ElementTree.parse(report).iter("testcase")
    ]


def _server_time(transcript: Path) -> float:
    """How long the recorded client waited for gopls, less its own work and gopls's exit."""
    entries = sorted(replay.read_transcript(transcript).entries, key=lambda entry: entry.ms)
    return sum(
        entry.ms - before.ms
        for before, entry in pairwise(entries)
        if entry.sender == "server" and entry.kind == "message"
    )


def _replay_duration(transcript: Path, folder: Path) -> float:
    """From the start of the shim to its end."""
    playback = Playback(transcript)
    shim = replay.write_shim(folder / "gopls", transcript, root=ROOT)
    return timed(lambda: playback.run(shim.path))
