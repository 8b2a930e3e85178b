"""Compares two transcripts by what the server said, not by when or in which order."""

from collections.abc import Iterator
from dataclasses import dataclass

from replay._format.messages import Json, StrPath, dig
from replay._format.profiles import profile_named
from replay._format.rules import Rules
from replay._format.transcript import Transcript, read_transcript
from replay._play.jsondiff import json_diff
from replay._play.meaning import DOCUMENT, essence, outcome, spelled
from replay._play.script import ANSWER, CHANGE, EXIT, PROGRESS, PUSH, REQUEST, Script, Step
from replay._play.textdiff import clip
from replay.uris import percent_decode

PUBLISH = "textDocument/publishDiagnostics"
_SHOWN_REQUESTS = ("workspace/applyEdit", "window/showDocument")
_OPAQUE = ("result.resultId", "result.items.*.resultId")
_SETS = (
    "textDocument/references",
    "textDocument/implementation",
    "textDocument/documentHighlight",
    "textDocument/foldingRange",
    "workspace/symbol",
)
_SETS_IN_ITEMS = ("textDocument/diagnostic", "workspace/diagnostic", "textDocument/completion")


@dataclass(frozen=True)
class _Fact:
    """Something that one transcript shows. An `optional` one is compared only if both show it."""

    title: str
    step: Step
    value: Json = None
    optional: bool = False
    unknown: bool = False  # the client gave up before the server showed it


def diff_transcripts(
    a: StrPath, b: StrPath, *, rules: Rules | None = None, published: bool = False
) -> list[str]:
    """The differences in meaning between two transcripts, one readable text each.

    What counts: the client's requests and changes, each answer, the diagnostics that stand at
    each barrier (for a server with none, the last ones for each state), and the exit status.
    What gopls pushes away from a barrier depends on timing, and counts only with `published`.
    """
    return compare(read_transcript(a), read_transcript(b), rules or Rules(), published=published)


def trusts_pushes(transcript: Transcript, published: bool) -> bool:
    """Whether diagnostics that are published away from a barrier are compared."""
    return published or profile_named(transcript.header.get("profile")).publishes_once


def compare(a: Transcript, b: Transcript, rules: Rules, *, published: bool) -> list[str]:
    rules = Rules(ignore=_OPAQUE).merged(rules).with_header(a.header).with_header(b.header)
    pushes = trusts_pushes(a, published) and trusts_pushes(b, published)
    old, new = (_Reading(Script(one, rules), pushes).facts for one in (a, b))
    differences = []
    for key, was in old.items():
        now = new.get(key)
        if now is None:
            if not was.optional and _asked_in(new, key):
                differences.append(f"{a.where(was.step.entry)}: {was.title}: not in {b.name}")
        elif not (was.unknown or now.unknown) and spelled(was.value) != spelled(now.value):
            here, there = a.where(was.step.entry), b.where(now.step.entry)
            diff = json_diff(was.value, now.value, here, there)
            differences.append(f"{was.title} differs\n{diff}")
    differences += [
        f"{b.where(now.step.entry)}: {now.title}: not in {a.name}"
        for key, now in new.items()
        if key not in old and not now.optional and _asked_in(old, key)
    ]
    return differences


def _asked_in(facts: dict[object, _Fact], key: object) -> bool:
    """False for the answer to a request that `facts` lacks: the request is the one difference."""
    return key[0] in facts if isinstance(key, tuple) and key[-1] in (ANSWER, PUBLISH) else True


