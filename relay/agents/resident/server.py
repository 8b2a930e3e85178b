"""The resident relay's process: it accepts clients until it is idle, stale or told to stop."""

import contextlib
import functools
import math
import os
import select
import signal
import socket
import sys
import threading
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from relay.agents.resident import identity, launch, place, pressure, wire
from relay.agents.resident.connection import ClientRequest, Command
from relay.agents.resident.session import SharedSession

# How often it looks whether its root and its socket are still there.
_LOOK_SECONDS = 5.0
_CLOSING_SECONDS = 3.0


def main(command: Command, root: str, path: str, inode: str) -> NoReturn:
    """Serve on the listening socket that is this process's stdin.

    `command` runs a command line.
    """
    server = _Server(command, Path(root), Path(path), int(inode))
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: server.end())
    server.run()
    sys.stderr.flush()
    os._exit(0)  # hangs up on every client; children end with their wardens


class _Server:
    def __init__(self, command: Command, root: Path, path: Path, inode: int) -> None:
        self._root, self._path, self._inode = root, path, inode
        self._listener = socket.socket(fileno=os.dup(0))
        self._command = command
        self._code = identity.LoadedCode()
        self._session = SharedSession(root, functools.partial(pressure.make_room, root))
        self._started = self._last_used = time.monotonic()
        self._last_weighed = -math.inf
        self._connections: set[ClientRequest] = set()
        self._wake_up, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self._ending = False

    def end(self) -> None:
        self._ending = True
        self._wake()

    def run(self) -> None:
        while not self._ending and self._is_needed():
            wait = min(_LOOK_SECONDS, max(0.0, self._idle_left()))
            ready = select.select([self._listener, self._wake_up], [], [], wait)[0]
            if self._wake_up in ready:
                self._wake_up.recv(4096)
            if self._listener in ready:
                with contextlib.suppress(ConnectionError):
                    link = self._listener.accept()[0]
                    threading.Thread(target=self._serve, args=[link], daemon=True).start()
        self._withdraw()
        self._listener.close()
        if not self._connections:
            closing = threading.Thread(target=self._session.close, daemon=True)
            closing.start()
            closing.join(_CLOSING_SECONDS)

    def _wake(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._waker.send(b".")

    def _idle_left(self) -> float:
        idle = 0.0 if self._connections else time.monotonic() - self._last_used
        return self._session.idle_seconds - idle

    def _is_needed(self) -> bool:
        return self._idle_left() > 0 and self._root.is_dir() and self._owns_socket()

    def _owns_socket(self) -> bool:
        try:
            return self._path.stat().st_ino == self._inode
        except OSError:
            return False

    def _withdraw(self) -> None:
        """Take the socket away, unless a successor's is already in its place."""
        if not self._owns_socket():  # the lock would bring a deleted folder back
            return
        with contextlib.suppress(OSError), launch.lock(self._path):
            if self._owns_socket():
                self._path.unlink()
                log = Path(place.log_path(str(self._path)))
                if not log.stat().st_size:
                    log.unlink()

    def _serve(self, link: socket.socket) -> None:
        with link, contextlib.suppress(OSError):
            request = wire.receive(link)
            kind = request.get("kind") if isinstance(request, dict) else None
            if kind in ("status", "stop"):
                wire.send(link, (wire.ANSWER, self._status()))
                if kind == "stop":
                    link.detach()  # it closes with the process, which tells the client so
                    self.end()
            elif kind is None or "installation" not in request:
                return  # no client of any version
            elif self._code.is_what_runs(request["installation"]):
                self._receive(ClientRequest(link, request, self._session))
            else:
                self._withdraw()
                self.end()

    def _receive(self, connection: ClientRequest) -> None:
        self._connections.add(connection)
        try:
            connection.run(self._command)
        finally:
            self._last_used = time.monotonic()
            self._connections.remove(connection)
            self._wake()
        if self._last_used - self._last_weighed > _LOOK_SECONDS:
            self._last_weighed = self._last_used
            args = (self._root, connection.env)
            threading.Thread(target=pressure.relieve, args=args, daemon=True).start()

    def _status(self) -> dict[str, Any]:
        session = self._session
        return {
            "root": str(self._root),
            "pid": os.getpid(),
            "version": version("gopls-relay"),
            "gopls": session.gopls and str(session.gopls),
            "gopls_pid": session.gopls_pid,
            "queries": session.queries,
            "cancelled": session.cancelled,
            "clients": len(self._connections),
            "up_seconds": round(time.monotonic() - self._started),
            "idle_seconds_left": round(self._idle_left()),
            "quiet_seconds": round(time.monotonic() - self._last_used, 3),
            "memory_mb": pressure.megabytes(os.getpid()),
            "has_gopls": session.is_admitted,
            "gopls_mb": pressure.megabytes(session.gopls_pid),
            "expected_mb": session.expected_mb,
            "socket": str(self._path),
            "log": place.log_path(str(self._path)),
        }
