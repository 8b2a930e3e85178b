"""JSON-RPC with a child process: requests out, replies matched by id, and its death noticed."""

import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from relay.budget import Budget
from relay.children import Child
from relay.errors import RelayError
from relay.gopls.outbox import Outbox
from replay.framing import FrameDecoder, FramingError, encode_frame

_STDERR_KEPT = 2000
_METHOD_NOT_FOUND = -32601


class RefusedError(Exception):
    """gopls answered a request with an error."""


class UnknownMethodError(Exception):
    """The server sent a message that the client does not handle."""


@dataclass
class Call:
    """Something awaited from gopls: the reply to a request or, with no id, a named condition."""

    what: str
    id: int | None = None
    # Runs on the reading thread, so it sees the session exactly as it was at the reply.
    convert: Callable[[Any], Any] = lambda result: result
    reply: Mapping[str, Any] | None = None
    woken: threading.Event = field(default_factory=threading.Event)

    def finish(self, reply: Mapping[str, Any]) -> None:
        self.reply = reply if "error" in reply else {"result": self.convert(reply.get("result"))}
        self.woken.set()


class Connection:
    """`handle(method, params)` gets the server's own requests and notifications."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        handle: Callable[[str, Any], Any],
    ) -> None:
        self._child = Child(argv, cwd=cwd, env=env)
        self._handle = handle
        self._last_id = 0
        self._calls: dict[int, Call] = {}
        self._awaited: Call | None = None
        self._stderr = b""
        self.broken: str | None = None
        process = self._child.process
        self.pid = process.pid
        assert process.stdin
        self._outbox = Outbox(process.stdin)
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

    def wait(self, call: Call, budget: Budget) -> Any:
        """The call's result. When the budget ends, all open requests are cancelled for good."""
        budget.meanwhile()
        self._awaited = call
        if self.broken is None:
            budget.wait(call.woken)
        if call.reply is None:
            if self.broken is not None:
                raise self._crash()
            for abandoned in list(self._calls):
                if self._calls.pop(abandoned, None):
                    self.notify("$/cancelRequest", {"id": abandoned})
            raise budget.failure(f"gopls ({call.what})")
        if "error" in call.reply:
            error = call.reply["error"]
            raise RefusedError(error.get("message", error) if isinstance(error, dict) else error)
        return call.reply["result"]

    def close(self, grace: float = 0.0) -> int:
        """End the child, after `grace` seconds at most, and return its exit status."""
        self._outbox.close()
        status = self._child.stop(grace)
        for thread in self._threads:
            thread.join(1.0)
        if not any(thread.is_alive() for thread in self._threads):
            self._child.close()
        return status

    def _crash(self) -> RelayError:
        cause = self.broken
        status = self.close(grace=0.0 if cause else 1.0)
        tail = self._stderr.decode(errors="replace").strip()
        return RelayError(
            "oracle-crashed",
            f"gopls {cause or f'ended with status {status}'}; ask again, and run `relay doctor` if "
            f"it goes on. {f'Its last output: {tail}' if tail else 'It wrote nothing to stderr.'}",
        )

    def _send(self, message: dict[str, Any]) -> None:
        self._outbox.send(encode_frame(orjson.dumps({"jsonrpc": "2.0", **message})))

    def _keep_stderr(self, pipe: Any) -> None:
        while data := pipe.read1():
            self._stderr = (self._stderr + data)[-_STDERR_KEPT:]

    def _read(self, pipe: Any) -> None:
        decoder = FrameDecoder()
        cause = ""
        # One buffer for good: a large block that is cut to size for each read fragments the heap.
        buffer = memoryview(bytearray(1 << 16))
        try:
            while size := pipe.readinto1(buffer):
                for body in decoder.feed(bytes(buffer[:size])):
                    self._receive(orjson.loads(body))
            decoder.close()
        except (FramingError, ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"broke the protocol ({error})"
        finally:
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
                answer = {"error": {"code": _METHOD_NOT_FOUND, "message": message["method"]}}
            self._send({"id": message["id"], **answer})
