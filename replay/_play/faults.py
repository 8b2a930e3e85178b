"""Makes a replayed server misbehave at a chosen message."""

from collections.abc import Callable, Iterable

from replay._format.errors import ReplayError
from replay._format.messages import (
    INTERNAL_ERROR,
    Message,
    encode,
    error_response,
    id_of,
    is_request,
    method_of,
)
from replay._format.transcript import CLIENT, Transcript
from replay._play.events import Event, Exit, Problem, Send, Sleep, Write
from replay.framing import encode_frame

KINDS = ("crash", "hang", "delay", "truncate", "garbage", "error", "late")
CRASH_STATUS = 2
GARBAGE = b"\x00\xff replay: injected garbage\n"


class Fault:
    """A parsed `KIND@METHOD[#N]` or `KIND@N`."""

    def __init__(self, spec: str) -> None:
        self.spec = spec
        what, _, place = spec.partition("@")
        self.kind, has_value, value = what.partition("=")
        method, has_count, count = ("", "#", place) if place.isdigit() else place.partition("#")
        self.method = method or None
        try:
            self.seconds = float(value) if has_value else 0.0
            self.count = int(count) if has_count else 1
        except ValueError:
            self.seconds, self.count = 0.0, 0
        if (
            self.kind not in KINDS
            or bool(has_value) != (self.kind == "delay")
            or not (method or place.isdigit())
            or self.count < 1
            or not 0 <= self.seconds <= 86_400
        ):
            raise ReplayError(
                f"bad fault {spec!r}; write KIND@METHOD, KIND@METHOD#N or KIND@N, with N from 1 "
                "and KIND one of crash, hang, delay=SECONDS, truncate, garbage, error, late"
            )


def refuse_unreachable(faults: list[Fault], transcripts: list[Transcript]) -> None:
    """A fault at a misspelled method would never strike, and its test would pass for nothing."""
    sent = {e.method for t in transcripts for e in t.entries if e.sender == CLIENT and e.method}
    for fault in faults:
        if fault.method and fault.method not in sent:
            raise ReplayError(
                f"bad fault {fault.spec!r}: the client of {transcripts[0].name} never sends "
                f"{fault.method}; choose from: {', '.join(sorted(sent)) or 'a message number'}"
            )


class Saboteur:
    """Stands between a client and its player, and injects faults."""

    def __init__(self, specs: Iterable[str]) -> None:
        self._faults = [Fault(spec) for spec in specs]
        self._counts: dict[str | None, int] = {}
        self._doomed: dict[str | None, Fault] = {}  # by request id; None for the next message
        self._late: list[Event] = []
        self._hung = False

    def receive(self, message: Message, play: Callable[[Message], list[Event]]) -> list[Event]:
        if not self._faults:
            return play(message)
        if self._hung:
            return []
        events: list[Event] = []
        if is_request(message):
            events, self._late = self._late, []
        for fault in self._due(message):
            if fault.kind == "crash":
                return [*events, Exit(CRASH_STATUS, f"replay: injected crash ({fault.spec})\n")]
            if fault.kind == "hang":
                self._hung = True
                return events
            if fault.kind == "delay":
                events.append(Sleep(fault.seconds))
            elif is_request(message):
                self._doomed[id_of(message)] = fault
            elif fault.kind in ("error", "late"):
                events.append(Problem(f"fault {fault.spec} needs a request; this has no answer"))
            else:
                self._doomed[None] = fault
        for event in play(message):
            events += self._spoil(event.message) if isinstance(event, Send) else [event]
        return events

    def _due(self, message: Message) -> list[Fault]:
        places = {None, method_of(message)}
        for place in places:
            self._counts[place] = self._counts.get(place, 0) + 1
        return [f for f in self._faults if f.method in places and f.count == self._counts[f.method]]

    def _spoil(self, message: Message) -> list[Event]:
        fault = self._doomed.pop(None, None)
        if fault is None and "method" not in message:
            fault = self._doomed.pop(id_of(message), None)
        if fault is None:
            return [Send(message)]
        if fault.kind == "late":
            self._late.append(Send(message))
            return []
        if fault.kind == "error":
            text = f"replay: injected error ({fault.spec})"
            return [Send(error_response(message["id"], INTERNAL_ERROR, text))]
        if fault.kind == "garbage":
            return [Write(GARBAGE)]
        body = encode(message)
        farewell = f"replay: injected truncated frame ({fault.spec})\n"
        return [Write(encode_frame(body)[: -(len(body) // 2)]), Exit(CRASH_STATUS, farewell)]
