"""What it costs a launch to find its recording among many."""

import tempfile
from functools import partial
from pathlib import Path

import replay
from replay._format.transcript import launch_path
from tools.benchmarks.replay_playback import SAMPLES, Playback
from tools.benchmarks.report import Row, p50, race, spread

TRANSCRIPTS = 1000
MOST_ADDED_MS = 50


def run(quick: bool) -> list[Row]:
    """The rivals are copies that differ only from `didOpen` on, and the right one is the last."""
    sample = SAMPLES / "hover_and_edit.jsonl"
    playback, recorded = Playback(sample), sample.read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        first = Path(scratch, "t.jsonl")
        for number in range(1, TRANSCRIPTS):
            launch_path(first, number).write_bytes(recorded.replace(b"is said", b"is %d" % number))
        launch_path(first, TRANSCRIPTS).write_bytes(recorded)
        shims = {
            name: replay.write_shim(Path(scratch, name), transcript)
            for name, transcript in (("many", first), ("one", sample))
        }
        sessions = {name: partial(playback.run, shim.path) for name, shim in shims.items()}
        times = race(sessions, 5 if quick else 100)
    many, one = p50(times["many"]), p50(times["one"])
    return [
        Row(
            f"a whole session among {TRANSCRIPTS:,} transcripts / with its own alone",
            spread(times["many"]),
            spread(times["one"]),
            f"{many / one:.2f}x, {many - one:+.0f} ms",
            f"at most +{MOST_ADDED_MS} ms",
            many - one <= MOST_ADDED_MS,
        )
    ]
