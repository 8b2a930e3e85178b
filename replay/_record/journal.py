"""The transcript file, while it is recorded."""

import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import IO

from replay._format.disk import MOST_FILES
from replay._format.errors import ReplayError
from replay._format.files import replace_file
from replay._format.messages import Message, dig
from replay._format.revise import revised_entries
from replay._format.streams import say
from replay._format.transcript import (
    CLIENT,
    MAX_FILE_BYTES,
    SERVER,
    Entry,
    encode_transcript,
    read_if_sound,
)
from replay._record.scribe import Scribe, Splitter

_MAX_RAW_BYTES = 16 * 1024**2


def draft_of(path: Path) -> Path:
    """Where a session is written while `path` holds an older one."""
    return path.with_name(f"{path.name}.partial")


class Journal:
    """`note` fixes the order of events, cheaply; `write` does the work.

    An older recording gives way only to a good one: the client has asked the server to shut down,
    or the server has spoken and then ended by itself with status 0.

    `tell` is given "remark" or "problem", and something that the user should know.
    """

    def __init__(self, path: Path, scribe: Scribe, tell: Callable[[str, str], None]) -> None:
        self._tell = tell
        self._told: set[str] = set()
        self._target = path
        old = read_if_sound(path)
        self._old = old.entries if old else []
        # As by a merge conflict, or of a newer format: it may be the only copy all the same.
        is_damaged = old is None and path.is_file() and path.stat().st_size > 0
        self._path = draft_of(path) if self._old or is_damaged else path
        self._scribe = scribe
        self._started = time.perf_counter()
        self._noted: deque[tuple[str, bytes | Entry, float]] = deque()
        self._splitters = {CLIENT: Splitter(), SERVER: Splitter()}
        self._lock = threading.Lock()
        self._said_exit = self._spoke = self._signalled = False
        self._revision = self._written = self._raw_bytes = 0
        self._file: IO[bytes] | None = None
        self._rewrite(scribe.entries)

    @property
    def knows_client(self) -> bool:
        return self._scribe.knows_client

    def note(self, sender: str, event: bytes | Entry) -> None:
        self._noted.append((sender, event, time.perf_counter()))

    def write(self) -> None:
        with self._lock:
            try:
                while self._noted and self._file:
                    self._write_one(self._file, *self._noted.popleft())
            except (OSError, ReplayError) as error:
                self._tell("problem", f"recording stops here, the session goes on: {error}")
                self._file = None
            if not self._file:
                self._noted.clear()

    def _write_one(self, file: IO[bytes], sender: str, event: bytes | Entry, when: float) -> None:
        good = False
        for entry in self._entries_of(sender, event):
            entry.ms = round((when - self._started) * 1000, 1)
            good |= self._ends_well(entry)
            self._raw_bytes += len(entry.body) if entry.kind == "raw" else 0
            self._scribe.add(entry)
        if self._raw_bytes > _MAX_RAW_BYTES or file.tell() > MAX_FILE_BYTES:
            raise ReplayError("it is over 1 GiB long, or 16 MiB of it are no messages")
        promoted = good and self._path != self._target
        self._path = self._target if good else self._path
        if isinstance(event, Entry) and event.kind == "exit":
            self._rewrite(self._scribe.settled_entries()).close()
            self._file = None
            if self._path != self._target:
                say(f"the session broke off, so {self._target} is kept; this one is {self._path}")
        elif promoted or self._revision != self._scribe.revision:
            self._rewrite(self._scribe.entries)
        else:
            file.write(b"".join(entry.encode() for entry in self._scribe.entries[self._written :]))
            file.flush()
            self._written = len(self._scribe.entries)
        if promoted:
            draft_of(self._target).unlink(missing_ok=True)

    def _entries_of(self, sender: str, event: bytes | Entry) -> list[Entry]:
        if isinstance(event, Entry) and event.kind == "stderr":
            return [event]
        splitter = self._splitters[sender]
        found = splitter.feed(event) if isinstance(event, bytes) else splitter.close()
        entries = [Entry(sender, kind, body) for kind, body in found]
        # After `exit`, whether the client closes the pipe before the server is gone is chance.
        if isinstance(event, Entry) and not (sender == CLIENT and self._said_exit):
            entries.append(event)
        return entries

    def _ends_well(self, entry: Entry) -> bool:
        self._said_exit |= entry.method == "exit"
        self._signalled |= (entry.kind, entry.body) == ("end", "signal")
        self._spoke |= entry.sender == SERVER and entry.kind in ("message", "raw")
        by_itself = (entry.kind, entry.body) == ("exit", 0) and not self._signalled
        return self._spoke and (by_itself or entry.method in ("shutdown", "exit"))

    def _rewrite(self, entries: list[Entry]) -> IO[bytes]:
        if self._file:
            self._file.close()
        header, final = self._scribe.header(), self._path == self._target
        lines = revised_entries(self._old, entries) if final else entries
        replace_file(self._path, encode_transcript(header, lines))
        self._remark_on(header)
        self._revision, self._written = self._scribe.revision, len(entries)
        self._file = self._path.open("ab")
        return self._file

    def _remark_on(self, header: Message) -> None:
        masked = self._scribe.masked
        remarks = [f"masked a secret in {field}: it looks like {masked[field]}" for field in masked]
        if dig(header, "disk", "more"):
            remarks.append(
                f"the root has over {MOST_FILES} files, so an edit of the deepest ones will go "
                "unnoticed; --exclude leaves out folders that do not matter"
            )
        for remark in remarks:
            if remark not in self._told:
                self._told.add(remark)
                self._tell("remark", remark)
