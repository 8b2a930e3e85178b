"""A `go` that records what the real one answers, or plays that back in the same order.

Run as `go_tape.py record|replay TAPE ROOT ARGS...`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path


def main(mode, tape, root, *args):
    if args[0] == "env":  # the machine's version is no part of a scenario
        return 0
    tape, scratch = Path(tape), os.environ["TMPDIR"]
    places = {"${TMP}": scratch, "${ROOT}": root}

    def portable(text):
        text = text.replace(os.path.relpath(scratch), scratch)
        for name, path in places.items():
            text = text.replace(path, name)
        return text.replace(os.sep, "/").replace(f"-o {os.devnull}", "-o /dev/null")

    runs = json.loads(tape.read_text("utf-8"))
    command = portable(" ".join(args))
    if mode == "record":
        done = subprocess.run(["go", *args], capture_output=True, encoding="utf-8")
        run = {"go": command, "status": done.returncode}
        run |= {"stdout": portable(done.stdout), "stderr": portable(done.stderr)}
        runs.append(run)
    else:
        run = runs.pop(0)
        assert run["go"] == command, f"recorded: go {run['go']}"
    tape.write_text(json.dumps(runs, indent=1) + "\n", "utf-8")
    for stream in ("stdout", "stderr"):
        text = run[stream]
        for name, path in places.items():
            text = text.replace(name, Path(path).as_posix())  # which JSON needs no escapes for
        getattr(sys, stream).buffer.write(text.encode())
    return run["status"]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
