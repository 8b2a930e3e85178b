"""A JSON-RPC client of a child process: replies matched by id, and the child's death noticed."""

import contextlib
import io
import os
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import IO, Any, Protocol

import orjson

from replay.framing import FrameDecoder, FramingError, encode_frame

__all__ = ["Call", "Child", "Client", "RefusedError", "UnknownMethodError"]

METHOD_NOT_FOUND = -32601

_STDERR_KEPT = 2000
# The line that says why a program died, which a dump of all its threads then buries.
_CAUSES = (b"panic:", b"fatal error:")


class RefusedError(Exception):
    """The server answered a request with an error."""


class UnknownMethodError(Exception):
    """The server sent a message that the client does not handle."""


class Child(Protocol):
    """A started program with pipes on its three streams."""

    process: subprocess.Popen[bytes]

    def stop(self, grace: float = ...) -> int:
        """Wait `grace` seconds for the program and all that it started, then kill them."""

    def close(self) -> None:
        """Release the pipes."""


@dataclass
class Call:
    """Something awaited from the server: the reply to a request or, with no id, a condition."""

    what: str
    id: int | None = None
    # Runs on the reading thread, so it sees the session exactly as it was at the reply.
    convert: Callable[[Any], Any] = lambda result: result
    reply: Mapping[str, Any] | None = None
    woken: threading.Event = field(default_factory=threading.Event)

    def finish(self, reply: Mapping[str, Any]) -> None:
        self.reply = reply if "error" in reply else {"result": self.convert(reply.get("result"))}
        self.woken.set()

    def result(self) -> Any:
        """The result of a finished call; `RefusedError` if it is an error."""
        assert self.reply is not None
        if "error" in self.reply:
            error = self.reply["error"]
            raise RefusedError(error.get("message", error) if isinstance(error, dict) else error)
        return self.reply["result"]


def _handle_nothing(method: str, params: Any) -> Any:
    raise UnknownMethodError


class Client:
    """Threads move the bytes, so a child that hangs never blocks the caller.

    `handle(method, params)` gets the server's own requests and notifications. `broken` is None
    while the server's output is open; then it is how it broke the protocol, or "" if it just ended.
    """

    def __init__(self, child: Child, handle: Callable[[str, Any], Any] = _handle_nothing) -> None:
        self.child = child
        self.broken: str | None = None
        self._handle = handle
        self._decoder = FrameDecoder()
        self._last_id = 0
        self._calls: dict[int, Call] = {}
        self._awaited: Call | None = None
        self._stderr = b""
        self._causes: deque[bytes] = deque(maxlen=3)
        process = child.process
        assert process.stdin
        self._outbox = _Outbox(process.stdin)
        self._threads = [
            threading.Thread(target=self._read, args=(process.stdout,), daemon=True),
            threading.Thread(target=self._keep_stderr, args=(process.stderr,), daemon=True),
            threading.Thread(target=self._outbox.drain, daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def notify(self, method: str, params: Any = None) -> None:
        self._send({"method": method} | ({} if params is None else {"params": params}))

    def request(self, method: str, params: Any = None, **options: Any) -> Call:
        self._last_id += 1
        call = self._calls[self._last_id] = Call(method, self._last_id, **options)
        self._send(
            {"id": call.id, "method": method} | ({} if params is None else {"params": params})
        )
        return call

    def finished(self, call: Call, wait: Callable[[threading.Event], object]) -> bool:
        """Whether the call has its reply after `wait`, which also ends if the server does."""
        self._awaited = call
        if self.broken is None:
            wait(call.woken)
        return call.reply is not None

    def cancel_all(self) -> None:
        """Give up on the open requests. A reply that still comes is dropped."""
        for abandoned in list(self._calls):
            if self._calls.pop(abandoned, None):
                self.notify("$/cancelRequest", {"id": abandoned})

    def close(self, grace: float = 0.0) -> int:
        """End the child, after `grace` seconds at most, and return its exit status."""
        self._outbox.close()
        status = self.child.stop(grace)
        for thread in self._threads:
            thread.join(1.0)
        if not any(thread.is_alive() for thread in self._threads):
            self.child.close()
        return status

    def last_words(self) -> str:
        """The end of the child's stderr, after the cause of its death if that is further back."""
        buried = [line + b"...\n" for line in self._causes if line not in self._stderr]
        return b"".join([*buried, self._stderr]).decode(errors="replace").strip()

    def _send(self, message: dict[str, Any]) -> None:
        self._outbox.send(encode_frame(orjson.dumps({"jsonrpc": "2.0", **message})))

    def _keep_stderr(self, pipe: IO[bytes] | None) -> None:
        while pipe and (line := pipe.readline(_STDERR_KEPT // 4)):
            if line.startswith(_CAUSES):
                self._causes.append(line)
            self._stderr = (self._stderr + line)[-_STDERR_KEPT:]

    def _read(self, pipe: io.BufferedReader) -> None:
        cause = ""
        # One buffer for good: a large block that is cut to size for each read fragments the heap.
        buffer = memoryview(bytearray(1 << 16))
        try:
            while size := pipe.readinto1(buffer):
                self._take(bytes(buffer[:size]))
            self._decoder.close()
        except (FramingError, ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"broke the protocol ({error})"
        finally:
            self._end(cause)

    def _take(self, data: bytes) -> None:
        for body in self._decoder.feed(data):
            self._receive(orjson.loads(body))

    def _end(self, cause: str) -> None:
        self.broken = cause
        if self._awaited:
            self._awaited.woken.set()

    def _receive(self, message: dict[str, Any]) -> None:
        if "method" not in message:
            if call := self._calls.pop(message["id"], None):
                call.finish(message)
        elif "id" not in message:
            with contextlib.suppress(UnknownMethodError):
                self._handle(message["method"], message.get("params"))
        else:
            try:
                answer = {"result": self._handle(message["method"], message.get("params"))}
            except UnknownMethodError:
                answer = {"error": {"code": METHOD_NOT_FOUND, "message": message["method"]}}
            self._send({"id": message["id"], **answer})


class _Outbox:
    """A child that stops reading must not block its caller.

    What fits into the pipe is written at once. The rest waits for `drain`, on its own thread.
    """

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # Frames not yet written. Where pipes always block, it never falls to zero.
        self._backlog = 1 if sys.platform == "win32" else 0
        self._set_blocking(False)

    def send(self, frame: bytes) -> None:
        with self._lock:
            if not self._backlog:
                with contextlib.suppress(OSError):  # full, or the child is gone
                    frame = frame[os.write(self._pipe.fileno(), frame) :]
            if frame:
                self._backlog += 1
                self._queue.put(frame)

    def close(self) -> None:
        """End the child's input, after what was sent."""
        with self._lock:
            self._backlog += 1
            self._queue.put(None)

    def drain(self) -> None:
        with contextlib.suppress(OSError), self._pipe:
            while (frame := self._queue.get()) is not None:
                self._set_blocking(True)
                self._pipe.write(frame)
                self._pipe.flush()
                self._set_blocking(False)
                with self._lock:
                    self._backlog -= 1

    def _set_blocking(self, blocking: bool) -> None:
        if sys.platform != "win32":
            os.set_blocking(self._pipe.fileno(), blocking)
