"""The client of the extractor process."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from go_extract._errors import ExtractorError
from replay.jsonrpc import Child, Client, RefusedError

PROTOCOL = 2

_BATCH_CHARACTERS = 1 << 20
_GRACE_SECONDS = 5.0
_LONGEST_BACKOFF = 30.0
_RETRY = "it is started again; if this recurs, check GO_AI_NATIVE_EXTRACT or unset it"

Json = dict[str, Any]
# Each file's name, with its text.
Files = Iterable[tuple[str, str]]


class _CrashError(ExtractorError):
    """The program ended, or broke the framing."""


class Extractor:
    """Answers questions about Go text. Threads take turns.

    `spawn` starts the program: on first use, and again after any failure. A request that meets a
    crash is sent once more. Each method raises `ExtractorError` if it gets no answer within
    `timeout` seconds a request. From the third such failure in a row on, the program is not started
    again for a while, which doubles from 1 s to 30 s.
    """

    def __init__(self, spawn: Callable[[], Child], timeout: float = 30.0) -> None:
        self._spawn = spawn
        self._timeout = timeout
        self._link: Client | None = None
        self._lock = threading.Lock()
        self._failures, self._last_failure, self._next_start = 0, "", 0.0

    def read(self, files: Files, target: Json) -> list[Json]:
        """The header, declarations and mentions of each file, and whether the target builds it."""
        return self._each("read", files, {"target": target}, ())

    def match(self, constraints: Sequence[str], target: Json) -> list[bool]:
        """Whether the target satisfies each //go:build expression."""
        params = {"constraints": constraints, "target": target}
        matches: list[bool] = self._call("match", params, lambda result: isinstance(result, list))
        return matches

    def symbols(self, files: Files) -> list[Json]:
        """The declarations and members of each file as they are spelled, with their docs."""
        return self._each("symbols", files, {}, ("symbols",))

    def prose(self, files: Files) -> list[Json]:
        """The spans of the comments and of the literals in each file."""
        return self._each("prose", files, {}, ("comments", "literals"))

    def extract(
        self, files: Mapping[str, str], invariant_markers: Sequence[str] | None = None
    ) -> list[Json]:
        """The facts and markers of each file (path -> text), in order."""
        options = {} if invariant_markers is None else {"invariant_markers": invariant_markers}
        return self._each("extract", files.items(), options, ("facts", "markers"))

    def outline(self, files: Mapping[str, str]) -> list[Json]:
        """The declarations of each file, in order."""
        return self._each("outline", files.items(), {}, ("declarations",))

    def survey(self, files: Mapping[str, str]) -> list[Json]:
        """The functions of each file, and its suppressions, skips and stubs, in order."""
        return self._each("survey", files.items(), {}, ("functions", "waivers"))

    def usage(self, files: Files) -> list[Json]:
        """What each declaration of each file refers to, its body included."""
        return self._each("usage", files, {}, ("declarations",))

    def locate(self, file: str, text: str, line: int, character: int) -> Json:
        """What the names refer to at a line (from 1) and a character (in scalars, from 0)."""
        params = {"file": file, "text": text, "line": line, "character": character}
        place: Json = self._call("locate", params, lambda r: _has_lists(r, ("variables",)))
        return place

    def close(self) -> None:
        if self._link is not None:
            self._link.close(_GRACE_SECONDS)
            self._link = None

    def _each(self, method: str, files: Files, options: Json, lists: Sequence[str]) -> list[Json]:
        results: list[Json] = []
        for batch in _batches(files):

            def complete(result: Any, count: int = len(batch)) -> bool:
                whole = isinstance(result, list) and len(result) == count
                return whole and all(_has_lists(entry, lists) for entry in result)

            results += self._call(method, {"files": batch, **options}, complete)
        return results

    def _call(self, method: str, params: Json, is_valid: Callable[[Any], bool]) -> Any:
        with self._lock:
            if time.monotonic() < self._next_start:
                raise ExtractorError(self._last_failure)
            try:
                try:
                    result = self._attempt(method, params, is_valid)
                except _CrashError:
                    result = self._attempt(method, params, is_valid)
            except ExtractorError as error:
                self._failures, self._last_failure = self._failures + 1, str(error)
                if self._failures >= 3:
                    pause = min(_LONGEST_BACKOFF, 2.0 ** min(self._failures - 3, 16))
                    self._next_start = time.monotonic() + pause
                raise
            self._failures = 0
            return result

    def _attempt(self, method: str, params: Json, is_valid: Callable[[Any], bool]) -> Any:
        if self._link is not None and self._link.child.process.poll() is not None:
            self.close()
        try:
            if self._link is None:
                self._link = Client(self._spawn())
                self._ask(self._link, "initialize", {}, _speaks_our_protocol)
            return self._ask(self._link, method, params, is_valid)
        except OSError as error:
            raise ExtractorError(f"the extractor did not start: {error}; {_RETRY}") from error
        except BaseException:
            # After an interrupt too: the program may still be busy with the abandoned request.
            if self._link is not None:
                self._link.close(0)
                self._link = None
            raise

    def _ask(self, link: Client, method: str, params: Json, is_valid: Callable[[Any], bool]) -> Any:
        call = link.request(method, params)
        if link.finished(call, lambda woken: woken.wait(self._timeout)):
            with contextlib.suppress(RefusedError):
                if is_valid(result := call.result()):
                    return result
            what = f"answered {method} with {str(call.reply)[:300]}"
        elif link.broken is None:
            what = f"did not answer within {self._timeout:g} s"
        else:
            if not (what := link.broken):
                what = f"ended with status {link.close(1.0)} ({link.last_words() or 'no message'})"
            raise _CrashError(f"the extractor {what}; {_RETRY}")
        raise ExtractorError(f"the extractor {what}; {_RETRY}")


def _batches(files: Files) -> Iterator[list[Json]]:
    batch: list[Json] = []
    size = 0
    for file, text in files:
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
