"""An executable that stands in for a server."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.files import absolute, replace_file
from replay._format.messages import Message, StrPath
from replay._format.rules import Rules
from replay._format.transcript import encode_transcript, launch_files, new_header, read_transcript
from replay._play.faults import Fault, refuse_unreachable
from replay._play.launches import SETTINGS, logs, read_settings
from replay._record.server import command_words

_MARK = "Written by `replay shim`."
# Replay needs only the standard library, so a launch skips `site` and the environment.
_BOOT = "import sys; sys.path.append(sys.argv.pop(1)); from replay._launch import main; main()"


@dataclass(frozen=True)
class Shim:
    """An executable written by `write_shim`, and what its launches have reported."""

    path: Path

    def launches(self) -> int:
        """How many times it has been started."""
        return len(self._logs())

    def problems(self) -> list[str]:
        """The mismatches of all launches so far, in order."""
        lines = [line for log in self._logs() for line in log.read_bytes().split(b"\n")[:-1]]
        return [json.loads(line)["problem"] for line in lines] + self._never_launched()

    def _logs(self) -> list[Path]:
        return logs(_folder_of(self.path))

    def _never_launched(self) -> list[str]:
        settings = self._settings()
        if settings["record"] or not settings["strict"]:
            return []
        return [
            f"strict mode: {path} was never used: the server was launched {self.launches()} times"
            for path in launch_files(Path(settings["transcript"]))[self.launches() :]
            if read_transcript(path).entries
        ]

    def _settings(self) -> Message:
        try:
            return read_settings(_folder_of(self.path))
        except FileNotFoundError:
            raise ReplayError(f"{self.path} is not a shim; write one with `replay shim`") from None


def write_shim(
    path: StrPath,
    transcript: StrPath,
    *,
    root: StrPath | None = None,
    record: Sequence[StrPath] | None = None,
    faults: Sequence[str] | Mapping[int, Sequence[str]] = (),
    strict: bool = False,
    rules: Rules | None = None,
) -> Shim:
    """Write an executable at `path` that replays `transcript`, or records the command `record`.

    Launch 1 uses T.jsonl and launch n uses T.n.jsonl; a replay with no such file uses T.jsonl
    again. `faults` holds specs such as "crash@shutdown", or maps a launch number, 0 for every
    launch, to such specs. `root` defaults to the one in `initialize`, else the launch's working
    directory. `strict` also reports recorded messages that the client never sent.
    """
    path, transcript = Path(absolute(path)), Path(absolute(transcript))
    if sys.platform == "win32":
        path = path.with_suffix(".cmd")
    _refuse_to_overwrite(path)
    if record is not None and faults:
        raise ReplayError("faults are injected into a replay; record first, without them")
    settings = {
        "transcript": str(transcript),
        "root": root and absolute(root),
        "record": None if record is None else _real_server(record, path),
        "faults": _faults_by_launch(faults, transcript),
        "strict": strict,
        "rules": {key: value for key, value in vars(rules or Rules()).items() if key[0] != "_"},
    }
    if record is not None:
        for stale in launch_files(transcript)[1:]:
            stale.unlink()
        replace_file(transcript, encode_transcript(new_header(), []))
    folder = _folder_of(path)
    shutil.rmtree(folder, ignore_errors=True)
    replace_file(folder / SETTINGS, json.dumps(settings).encode())
    folder.chmod(0o700)  # variables may be secrets
    command = [sys.executable, "-I", "-S", "-c", _BOOT, str(Path(__file__).parents[2]), str(folder)]
    replace_file(path, os.fsencode(script_for(command, sys.platform)), executable=True)
    return Shim(path)


def _faults_by_launch(
    faults: Sequence[str] | Mapping[int, Sequence[str]], transcript: Path
) -> dict[int, list[str]]:
    given = faults if isinstance(faults, Mapping) else {0: faults or ()}
    specs = {n: [some] if isinstance(some, str) else list(some) for n, some in given.items()}
    if parsed := [Fault(spec) for some in specs.values() for spec in some]:
        later = launch_files(transcript)[1:]
        refuse_unreachable(parsed, [read_transcript(path) for path in (transcript, *later)])
    return specs


def script_for(command: Sequence[str], platform: str) -> str:
    """A script that runs `command` with the script's own arguments after it."""
    if platform == "win32":
        words = " ".join('"' + word.replace("%", "%%") + '"' for word in command)
        return f"@rem {_MARK}\r\n@{words} %*\r\n"
    return f'#!/bin/sh\n# {_MARK}\nexec {shlex.join(command)} "$@"\n'


def _folder_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.replay")


def _refuse_to_overwrite(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(100)
        if start and _MARK.encode() not in start:
            raise ReplayError(
                f"{path} exists and is not a shim; put the shim in a folder of its own"
            )


def _real_server(command: Sequence[StrPath], shim: Path) -> list[str]:
    """Find the server now, passing over the shim: later it may be first on PATH, by that name."""
    program, *arguments = command_words(command)
    for folder in os.get_exec_path() or [""]:
        found = shutil.which(program, path=folder or os.curdir)
        if found and os.path.realpath(found) != os.path.realpath(shim):
            return [absolute(found), *arguments]
    raise ReplayError(f"cannot record {program}: no such program; install it or give its full path")