class _Reading:
    """The facts of one script, each under a key that the same fact has in another."""

    def __init__(self, script: Script, pushes: bool) -> None:
        self._pushes = pushes
        self._versions: dict[str, Json] = {}
        self.facts: dict[object, _Fact] = {}
        self._script = script
        self._profile = profile_named(script.transcript.header.get("profile"))
        self._counts: dict[object, int] = {}
        self._keys: dict[int, object] = {}
        self._published: dict[str, Json] = {}
        self._partial: dict[int, list[Json]] = {}
        for step in script.steps:
            self.facts.update(self._read(step))

    def _numbered(self, key: object) -> object:
        self._counts[key] = self._counts.get(key, 0) + 1
        return key, self._counts[key]

    def _read(self, step: Step) -> Iterator[tuple[object, _Fact]]:
        body, rules = step.entry.body, self._script.rules
        if step.role == REQUEST and step.key:
            # Two clients' first words differ in many ways; show how, and still compare answers.
            key = self._numbered("initialize" if step.method == "initialize" else step.key)
            self._keys[step.index] = key
            params = essence(body, rules)
            yield (
                key,
                _Fact(f"request {self._title(step)}", step, {"params": params}, bool(step.cancel)),
            )
            gave_up = step.cancel or (step.method == "shutdown" and self._script.transcript.cut_off)
            if step.was_cancelled or (gave_up and step.answer is None):
                for part in (ANSWER, PUBLISH):
                    yield (key, part), _Fact("", step, optional=True, unknown=True)
            elif step.answer is None:
                yield (key, ANSWER), _Fact(f"the answer to {self._title(step)}", step, "(none)")
        elif step.role == CHANGE and step.key:
            self._versions[step.key[0][1]] = dig(body, "params", "textDocument", "version")
            # Editors batch edits by the clock; the texts that matter are in the requests' keys.
            batched = step.method == "textDocument/didChange" and step.key[0][0] == DOCUMENT
            yield self._numbered(step.key), _Fact(self._title(step), step, optional=batched)
        elif step.role == ANSWER and step.request and not step.request.was_cancelled:
            yield from self._read_answer(step, step.request)
        elif step.role == PROGRESS and step.request:
            if dig(body, "params", "token") == dig(
                step.request.entry.body, "params", "partialResultToken"
            ):
                self._partial.setdefault(step.request.index, []).append(
                    dig(body, "params", "value")
                )
        elif step.role == PUSH and step.method == PUBLISH:
            yield from self._read_publish(step)
        elif step.role == PUSH and step.method in _SHOWN_REQUESTS:
            yield (
                self._numbered(step.method),
                _Fact(step.method, step, {"params": essence(body, rules)}),
            )
        elif step.role == EXIT and step.entry.body >= 0:
            yield EXIT, _Fact("the exit status", step, step.entry.body, optional=True)

    def _read_answer(self, step: Step, request: Step) -> Iterator[tuple[object, _Fact]]:
        key, title, optional = self._keys[request.index], self._title(request), bool(request.cancel)
        value = outcome(step.method, step.entry.body, self._script.rules)
        result = value.get("result")
        if step.method in _SETS:
            value = {**value, "result": _as_set(result)}
        elif step.method in _SETS_IN_ITEMS and isinstance(result, dict) and "items" in result:
            value = {"result": {**result, "items": _as_set(result["items"])}}
        elif step.method == "initialize" and isinstance(info := dig(result, "serverInfo"), dict):
            brief = {**info, "version": self._profile.version(info)}
            value = {"result": {**result, "serverInfo": brief}}
        if request.index in self._partial:
            value["partial results"] = self._partial.pop(request.index)
        yield (key, ANSWER), _Fact(f"the answer to {title}", step, value, optional)
        if self._profile.is_barrier(request.entry.body):
            standing = {uri: found for uri, found in self._published.items() if found}
            yield (key, PUBLISH), _Fact(f"what is published at {title}", step, standing, optional)

    def _read_publish(self, step: Step) -> Iterator[tuple[object, _Fact]]:
        params = essence(step.entry.body, self._script.rules)
        uri, found = percent_decode(str(dig(params, "uri"))), dig(params, "diagnostics") or []
        timely = [one for one in found if not self._profile.is_untimely(one)]
        self._published[uri] = _as_set(timely)
        version, current = dig(params, "version"), self._versions.get(uri)
        if self._pushes and (version is None or current is None or version == current):
            fact = _Fact(f"what is published for {uri}", step, _as_set(found), optional=True)
            yield (PUBLISH, uri, step.state), fact
            if found:
                yield (PUBLISH, uri), _Fact(f"diagnostics for {uri}", step)

    def _title(self, step: Step) -> str:
        params = essence(step.entry.body, self._script.rules)
        uri, position = dig(params, "textDocument", "uri"), dig(params, "position")
        if uri and position:
            return f"{step.method} {uri} {dig(position, 'line')}:{dig(position, 'character')}"
        if step.method == "initialize" or not params:
            return step.method
        return f"{step.method} {uri or dig(params, 'command') or clip(spelled(params), 80)}"


def _as_set(items: Json) -> Json:
    return sorted(items, key=spelled) if isinstance(items, list) else items
