"""A transcript's entries linked up: which answers which, and the state that each was sent in."""

from __future__ import annotations

from collections.abc import Iterator

from replay._format.messages import Message, dig, id_of, is_request
from replay._format.rules import Rules
from replay._format.transcript import CLIENT, Entry, Transcript
from replay._play.meaning import (
    TOKENS,
    Topic,
    Workspace,
    changes_state,
    digest,
    essence,
    spelled,
)

RequestKey = tuple[str, str, int]

# A step's role. The first five are the client's.
REQUEST = "request"
CHANGE = "change"  # a notification that changes the server's state
REPLY = "reply"  # to a request of the server's
ASIDE = "aside"  # nothing waits for it: a cancellation, a trace setting
END = "end"
ANSWER = "answer"
PROGRESS = "progress"  # on a token that a client's request gave
PUSH = "push"  # anything else that the server sent
STDERR = "stderr"
EXIT = "exit"
_ROLES = {"exit": EXIT, "end": END, "stderr": STDERR}


class Step:
    """An entry and its links. `request` is the step that an answer, reply or progress is for."""

    def __init__(self, index: int, entry: Entry) -> None:
        self.index = index
        self.entry = entry
        self.role = ASIDE
        self.state = self.watched = 0
        self.gap = 0.0  # seconds since the step before
        self.key: RequestKey | tuple[Topic, int] | None = None
        self.request: Step | None = None
        self.answer: Step | None = None
        self.cancel: Step | None = None
        self.effects: list[Step] = []  # a request's answer and progress reports

    @property
    def method(self) -> str:
        """Its own method, or that of the request that it answers."""
        return self.entry.method or (self.request.method if self.request else "")

    @property
    def was_cancelled(self) -> bool:
        """Whether this request's answer is the server giving up at the client's wish."""
        return bool(self.cancel and self.answer and self.answer.entry.body.get("error"))


def request_key(message: Message, state: int, rules: Rules) -> RequestKey:
    method = str(message["method"])
    return method, spelled(essence(message, rules)), 0 if method == "shutdown" else state


def fingerprint(key: RequestKey | tuple[Topic, int], watched: int) -> str:
    """A short name for a client's call in its state, whatever a file watcher has said."""
    if len(key) == 3 and key[0] != "shutdown":
        key = (key[0], key[1], key[2] - watched)
    return f"{digest(*key):016x}"


def stateless_fingerprint(key: RequestKey | tuple[Topic, int]) -> str:
    return f"{digest(*key[:2]):016x}"


class Script:
    """The steps of a transcript, under the given rules and those of its header."""

    def __init__(self, transcript: Transcript, rules: Rules) -> None:
        self.transcript = transcript
        self.rules = rules.with_header(transcript.header)
        self.workspace = Workspace(self.rules)
        self.steps = [Step(index, entry) for index, entry in enumerate(transcript.entries)]
        self._open: dict[tuple[bool, str], Step] = {}  # by (from the client, id)
        self._tokens: dict[str, Step] = {}
        clock = 0.0
        for step in self.steps:
            self._link(step)
            step.state, step.watched = self.workspace.state, self.workspace.watched
            step.gap, clock = max(step.entry.ms - clock, 0) / 1000, max(step.entry.ms, clock)
            if step.request:
                step.request.effects.append(step)

    def where(self, step: Step) -> str:
        return f"{self.transcript.name}:{step.entry.line}"

    def was_abandoned(self, request: Step) -> bool:
        """Whether the client stopped waiting for an answer, so that silence is what it met."""
        return bool(request.cancel) or any(s.role == END for s in self.steps[request.index :])

    def workspaces(self) -> Iterator[tuple[Step, Workspace]]:
        """Each step, with what the client had told the server by then. The workspace is reused."""
        workspace = self.workspace.emptied()
        for step in self.steps:
            if step.role == CHANGE:
                workspace.notify(step.entry.body)
            yield step, workspace

    def workspace_at(self, step: Step) -> Workspace:
        return next(workspace for one, workspace in self.workspaces() if one is step)

    def _link(self, step: Step) -> None:
        entry, from_client = step.entry, step.entry.sender == CLIENT
        if entry.kind != "message":
            step.role = _ROLES.get(entry.kind, ASIDE if from_client else PUSH)
        elif "method" not in entry.body:
            self._link_response(step, from_client)
        elif not self.rules.drops(entry.body):
            if is_request(entry.body):
                self._open[from_client, id_of(entry.body)] = step
            (self._link_client_call if from_client else self._link_server_call)(step, entry.body)

    def _link_response(self, step: Step, from_client: bool) -> None:
        step.request = self._open.pop((not from_client, id_of(step.entry.body)), None)
        if step.request is None:
            step.role = ASIDE if from_client else PUSH
            return
        step.role = REPLY if from_client else ANSWER
        step.request.answer = step
        if step.method == "initialize":
            self.workspace.agree(step.entry.body)

    def _link_client_call(self, step: Step, message: Message) -> None:
        method = step.method
        if is_request(message):
            step.role, step.key = REQUEST, request_key(message, self.workspace.state, self.rules)
            for name in TOKENS:
                if (token := dig(message, "params", name)) is not None:
                    self._tokens[repr(token)] = step
        elif changes_state(method):
            step.role, step.key = CHANGE, self.workspace.notify(message)
        elif method == "exit":
            step.role = END
        elif method == "$/cancelRequest":
            cancelled = self._open.get((True, repr(dig(message, "params", "id"))))
            if cancelled:
                cancelled.cancel = step

    def _link_server_call(self, step: Step, message: Message) -> None:
        if step.method == "$/progress":
            step.request = self._tokens.get(repr(dig(message, "params", "token")))
        step.role = PROGRESS if step.request else PUSH
