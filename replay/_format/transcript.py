"""The transcript format, as docs/transcript-format.md describes it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import count, takewhile
from typing import TYPE_CHECKING

from replay._format.errors import ReplayError, TranscriptError
from replay._format.messages import (
    MAX_DEPTH,
    Json,
    Message,
    StrPath,
    decode_object,
    dig,
    encode,
    method_of,
)

if TYPE_CHECKING:
    from pathlib import Path

FORMAT_VERSION = 2
MAX_FILE_BYTES = 1024**3
MAX_STREAM_BYTES = 256 * 1024**2
_START_BYTES = 1024**2

CLIENT = "client"
SERVER = "server"

_BODIES = (
    ("message", dict),
    ("raw", str),
    ("exit", int),
    ("end", str),
    ("stderr", str),
    ("files", dict),
)
_HEADER_LISTS = ("command", "variables", "ignore", "redact", "drop", "exclude", "masked")


class Entry:
    """One line after the header: something that the client or the server did.

    `kind` is "message", "raw" (bytes that were no message), "stderr", "exit" (the server's status),
    "end" (the client closed the stream, sent a signal or killed the server) or "files" (hashes of
    those that the client has reported as changed), and `body` is that key's value.
    """

    __slots__ = ("body", "kind", "line", "ms", "sender", "stderr")

    def __init__(
        self, sender: str, kind: str, body: Json, ms: float = 0, line: int = 0, stderr: str = ""
    ) -> None:
        self.sender = sender
        self.kind = kind
        self.body = body
        self.ms = ms
        self.line = line
        self.stderr = stderr

    @property
    def method(self) -> str | None:
        """The method, if this is a request or a notification."""
        return method_of(self.body) if self.kind == "message" else None

    def encode(self) -> bytes:
        fields = {"ms": self.ms, "from": self.sender, self.kind: self.body}
        if self.stderr:
            fields["stderr"] = self.stderr
        return encode(fields) + b"\n"

    def __repr__(self) -> str:
        return f"<Entry {self.encode().decode().strip()}>"


class Transcript:
    """A parsed transcript. `name` is what messages call it: usually its path."""

    def __init__(self, name: str, header: Message, entries: list[Entry]) -> None:
        self.name = name
        self.header = header
        self.entries = entries
        self.shared: dict[str, str] = {}  # the files beside it that held parts of it, by part

    @property
    def killed(self) -> bool:
        """Whether its client ended the session by killing the server."""
        return any((e.kind, e.body) == ("end", "kill") for e in self.entries[-1:])

    @property
    def cut_off(self) -> bool:
        """Whether the recording stopped before the session did."""
        ended = any(e.kind == "exit" or e.method == "exit" for e in reversed(self.entries))
        return not (ended or self.killed)


def new_header(**fields: Json) -> Message:
    """A header with those of `fields` that say something."""
    return {"replay": FORMAT_VERSION, "root": "${ROOT}", **{k: v for k, v in fields.items() if v}}


def encode_transcript(header: Message, entries: Iterable[Entry]) -> bytes:
    return encode(header) + b"\n" + b"".join(entry.encode() for entry in entries)


def parse_transcript(data: bytes, name: str) -> Transcript:
    """Parse a transcript. Only the last line may be damaged, and only by being cut short."""
    lines = as_utf8(data).split(b"\n")
    header: Message | None = None
    entries = []
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        try:
            fields = decode_object(line, MAX_DEPTH + 1)
        except ValueError as error:
            if header is None:
                raise _not_a_transcript(name, number) from None
            if number == len(lines):
                break
            raise _damaged(name, number, str(error)) from None
        if header is None:
            header = _header(fields, name, number)
        else:
            entries.append(_entry(fields, name, number))
    if header is None:
        raise TranscriptError(f"{name}:1: the file is empty; record it with `replay record`")
    return Transcript(name, header, entries)


def shared_parts(transcript: Transcript) -> dict[str, tuple[Message, str]]:
    """Where a transcript has the long values that many have alike: an object and a key, by part."""
    places = {"disk": (transcript.header, "disk")}
    asked = None
    for entry in transcript.entries:
        if entry.sender == CLIENT and entry.method == "initialize":
            asked = entry.body
            places[CLIENT] = (asked.get("params"), "capabilities")
        elif asked and (entry.sender, entry.kind, entry.method) == (SERVER, "message", None):
            if entry.body.get("id") == asked.get("id"):
                places[SERVER] = (entry.body.get("result"), "capabilities")
            break
    return {
        part: (holder, key)
        for part, (holder, key) in places.items()
        if isinstance(holder, dict) and key in holder
    }


def with_shared_parts(transcript: Transcript) -> Transcript:
    """Read in the parts that its header says are in files beside it."""
    transcript.shared = transcript.header.pop("shared", {})
    places = shared_parts(transcript) if transcript.shared else {}
    for part in places.keys() & transcript.shared:
        path = os.path.join(os.path.dirname(transcript.name), transcript.shared[part])
        holder, key = places[part]
        try:
            holder[key] = decode_object(as_utf8(read_input(path, transcript=False)))
        except (TranscriptError, ValueError) as error:
            raise TranscriptError(
                f"{transcript.name}:1: a part of it is in {transcript.shared[part]}, which is "
                f"missing or damaged ({error}). Keep the two files side by side"
            ) from None
    if "disk" in transcript.header and not _holds_strings(dig(transcript.header, "disk", "files")):
        raise _damaged(transcript.name, 1, '"disk" must hold "files", an object of strings')
    return transcript


def _holds_strings(value: Json) -> bool:
    return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())


def as_utf8(data: bytes) -> bytes:
    """Undo what editors and PowerShell add when they save: a BOM, or UTF-16.

    Only a BOM counts. `json.detect_encoding` also guesses from NULs, and so takes icons for text.
    """
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", "ignore").encode()
    return data.removeprefix(b"\xef\xbb\xbf")


def _header(fields: Message, name: str, line: int) -> Message:
    if "replay" not in fields:
        raise _not_a_transcript(name, line)
    if type(fields["replay"]) is not int or not 1 <= fields["replay"] <= FORMAT_VERSION:
        raise TranscriptError(
            f"{name}:{line}: transcript format {fields['replay']!r} is unknown; this replay reads "
            f"formats 1 to {FORMAT_VERSION}. Upgrade replay, or record the transcript again"
        )
    for key in _HEADER_LISTS:
        value = fields.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise _damaged(name, line, f'"{key}" must be a list of strings')
    shared = fields.get("shared", {})
    if not _holds_strings(shared) or any(os.path.basename(x) != x for x in shared.values()):
        raise _damaged(name, line, '"shared" must name files in the same folder')
    if not isinstance(fields.get("test", ""), str):
        raise _damaged(name, line, '"test" must be a string')
    return fields


def _entry(fields: Message, name: str, line: int) -> Entry:
    sender, ms, stderr = fields.get("from"), fields.get("ms", 0), fields.get("stderr", "")
    if sender != CLIENT and sender != SERVER:
        raise _damaged(name, line, '"from" must be "client" or "server"')
    if type(ms) not in (int, float) or not 0 <= ms < 1e15 or type(stderr) is not str:
        raise _damaged(name, line, '"ms" must be a number from 0 and "stderr" a string')
    if "files" in fields and not _holds_strings(fields["files"]):
        raise _damaged(name, line, '"files" must be an object of strings')
    for kind, expected in _BODIES:
        if type(fields.get(kind)) is expected:
            return Entry(sender, kind, fields[kind], ms, line, "" if kind == "stderr" else stderr)
    raise _damaged(name, line, 'it has no "message" object, "raw", "stderr", "exit" or "end"')


def _not_a_transcript(name: str, line: int) -> TranscriptError:
    return TranscriptError(
        f'{name}:{line}: not a transcript: it must start with a header like {{"replay":1}}. '
        "To convert an editor's or a server's log, use `replay import`"
    )


def _damaged(name: str, line: int, reason: str) -> TranscriptError:
    return TranscriptError(
        f"{name}:{line}: damaged line: {reason}. Restore the file or record it again"
    )


def unreadable(path: StrPath, error: OSError) -> TranscriptError:
    return TranscriptError(f"{path}: cannot read it: {error.strerror}; check the path")


def read_input(path: StrPath, *, transcript: bool = True) -> bytes:
    """The bytes of a transcript or a log. What is plainly neither is refused from its start."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            limit = MAX_FILE_BYTES if size and transcript else MAX_STREAM_BYTES
            pieces = [file.read(_START_BYTES)] if size <= limit else []
            if transcript and pieces and len(pieces[0]) == _START_BYTES:
                parse_transcript(pieces[0], os.fspath(path))
            while 0 < len(pieces) <= limit // _START_BYTES and (piece := file.read(_START_BYTES)):
                pieces.append(piece)
        if pieces and sum(map(len, pieces)) <= limit:
            return b"".join(pieces)
    except OSError as error:
        raise unreadable(path, error) from None
    most = "1 GiB" if limit == MAX_FILE_BYTES else "256 MiB"
    raise TranscriptError(f"{path}: over the {most} limit; give a shorter session")


def read_transcript(path: StrPath) -> Transcript:
    """Read a transcript; raise TranscriptError, with file and line, if it is not one."""
    return with_shared_parts(parse_transcript(read_input(path), os.fspath(path)))


def read_if_sound(path: StrPath) -> Transcript | None:
    """None for a file that is missing or damaged, as one that is recorded again may be."""
    try:
        return read_transcript(path) if os.path.isfile(path) else None
    except TranscriptError:
        return None


def launch_path(transcript: Path, launch: int) -> Path:
    """The file of a server's nth launch: T.jsonl, T.2.jsonl, T.3.jsonl..."""
    return transcript if launch == 1 else transcript.with_stem(f"{transcript.stem}.{launch}")


def transcripts_in(path: Path) -> list[Path]:
    """A transcript, or all of those under a folder."""
    files = sorted(path.rglob("*.jsonl"), key=in_launch_order) if path.is_dir() else [path]
    if not files:
        raise ReplayError(f"{path} holds no .jsonl files; check the path")
    return files


def in_launch_order(path: Path) -> tuple[Path, int]:
    """What `launch_path` was given."""
    stem, _, number = path.stem.rpartition(".")
    return (path.with_stem(stem), int(number)) if stem and number.isdecimal() else (path, 1)


def launch_files(transcript: Path) -> list[Path]:
    """A transcript and those of its later launches, as far as they exist."""
    return list(takewhile(os.path.exists, (launch_path(transcript, n) for n in count(1))))
