"""Many replays of one session on a saturated machine: does the server's output ever differ?"""

import contextlib
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from tools.benchmarks.replay_playback import SAMPLES, Playback
from tools.benchmarks.report import Row

# It ends with its input, so that it cannot outlive the benchmark.
_BURN = """
import os, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0))).start()
while True: pass
"""


def run(quick: bool) -> list[Row]:
    replays, cores = 20 if quick else 1000, os.cpu_count() or 1
    playback = Playback(SAMPLES / "break_and_fix.jsonl")
    quiet = playback.run()
    with _busy(2 * cores), ThreadPoolExecutor(cores) as pool:
        same = Counter(pool.map(lambda _: playback.run(), range(replays)))[quiet]
    name = (
        f"replays whose output is byte for byte the idle one's, beside {2 * cores} busy processes"
    )
    return [Row(name, f"{same:,} of {replays:,}", target="all", met=same == replays)]


@contextlib.contextmanager
def _busy(count: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(
                subprocess.Popen([sys.executable, "-c", _BURN], stdin=subprocess.PIPE)
            )
        yield
