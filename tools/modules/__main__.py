"""Hold a warm relay's verdicts against go, on seeded edits of generated modules.

Exits 1 on a false clean: a `pass` for what go refuses. Modules take the seeds SEED, SEED + 1 and so
on, with 60 edits each, so `--seed 7 --edits 60` plays module 7 of any run alone.

A reproduction holds the module `before` and `after` the edit, what go and the relay said, and
every write and query that this relay had seen.
"""

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path

from tools.modules.client import DEFAULT_RELAY
from tools.modules.runner import Run
from tools.modules.tally import Count


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.modules", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first module's seed")
    parser.add_argument("--edits", type=int, default=600, help="how many edits in all")
    parser.add_argument(
        "--relay", type=shlex.split, default=DEFAULT_RELAY, help="its command, without `serve`"
    )
    parser.add_argument("--jobs", type=int, default=1, help="how many modules at a time")
    parser.add_argument("--keep", type=Path, help="a folder for reproductions of disagreements")
    options = parser.parse_args()

    run = Run(relay=options.relay, keep=options.keep)
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda *_: run.stop.set())
    try:
        run.play(options.seed, options.edits, options.jobs)
    finally:
        print(run.tally.table())
        times = os.times()
        seconds = times.user + times.system + times.children_user + times.children_system
        print(f"CPU, with go, the relay and gopls: {seconds:.0f} s")
    if run.tally.total[Count.FALSE_CLEAN]:
        return 1
    if run.stop.is_set() or run.tally.total[Count.ERROR]:
        return 2  # the run does not show what it was asked to
    return 0


if __name__ == "__main__":
    sys.exit(main())
