"""A shim's folder: its settings, and a log for each launch."""

import json
import os
from itertools import count, takewhile
from pathlib import Path

from replay._format.messages import Message

SETTINGS = "settings.json"


def read_settings(folder: Path) -> Message:
    return dict(json.loads((folder / SETTINGS).read_bytes()))


def logs(folder: Path) -> list[Path]:
    return list(takewhile(Path.exists, (folder / f"launch-{n}" for n in count(1))))


class Launch:
    """Takes the next launch number by creating its log, which only one process can do."""

    def __init__(self, folder: Path) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        self.number = 1
        while True:
            try:
                self._log = os.open(folder / f"launch-{self.number}", flags, 0o600)
                return
            except FileExistsError:
                self.number += 1

    def report(self, problem: str) -> None:
        os.write(self._log, json.dumps({"problem": problem}).encode() + b"\n")
