"""The client of the extractor process."""

import contextlib
import os
import queue
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

import orjson

from go_extract._errors import ExtractorError
from replay.framing import FrameDecoder, FramingError, encode_frame

PROTOCOL = 1

_BATCH_CHARACTERS = 1 << 20
_GRACE_SECONDS = 5.0
_RETRY = "it restarts on the next call; if this recurs, check GO_AI_NATIVE_EXTRACT or unset it"

Json = dict[str, Any]


class Child(Protocol):
    """A started program with pipes on its three streams."""

    process: subprocess.Popen[bytes]

    def stop(self, grace: float = ...) -> int:
        """Wait `grace` seconds for the program and all that it started, then kill them."""

    def close(self) -> None:
        """Release the pipes."""


class Extractor:
    """Answers questions about Go text, for one thread at a time.

    `spawn` starts the program: on first use, and again after any failure. Each method raises
    `ExtractorError` if it gets no answer within `timeout` seconds a request.
    """

    def __init__(self, spawn: Callable[[], Child], timeout: float = 30.0) -> None:
        self._spawn = spawn
        self._timeout = timeout
        self._link: _Link | None = None

    def extract(
        self, files: Mapping[str, str], invariant_markers: Sequence[str] | None = None
    ) -> list[Json]:
        """The facts and markers of each file (path -> text), in order."""
        options = {} if invariant_markers is None else {"invariant_markers": invariant_markers}
        return self._each("extract", files, options, ("facts", "markers"))

    def outline(self, files: Mapping[str, str]) -> list[Json]:
        """The declarations of each file, in order."""
        return self._each("outline", files, {}, ("declarations",))

    def locate(self, file: str, text: str, line: int, character: int) -> Json:
        """What the names refer to at a line (from 1) and a character (in scalars, from 0)."""
        params = {"file": file, "text": text, "line": line, "character": character}
        place: Json = self._call("locate", params, lambda r: _has_lists(r, ("variables",)))
        return place

    def close(self) -> None:
        if self._link is not None:
            self._link.close(_GRACE_SECONDS)
            self._link = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _each(
        self, method: str, files: Mapping[str, str], options: Json, lists: Sequence[str]
    ) -> list[Json]:
        results: list[Json] = []
        for batch in _batches(files):

            def complete(result: Any, count: int = len(batch)) -> bool:
                whole = isinstance(result, list) and len(result) == count
                return whole and all(_has_lists(entry, lists) for entry in result)

            results += self._call(method, {"files": batch, **options}, complete)
        return results

    def _call(self, method: str, params: Json, is_valid: Callable[[Any], bool]) -> Any:
        if self._link is not None and self._link.has_ended():
            self.close()
        try:
            if self._link is None:
                self._link = _Link(self._spawn(), self._timeout)
                self._link.call("initialize", {}, _speaks_our_protocol)
            return self._link.call(method, params, is_valid)
        except OSError as error:
            raise ExtractorError(f"the extractor did not start: {error}; {_RETRY}") from error
        except BaseException:
            # After an interrupt too: the reply that is still due would answer the next request.
            if self._link is not None:
                self._link.close(0)
                self._link = None
            raise


class _Link:
    """One run of the program. Threads do its I/O, so a hung one never blocks the caller."""

    def __init__(self, child: Child, timeout: float) -> None:
        self._child = child
        self._timeout = timeout
        self._last_id = 0
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()
        self._stderr = b""
        self._threads = [
            threading.Thread(target=work, name="go_extract", daemon=True)
            for work in (self._exchange, self._keep_stderr)
        ]
        for thread in self._threads:
            thread.start()

    def has_ended(self) -> bool:
        return self._child.process.poll() is not None

    def call(self, method: str, params: Json, is_valid: Callable[[Any], bool]) -> Any:
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        self._requests.put(encode_frame(orjson.dumps(request)))
        try:
            reply = self._replies.get(timeout=self._timeout)
        except queue.Empty:
            raise ExtractorError(
                f"the extractor did not answer within {self._timeout:g} s; {_RETRY}"
            ) from None
        if isinstance(reply, FramingError):
            raise ExtractorError(f"the extractor broke the framing: {reply}; {_RETRY}")
        if isinstance(reply, Exception):
            status = self.close(1.0)
            said = self._stderr.decode(errors="replace").strip() or "no message"
            raise ExtractorError(f"the extractor ended with status {status} ({said}); {_RETRY}")
        with contextlib.suppress(orjson.JSONDecodeError, KeyError, TypeError):
            message = orjson.loads(reply)
            if message["id"] == self._last_id and is_valid(message["result"]):
                return message["result"]
        excerpt = reply[:300].decode(errors="replace")
        raise ExtractorError(f"the extractor answered {method} with {excerpt}; {_RETRY}")

    def close(self, grace: float) -> int:
        self._requests.put(None)
        status = self._child.stop(grace)
        for thread in self._threads:
            thread.join(_GRACE_SECONDS)
        self._child.close()
        return status

    def _exchange(self) -> None:
        stdin, stdout = self._child.process.stdin, self._child.process.stdout
        assert stdin is not None and stdout is not None
        decoder = FrameDecoder()
        try:
            while (request := self._requests.get()) is not None:
                stdin.write(request)
                stdin.flush()
                frames: list[bytes] = []
                while not frames:
                    if not (data := os.read(stdout.fileno(), 1 << 16)):
                        raise EOFError
                    frames = decoder.feed(data)
                self._replies.put(frames[0])
            stdin.close()
        except (OSError, EOFError, FramingError) as error:
            self._replies.put(error)

    def _keep_stderr(self) -> None:
        stderr = self._child.process.stderr
        assert stderr is not None
        while data := os.read(stderr.fileno(), 1 << 16):
            self._stderr = (self._stderr + data)[:400]


def _batches(files: Mapping[str, str]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    size = 0
    for file, text in files.items():
        if batch and size + len(text) > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append({"file": file, "text": text})
        size += len(text)
    if batch:
        yield batch


def _has_lists(result: Any, names: Sequence[str]) -> bool:
    return isinstance(result, dict) and all(isinstance(result.get(n), list) for n in names)


def _speaks_our_protocol(result: Any) -> bool:
    return isinstance(result, dict) and result.get("protocol") == PROTOCOL
