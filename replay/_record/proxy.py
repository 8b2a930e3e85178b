"""`replay record`: a proxy that passes every byte on unchanged and writes a transcript."""

import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from replay._format.errors import ReplayError
from replay._format.files import absolute, replace_file
from replay._format.messages import StrPath
from replay._format.rules import Rules
from replay._format.streams import read_some, say, warn_at_a_terminal, write_all
from replay._format.transcript import CLIENT, SERVER, Entry, encode_transcript
from replay._record.scribe import Scribe, Splitter
from replay._record.server import start_server

_STDERR_TAIL_BYTES = 4096
# How long output may follow the server's exit. Only a grandchild that holds the pipes uses it up.
_DRAIN_SECONDS = 2


def record(
    command: Sequence[str],
    output: StrPath,
    *,
    root: str | None,
    rules: Rules,
    profile: str | None = None,
) -> int:
    """Run a server on this process's standard streams and record it. Return its exit status."""
    scribe = Scribe(
        command=[Path(command[0]).name, *command[1:]],
        root=root and absolute(root),
        fallback_root=str(Path.cwd()),
        rules=rules,
        profile=profile,
    )
    server = start_server(command)
    try:
        journal = _Journal(Path(output), scribe)
    except ReplayError:
        server.kill()
        server.wait()
        raise
    warn_at_a_terminal()
    return _Proxy(server, journal).run()


class _Journal:
    """The transcript file. `note` fixes the order of events, cheaply; `write` does the work."""

    def __init__(self, path: Path, scribe: Scribe) -> None:
        self._path = path
        self._scribe = scribe
        self._started = time.perf_counter()
        self._noted: deque[tuple[str, bytes | Entry, float]] = deque()
        self._splitters = {CLIENT: Splitter(), SERVER: Splitter()}
        self._lock = threading.Lock()
        self._said_exit = False
        self._revision = self._written = 0
        self._file: IO[bytes] | None = None
        self._rewrite(scribe.entries)

    def note(self, sender: str, event: bytes | Entry) -> None:
        self._noted.append((sender, event, time.perf_counter()))

    def write(self) -> None:
        with self._lock:
            try:
                while self._noted and self._file:
                    self._write_one(self._file, *self._noted.popleft())
            except (OSError, ReplayError) as error:
                say(f"recording stops here, the session goes on: {error}")
                self._file = None
            if not self._file:
                self._noted.clear()

    def _write_one(self, file: IO[bytes], sender: str, event: bytes | Entry, when: float) -> None:
        splitter = self._splitters[sender]
        found = splitter.feed(event) if isinstance(event, bytes) else splitter.close()
        entries = [Entry(sender, kind, body) for kind, body in found]
        # After `exit`, whether the client closes the pipe before the server is gone is chance.
        if isinstance(event, Entry) and not (sender == CLIENT and self._said_exit):
            entries.append(event)
        for entry in entries:
            entry.ms = round((when - self._started) * 1000, 1)
            self._said_exit |= entry.method == "exit"
            self._scribe.add(entry)
        if isinstance(event, Entry) and event.kind == "exit":
            self._rewrite(self._scribe.settled_entries()).close()
            self._file = None
        elif self._revision != self._scribe.revision:
            self._rewrite(self._scribe.entries)
        else:
            file.write(b"".join(entry.encode() for entry in self._scribe.entries[self._written :]))
            file.flush()
            self._written = len(self._scribe.entries)

    def _rewrite(self, entries: list[Entry]) -> IO[bytes]:
        if self._file:
            self._file.close()
        replace_file(self._path, encode_transcript(self._scribe.header(), entries))
        self._revision, self._written = self._scribe.revision, len(entries)
        self._file = self._path.open("ab")
        return self._file


class _Proxy:
    """Each chunk is noted before it is passed on, so that no effect is filed before its cause."""

    def __init__(self, server: subprocess.Popen[bytes], journal: _Journal) -> None:
        self._server = server
        self._journal = journal
        self._stderr_tail = b""

    def run(self) -> int:
        server = self._server
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._pass_signal)
        pumps = [
            threading.Thread(target=pump, args=[stream], daemon=True)
            for pump, stream in (
                (self._pump_input, server.stdin),
                (self._pump_output, server.stdout),
                (self._pump_stderr, server.stderr),
            )
        ]
        for pump in pumps:
            pump.start()
        status = server.wait()
        for pump in pumps[1:]:
            pump.join(_DRAIN_SECONDS)
        stderr = self._stderr_tail.decode(errors="replace") if status > 0 else ""
        self._journal.note(SERVER, Entry(SERVER, "exit", status, stderr=stderr))
        self._journal.write()
        return status

    def _pass_signal(self, number: int, _frame: object) -> None:
        self._journal.note(CLIENT, Entry(CLIENT, "end", "signal"))
        self._server.send_signal(number)

    def _pump_input(self, server_input: IO[bytes]) -> None:
        while data := read_some(0):
            self._journal.note(CLIENT, data)
            write_all(server_input.fileno(), data)
            self._journal.write()  # while the server works
        self._journal.note(CLIENT, Entry(CLIENT, "end", "eof"))
        server_input.close()
        self._journal.write()

    def _pump_output(self, server_output: IO[bytes]) -> None:
        while data := read_some(server_output.fileno()):
            self._journal.note(SERVER, data)
            self._journal.write()  # first: a client that has its answer may kill us
            write_all(1, data)

    def _pump_stderr(self, server_stderr: IO[bytes]) -> None:
        while data := read_some(server_stderr.fileno()):
            self._stderr_tail = (self._stderr_tail + data)[-_STDERR_TAIL_BYTES:]
            write_all(2, data)
