"""A shim's folder: its settings, and a log for each launch."""

import json
import os
from itertools import count, takewhile
from pathlib import Path

from replay._format.messages import Message
from replay._format.streams import say

SETTINGS = "settings.json"
#: Ends the name of a test whose fixture launched the server, which later tests may share.
IN_SETUP = " (setup)"


def read_settings(folder: Path) -> Message:
    return dict(json.loads((folder / SETTINGS).read_bytes()))


def logs(folder: Path) -> list[Path]:
    return list(takewhile(Path.exists, (folder / f"launch-{n}" for n in count(1))))


def logged(log: Path, *kinds: str) -> list[str]:
    lines = map(json.loads, log.read_bytes().split(b"\n")[:-1])
    return [line[kind] for line in lines for kind in kinds if kind in line]


def saved_session(log: Path) -> Path:
    """Where a launch leaves its session after a mismatch."""
    return log.with_suffix(".jsonl")


def recordings(settings: Message) -> list[tuple[str, int]]:
    """The files that a shim replays, each with the number of the launch that recorded it."""
    if settings.get("shared"):
        return [(card[0], card[1]) for card in settings["cards"]]
    # As `launch_files`, but on text: a thousand must take milliseconds.
    path = Path(settings["transcript"])
    stem, suffix = str(path.with_suffix("")), path.suffix
    names = (f"{stem}.{number}{suffix}" if number > 1 else str(path) for number in count(1))
    found = takewhile(lambda name: os.access(name, os.F_OK), names)
    return [(name, number) for number, name in enumerate(found, 1)]


class Launch:
    """Takes the next launch number by creating its log, which only one process can do."""

    def __init__(self, folder: Path) -> None:
        self.test = ""
        self.quiet = False  # `replay run` says each problem once, at its end
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        # Where many launches have been, counting the logs saves trying each name.
        self.number = max(sum(name[7:].isdecimal() for name in os.listdir(folder)), 1)  # noqa: PTH208
        while True:
            self.path = folder / f"launch-{self.number}"
            try:
                self._log = os.open(self.path, flags, 0o600)
                return
            except FileExistsError:
                self.number += 1

    def learn_test(self) -> None:
        """The suite's own name for the running test, else pytest's."""
        name = os.environ.get("REPLAY_TEST") or os.environ.get("PYTEST_CURRENT_TEST", "")
        self.test = name.removesuffix(" (call)").removesuffix(" (teardown)")
        self.log("test", self.test)

    def place_in_test(self) -> int:
        """How many launches the same test has made before."""
        earlier = logs(self.path.parent)[: self.number - 1]
        return sum(logged(log, "test") == [self.test] for log in earlier)

    def log(self, kind: str, text: str) -> None:
        """`kind` is "problem", "consequence", "doubt" or "remark"; of a transcript, "used" or
        "drew on"; "test"; or "awaited" or "owed", of which only the last one holds.
        """
        os.write(self._log, json.dumps({kind: text}).encode() + b"\n")

    def tell(self, kind: str, text: str) -> None:
        """Log something that the user should read too."""
        self.log(kind, text)
        if not self.quiet:
            say(text)
