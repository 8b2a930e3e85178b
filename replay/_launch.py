"""What a shim runs: one launch of the recorder or the replay server, as its folder says."""

# pathlib is slow to import, and this module is on the way to the first answer.
# ruff: noqa: PTH110, PTH118, PTH123
from __future__ import annotations

import os
import sys

from ._errors import ReplayError
from ._jsonrpc import decode_object, encode
from ._rules import Rules
from ._stdio import leave, say
from ._transcript import launch_path

SETTINGS = "settings.json"
LAUNCH_PREFIX = "launch-"


def main() -> None:
    folder, *arguments = sys.argv[1:]
    launch, log = _claim_launch(folder)

    def report(text: str) -> None:
        os.write(log, encode({"problem": text}) + b"\n")

    try:
        with open(os.path.join(folder, SETTINGS), "rb") as file:
            settings = decode_object(file.read())
        root, rules = settings["root"], Rules(**settings["rules"])
        transcript = launch_path(settings["transcript"], launch)
        if settings["record"]:
            from ._record import record

            status = record([*settings["record"], *arguments], transcript, root=root, rules=rules)
        else:
            from ._serve import serve

            status = serve(
                transcript if os.path.exists(transcript) else settings["transcript"],
                root=root,
                rules=rules,
                faults=[*settings["faults"].get("0", ()), *settings["faults"].get(str(launch), ())],
                strict=settings["strict"],
                on_problem=report,
            )
    except ReplayError as error:
        report(str(error))
        say(str(error))
        status = 2
    except Exception as error:
        report(f"replay itself failed: {error!r}")
        raise
    leave(status)


def _claim_launch(folder: str) -> tuple[int, int]:
    """Take the next launch number by creating its log, which only one process can do."""
    launch = 1
    while True:
        try:
            path = os.path.join(folder, f"{LAUNCH_PREFIX}{launch}")
            return launch, os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            launch += 1
