"""Says how a client left its transcript, with a diff against the nearest recorded message."""

from collections import Counter
from collections.abc import Iterable

from replay._format.messages import Json, Message, dig, pretty
from replay._play.jsondiff import json_diff
from replay._play.matcher import Matcher
from replay._play.meaning import (
    DOCUMENT,
    Workspace,
    edits_by_range,
    essence,
    spelled,
    watched_files,
)
from replay._play.script import CHANGE, REQUEST, Script, Step
from replay._play.textdiff import MORE, listed, place, unified

_MAX_CANDIDATES = 200
MAX_LINES = 40
_FIX = "If the client is right, record the transcript again."


class Explainer:
    def __init__(self, script: Script, matcher: Matcher, live: Workspace) -> None:
        self._script = script
        self._matcher = matcher
        self._live = live

    def cut_off(self) -> str:
        transcript = self._script.transcript
        line = transcript.entries[-1].line if transcript.entries else 1
        return f"{transcript.name} was cut off after line {line}"

    def unanswered(self, request: Step) -> str:
        return f"{request.method} has no recorded answer: {self.cut_off()}"

    def request(self, message: Message) -> str:
        method, params = str(message["method"]), essence(message, self._script.rules)
        nearest = self._nearest(REQUEST, method, params)
        if nearest is None:
            return self._never_recorded(REQUEST, method, params)
        details = self._params_diff(nearest, params) or self._state_diff(nearest)
        return self._report(f"request {method}{_at(params)}", nearest, details)

    def change(self, message: Message, topic: tuple[str, str]) -> str:
        method, params = str(message["method"]), essence(message, self._script.rules)
        nearest = self._matcher.next_change_on(topic)
        if not nearest and edits_by_range(params) and not self._live.takes_ranges:
            name = self._script.transcript.name
            return (
                f"unrecorded notification {method}: it edits {place(topic[1], None)} by range, but "
                f"the server of {name} asked for whole texts (textDocumentSync is 1)"
            )
        if nearest and topic[0] == DOCUMENT:
            details = self._document_diff(topic[1], self._script.workspace_at(nearest))
        elif nearest := nearest or self._nearest(CHANGE, method, params):
            details = self._params_diff(nearest, params)
        else:
            return self._never_recorded(CHANGE, method, params)
        details = details or "It is the same, but was sent fewer times or at another point."
        return self._report(f"notification {method}", nearest, details)

    def watcher(self, message: Message) -> str:
        files = ", ".join(sorted(uri for uri, _ in watched_files(message))[:3])
        name = self._script.transcript.name
        return f"the file watcher's report of {files} is not at this point of {name}"

    def unreported(self, report: Step, uris: list[str]) -> str:
        files = ", ".join(place(uri, None) for uri in uris[:3])
        return (
            f"the client never sent {report.method} for {files}, which the answers after "
            f"{self._script.where(report)} rest on\n{_FIX}"
        )

    def disk(self, changes: list[str]) -> str:
        head = f"the workspace is not the one that {self._script.transcript.name} was recorded in:"
        fix = "If the files are right, record it again. If no server reads them, --exclude them."
        return "\n".join([head, *listed(changes), fix])

    def no_shutdown(self, recorded: Step) -> str:
        return f"the client sent exit without shutdown, which is at {self._script.where(recorded)}"

    def reply(self, recorded: Step, was: Json, now: Json) -> str:
        return self._report(f"reply to {recorded.method}", recorded, _diff(was, now))

    def stray_reply(self, message: Message) -> str:
        return f"the client answered request {message.get('id')!r}, which the server has not open"

    def held(self, request: Step) -> str:
        return (
            f"{self._script.where(request)}: this {request.method} was cancelled when it was "
            "recorded, so its answer waits until the client cancels it"
        )

    def unused(self, steps: list[Step]) -> str:
        lines = listed([f"{self._script.where(step)}: {step.method}" for step in steps])
        head = f"strict mode: the client never sent {len(steps)} of the recorded messages:"
        return "\n".join([head, *lines, _FIX])

    def _report(self, what: str, nearest: Step, details: str) -> str:
        head = f"unrecorded {what}; the nearest recorded one is {self._script.where(nearest)}"
        return self._framed(head + _at(dig(nearest.entry.body, "params"), ","), details)

    def _framed(self, head: str, details: str) -> str:
        closing = [f"{self.cut_off()}.", _FIX] if self._script.transcript.cut_off else [_FIX]
        lines, room = f"{head}\n{details}".split("\n"), MAX_LINES - len(closing)
        if len(lines) > room:
            lines[room - 1 :] = [MORE]
        return "\n".join([*lines, *closing])

    def _never_recorded(self, role: str, method: str, params: Json) -> str:
        kind = "request" if role == REQUEST else "notification"
        methods = sorted({step.method for step in self._script.steps if step.role == role})
        head = (
            f"unrecorded {kind} {method}; {self._script.transcript.name} has none with that "
            f"method (it has: {', '.join(methods) or 'none at all'})"
        )
        return self._framed(head, _diff({}, {"params": params}))

    def _nearest(self, role: str, method: str, params: Json) -> Step | None:
        """The step with the fewest differing lines; among those, one in the same state."""
        horizon, sent = self._matcher.horizon, pretty(params)
        steps = [s for s in self._script.steps if s.role == role and s.method == method]
        steps.sort(key=lambda step: abs(step.index - horizon))

        def distance(step: Step) -> tuple[int, bool, bool, int]:
            recorded = pretty(essence(step.entry.body, self._script.rules))
            lines = _unshared(sent.splitlines(), recorded.splitlines())
            elsewhere = step.state != self._live.state
            return lines, elsewhere, step.index > horizon, _unshared(sent, recorded)

        return min(steps[:_MAX_CANDIDATES], key=distance, default=None)

    def _params_diff(self, step: Step, params: Json) -> str:
        recorded = essence(step.entry.body, self._script.rules)
        return (
            ""
            if spelled(recorded) == spelled(params)
            else _diff({"params": recorded}, {"params": params})
        )

    def _document_diff(self, uri: str, recorded: Workspace) -> str:
        return document_diff(uri, recorded.documents.get(uri), self._live.documents.get(uri))

    def _state_diff(self, step: Step) -> str:
        recorded = self._script.workspace_at(step)
        uris = sorted({*recorded.documents, *self._live.documents})
        diffs = [diff for uri in uris if (diff := self._document_diff(uri, recorded))]
        if diffs:
            return "\n".join(["Its params are the same, but not the open documents:", *diffs[:3]])
        horizon = self._matcher.horizon
        if horizon < step.index:
            missing = self._script.steps[horizon]
            return (
                f"Its params are the same, but it follows {missing.method} at "
                f"{self._script.where(missing)}, which the client has not sent."
            )
        if step.was_cancelled or step.answer is None:
            return "It is the same, but the server never gave it a full answer."
        return "Its params are the same, but the client has sent other notifications before it."


def _at(params: Json, before: str = "") -> str:
    uri, position = dig(params, "textDocument", "uri"), dig(params, "position")
    return f"{before} at {place(uri, position)}" if uri and position else ""


def _unshared(a: Iterable[str], b: Iterable[str]) -> int:
    counts = Counter(a)
    counts.subtract(b)
    return sum(map(abs, counts.values()))


def _diff(recorded: Json, sent: Json) -> str:
    return json_diff(recorded, sent, "recorded", "sent")


def document_diff(
    uri: str,
    was: tuple[str, str] | None,
    now: tuple[str, str] | None,
    names: tuple[str, str] = ("recorded", "sent"),
) -> str:
    """How two states of a document differ. Each is its language and text, or None if closed."""
    if was == now:
        return ""
    if was is None or now is None:
        return f"{uri} is {'open' if now else 'closed'}, but was {'open' if was else 'closed'}"
    if was[0] != now[0]:
        return f"{uri} has languageId {now[0]!r}, but had {was[0]!r}"
    return unified(was[1], now[1], f"{names[0]} {uri}", f"{names[1]} {uri}")
