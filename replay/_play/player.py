"""The replayed server, as a state machine with no I/O and no clock.

A cursor walks the script. It sends what the server sent, and stops at anything of the client's
that has not arrived. What comes out depends only on the order of what goes in.
"""

from __future__ import annotations

from functools import cached_property
from itertools import chain, takewhile
from typing import TYPE_CHECKING

from replay._format.messages import (
    METHOD_NOT_FOUND,
    REQUEST_FAILED,
    Json,
    Message,
    dig,
    error_response,
    id_of,
    is_request,
)
from replay._format.placeholders import announced_root
from replay._format.transcript import CLIENT
from replay._play.disk_check import DiskCheck
from replay._play.events import (
    Consequence,
    Doubt,
    Event,
    Exit,
    Note,
    Problem,
    Send,
    Sleep,
    Stderr,
    Write,
)
from replay._play.matcher import Matcher
from replay._play.meaning import (
    DOCUMENT,
    TOKENS,
    WATCHED,
    Topic,
    changes_state,
    outcome,
    spelled,
)
from replay._play.pace import Pace
from replay._play.saved import SavedStates, is_saved
from replay._play.script import (
    ANSWER,
    CHANGE,
    END,
    EXIT,
    PROGRESS,
    PUSH,
    REPLY,
    REQUEST,
    STDERR,
    RequestKey,
    Script,
    Step,
    fingerprint,
    request_key,
    stateless_fingerprint,
)
from replay._play.translator import Translator
from replay._play.watcher import Watcher
from replay._uri_text import percent_decode

if TYPE_CHECKING:
    from replay._play.mismatch import Explainer

_EDIT = "textDocument/didChange"
_BY_FORCE = ("signal", "kill")
_NO_SHUTDOWN_STATUS = 1  # as LSP has it


class Player:
    """Plays a script's server to one client.

    A `free` player is for a server that several tests share: the cursor jumps, back as well, to
    wherever the recording has the client's documents open; it alone may read files, to see which
    are saved. `heard` has the `fingerprint` of each call so far.
    """

    def __init__(
        self,
        script: Script,
        root: str | None = None,
        *,
        strict: bool = False,
        free: bool = False,
        pace: Pace | None = None,
        disk: DiskCheck | None = None,
    ) -> None:
        self.heard: list[str] = []
        self.last_call = ""  # its `stateless_fingerprint`
        self.catching_up = False  # on documents that another recording has answered for
        self.free = free
        self._pace = pace or Pace()
        self._script = script
        self._steps = script.steps
        self._root = root
        self._strict = strict
        self._disk = disk
        self._cut_off = script.transcript.cut_off
        self._words = Translator(script, root)
        self._matcher = Matcher(script)
        self._workspace = script.workspace.emptied()
        self._watcher = Watcher(script, self._matcher, self._workspace)
        self._saved = SavedStates(
            script, self._workspace, lambda uri, text: is_saved(uri, text, self._words.placeholders)
        )
        self._queued: list[Message] = []
        self._closing = False  # a client that shuts down may no longer reply
        self._shut_down = False
        self._derailed = False  # what fails now fails because of an earlier mismatch
        self._ended = False
        self._cursor = 0
        self._reach = -1  # nothing waits for a request recorded before this step
        self._waiting: dict[int, list[Message]] = {}  # live requests, by their recorded step
        self._cancelled: set[str] = set()
        self._held: list[tuple[Step, Message]] = []  # answered once the client cancels them
        self._asked: dict[str, Step] = {}  # the server's open requests, by id
        self._versions: dict[tuple[str, int], Json] = {}  # live document versions, by recorded
        self._latest: dict[str, Json] = {}  # a free player's live versions
        self._events: list[Event] = []

    @cached_property
    def _explain(self) -> Explainer:
        from replay._play.mismatch import Explainer  # which a session that fits never needs

        return Explainer(self._script, self._matcher, self._workspace)

    def start(self) -> list[Event]:
        """What the server does before the client's first message."""
        if self._cut_off:
            self._events.append(Note(f"{self._explain.cut_off()}; replaying up to the cut"))
        # A run such as `gopls version` speaks unasked, whether or not its input is closed.
        listens = any(s.entry.sender == CLIENT and s.entry.kind == "message" for s in self._steps)
        self._ended = not listens and any(step.role in (PUSH, STDERR) for step in self._steps)
        return self._catch_up()

    def receive(self, live: Message) -> list[Event]:
        """What the server does on one message.

        While the server awaits a reply, other messages queue. A client that replies from another
        thread thus gets the same output wherever its reply falls among them.
        """
        if self._root is None and (root := announced_root(live)):
            self._root, self._words = root, Translator(self._script, root)
        if "method" not in live:
            self._on_reply(self._words.hide(live))
        elif live["method"] == "exit":
            return self._exit()
        else:
            self._closing |= live["method"] == "shutdown"
            self._queued.append(live)
        return self._catch_up()

    def waive(self, request: Message) -> list[Event]:
        """Go on without a reply to a request of the server's."""
        self._asked.pop(id_of(request), None)
        return self._catch_up()

    def recorded_pause(self) -> float:
        """The seconds that the recorded client let pass before the message that is now awaited."""
        pause = 0.0
        for index in range(min(self._cursor, len(self._steps) - 1), -1, -1):
            if index < self._cursor and self._steps[index].role in (REQUEST, CHANGE):
                break
            pause += self._steps[index].gap
        return pause

    def awaited(self) -> str | None:
        """What the recording has next from the client. None once the client is on its way out."""
        if self._closing:
            return None
        for step in map(self._steps.__getitem__, range(self._cursor, len(self._steps))):
            if step.role == REPLY and self._blocks(step):
                return f"{self._script.where(step)}: the reply to {step.method}"
            if step.role in (REQUEST, CHANGE) and step.index not in self._matcher.used:
                return (
                    ""
                    if step.method == "shutdown"
                    else f"{self._script.where(step)}: {step.method}"
                )
        return ""

    def owed(self) -> str:
        """The mismatch that it would be if the session ended now, if any."""
        owed = self._watcher.owed()
        return self._explain.unreported(*owed) if owed else ""

    def _catch_up(self) -> list[Event]:
        self._run()
        taken = 0
        while taken < len(self._queued) and not self._awaits_reply():
            live = self._queued[taken]
            taken += 1
            message = self._words.hide(live)
            if is_request(message):
                self._on_request(live, message)
            elif message["method"] == "$/cancelRequest":
                self._cancelled.add(repr(dig(live, "params", "id")))
            elif changes_state(str(message["method"])) and not self._script.rules.drops(message):
                self._on_change(message)
            self._run()
        del self._queued[:taken]
        return self._take()

    def _awaits_reply(self) -> bool:
        return self._cursor < len(self._steps) and self._steps[self._cursor].role == REPLY

    def _exit(self) -> list[Event]:
        shutdown = next((s for s in reversed(self._steps) if s.method == "shutdown"), None)
        if self._closing or shutdown is None:
            return self.finish()
        problem = self._problem(self._explain.no_shutdown(shutdown.request or shutdown))
        reports = [event for event in self.finish() if isinstance(event, Problem)]
        return [problem, *reports, Exit(_NO_SHUTDOWN_STATUS)]

    def finish(self) -> list[Event]:
        """What the server does at `exit` or the end of input."""
        self._closing = True
        self._events = self._catch_up()
        if owed := self.owed():
            self._events.append(Problem(owed))
        self._report_unused()
        self._ended = True
        self._run()
        if self._events and isinstance(self._events[-1], Exit):
            return self._take()
        # The client left early. A status that followed the recorded client's leaving still holds.
        last = self._steps[-1].entry if self._steps else None
        ended = any(s.role == END and s.entry.body not in _BY_FORCE for s in reversed(self._steps))
        if last and last.kind == "exit" and ended:
            return [*self._take(), Exit(last.body, self._words.reveal(last.stderr))]
        return [*self._take(), Exit(0)]

    def _take(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def _on_request(self, live: Message, message: Message) -> None:
        self._cancelled.discard(id_of(live))
        key = request_key(message, self._workspace.state, self._script.rules)
        self.heard.append(fingerprint(key, self._workspace.watched))
        self.last_call = stateless_fingerprint(key)
        step = self._matcher.request(key)
        if key[0] != "shutdown":
            step = self._find_further(key, message, step)
        if step is None and (later := self._matcher.request_ahead(key)) and later.answer:
            self._deliver(later.answer, later, live)
        elif step is None:
            self._fail(live, self._explain.request(message))
        elif self._shut_down and key[0] != "shutdown" and not self._follows_shutdown(step):
            text = f"{key[0]} came after shutdown, when a server answers no more"
            self._fail(live, text, Problem if self._strict else Doubt)  # a timer's, most likely
        elif changes := self._disk_changes(step):
            self._fail(live, self._explain.disk(changes))
            self._derailed = True
        elif step.answer is None and self._cut_off and key[0] == "shutdown":
            # Clients kill a server that is slow to shut down, and the recorder dies with it.
            # Replaying that silence would only make each test sit out the client's patience.
            self._fail(live, self._explain.unanswered(step), Note)
        elif step.answer is None and self._script.transcript.killed and key[0] == "shutdown":
            self._fail(live, "the recorded server was killed before it answered shutdown", Note)
        elif step.answer is None and self._cut_off and not self._script.was_abandoned(step):
            self._fail(live, self._explain.unanswered(step))
        else:
            self._derailed &= key[0] == "shutdown"
            self._reach = max(self._reach, (step.answer or step).index)
            for passed in step.effects:
                if passed.index < self._cursor:
                    self._deliver(passed, step, live)
            self._waiting.setdefault(step.index, []).append(live)
            self._forget_if_over(step)
        self._derailed |= key[0] == "initialize" and step is None
        self._watcher.note_request()
        if key[0] == "shutdown":
            self._shut_down = True
            self._report_unused()

    def _follows_shutdown(self, request: Step) -> bool:
        return any(step.method == "shutdown" for step in self._steps[: request.index])

    def _disk_changes(self, request: Step) -> list[str]:
        if self._disk is None or self._root is None:
            return []
        return self._disk.mismatches(self._script, self._root, request)

    def _find_further(self, key: RequestKey, message: Message, step: Step | None) -> Step | None:
        if self.free and (step is None or step.index < self._cursor):
            own = percent_decode(str(dig(message, "params", "textDocument", "uri")))
            places = chain(self._matcher.anywhere(key), self._saved.calls(key[:2], own))
            whole = (one for one in places if one.answer and not one.was_cancelled)
            if step := step or next(whole, None):
                self._seek(step.index)
        if step is None and (step := self._watcher.request(key)):
            self._doubt(f"the file watcher's timing is not that of {self._script.where(step)}")
        return step

    def _seek(self, index: int) -> None:
        for at, requests in self._waiting.items():
            request = self._steps[at]
            if request.answer and request.answer.index >= self._cursor:
                for live in requests:
                    self._deliver(request.answer, request, live)
        self._waiting.clear()
        self._matcher.seek(index)
        self._cursor = self._reach = index

    def _doubt(self, text: str) -> None:
        self._events.append(Problem(f"strict mode: {text}") if self._strict else Doubt(text))

    def _forget_if_over(self, request: Step) -> None:
        if request.effects and request.effects[-1].index < self._cursor:
            self._waiting.pop(request.index, None)

    def _problem(self, text: str) -> Problem:
        return Consequence(text) if self._derailed else Problem(text)

    def _fail(
        self, live: Message, text: str, report: type[Note | Doubt | Problem] = Problem
    ) -> None:
        refusal = error_response(live["id"], REQUEST_FAILED, f"replay: {text}")
        self._events += [self._problem(text) if report is Problem else report(text), Send(refusal)]

    def _on_change(self, message: Message) -> None:
        watched, before = self._workspace.watched, self._workspace.state
        key = self._workspace.notify(message)
        if key[0][0] == WATCHED:
            self._watcher.hear(message)
        # A watcher may open a new file between its creation and its first write.
        empty = dig(message, "params", "textDocument", "text") == ""
        if key[0][0] != WATCHED and not empty:
            self.heard.append(fingerprint(key, 0))
            self.last_call = stateless_fingerprint(key)
        if self.free and key[0][0] == DOCUMENT and self._jump(message, key):
            return
        step = self._matcher.change(key, self._workspace.state)
        if step is None and key[0][0] == WATCHED:
            self._doubt(self._explain.watcher(message))
            step = self._watcher.take_unmatched(message, watched)
        elif step is None and message["method"] == _EDIT and self._workspace.state == before:
            self._doubt(f"an unrecorded edit left {key[0][1]} as it was")  # a watcher's echo
        elif step is None and empty:
            self._doubt(f"{key[0][1]} is opened empty, which is not recorded")
        elif step is None:
            self._fail_change(self._explain.change(message, key[0]))
        elif self._matcher.horizon < step.index and self._watcher.assume_before(step):
            self._doubt(f"the file watcher's timing is not that of {self._script.where(step)}")
        if step is None:
            return
        self._reach = max(self._reach, step.index)
        recorded = dig(step.entry.body, "params", "textDocument", "version")
        if key[0][0] == DOCUMENT and isinstance(recorded, int):
            version = dig(message, "params", "textDocument", "version")
            if version != recorded or self._versions:
                self._versions[key[0][1], recorded] = version

    def _jump(self, message: Message, key: tuple[Topic, int]) -> bool:
        """Go to where the same documents are open and most is published about this one."""
        uri, state = key[0][1], self._workspace.state
        self._latest[uri] = dig(message, "params", "textDocument", "version")

        def merit(step: Step) -> tuple[int, bool]:
            after = map(self._steps.__getitem__, range(step.index + 1, len(self._steps)))
            said = takewhile(lambda one: one.role not in (CHANGE, REQUEST), after)
            uris = [percent_decode(str(dig(one.entry.body, "params", "uri"))) for one in said]
            return uris.count(uri), step.index >= self._matcher.horizon

        places = [step for step in self._steps if step.state == state and step.role == CHANGE]
        places = places or list(self._saved.calls(key, uri))
        if not places:  # on the way to a recorded state, or to a request that will fail
            return self.catching_up or not key[1] or bool(self._matcher.anywhere(key))
        best = max(places, key=merit)
        if best.index == self._matcher.horizon and best.key == key:
            return False
        self._seek(best.index + 1)
        self._reach = best.index
        return True

    def _fail_change(self, text: str) -> None:
        """A notification has no answer to fail, so tell the client, and fail what waits on it."""
        params = {"type": 1, "message": f"replay: {text}"}
        shown = {"jsonrpc": "2.0", "method": "window/showMessage", "params": params}
        self._events += [self._problem(text), Send(shown)]
        self._derailed = True
        for index in list(self._waiting):
            answer = self._steps[index].answer
            if answer and answer.index > self._matcher.horizon:
                for live in self._waiting.pop(index):
                    refusal = error_response(live["id"], REQUEST_FAILED, f"replay: {text}")
                    self._events.append(Send(refusal))

    def _on_reply(self, message: Message) -> None:
        request = self._asked.pop(id_of(message), None)
        if request is None:
            self._events.append(Problem(self._explain.stray_reply(message)))
        elif recorded := request.answer:
            method, rules = request.method, self._script.rules
            was, now = outcome(method, recorded.entry.body, rules), outcome(method, message, rules)
            if spelled(was) == spelled(now) or ("error" in was and "error" in now):
                return
            if _is_late_handler(method, was, now):
                where = self._script.where(recorded)
                self._doubt(f"the client had no handler for {method} yet, now or at {where}")
            else:
                self._events.append(Problem(self._explain.reply(recorded, was, now)))

    def _report_unused(self) -> None:
        if self._strict and (unused := self._matcher.unused()):
            self._events.append(Problem(self._explain.unused(unused)))
        self._strict = False

    def _run(self) -> None:
        self._release_held()
        while self._cursor < len(self._steps) and not self._blocks(self._steps[self._cursor]):
            step = self._steps[self._cursor]
            self._cursor += 1
            if step.role in (PUSH, STDERR):
                self._keep_pace(step)
                self._push(step)
            elif step.role in (ANSWER, PROGRESS) and (request := step.request):
                for live in self._waiting.get(request.index, ()):
                    self._keep_pace(step)
                    self._deliver(step, request, live)
                self._forget_if_over(request)
            elif step.role == EXIT:
                self._report_unused()
                self._events.append(Exit(step.entry.body, self._words.reveal(step.entry.stderr)))

    def _keep_pace(self, step: Step) -> None:
        if seconds := self._pace.wait(step.gap):
            self._events.append(Sleep(seconds))

    def _blocks(self, step: Step) -> bool:
        if step.role == REQUEST:
            return step.index > self._reach
        if step.role == CHANGE:
            return step.index >= self._matcher.horizon
        if step.role == REPLY:
            return id_of(step.entry.body) in self._asked and not self._closing
        if step.role == END:
            return step.entry.body in _BY_FORCE or not (self._ended or step.index < self._reach)
        return False

    def _push(self, step: Step) -> None:
        if step.entry.kind != "message":
            text = self._words.reveal(step.entry.body)
            self._events.append(Stderr(text) if step.role == STDERR else Write(encode_raw(text)))
            return
        if is_request(step.entry.body):
            self._asked[id_of(step.entry.body)] = step
        self._events.append(Send(self._revealed(step)))

    def _deliver(self, step: Step, request: Step, live: Message) -> None:
        """Send an answer or a progress report under the live request's id or token."""
        if step.role == PROGRESS:
            message = self._revealed(step)
            for name in TOKENS:
                recorded, token = dig(request.entry.body, "params", name), dig(live, "params", name)
                if token is not None and recorded == step.entry.body["params"]["token"]:
                    message["params"]["token"] = token
                    self._events.append(Send(message))
                    return
        elif request.was_cancelled and not self._gave_up(request, live):
            self._held.append((request, live))
            self._events.append(Note(self._explain.held(request)))
        else:
            self._events.append(Send({**self._revealed(step), "id": live["id"]}))

    def _gave_up(self, request: Step, live: Message) -> bool:
        """Whether the client has cancelled a request, or gone on to what followed its answer."""
        answered = request.answer.index if request.answer else 0
        return id_of(live) in self._cancelled or self._reach > answered

    def _release_held(self) -> None:
        for request, live in list(self._held):
            if request.answer and self._gave_up(request, live):
                self._held.remove((request, live))
                self._deliver(request.answer, request, live)

    def _revealed(self, step: Step) -> Message:
        body = (
            self._renumbered(step.entry.body) if self._versions or self._latest else step.entry.body
        )
        message: Message = self._words.reveal(body)
        return message

    def _renumbered(self, value: Json) -> Json:
        """A copy that names documents by the live client's version numbers."""
        if isinstance(value, list):
            return [self._renumbered(item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {key: self._renumbered(item) for key, item in value.items()}
        if isinstance(uri := copy.get("uri"), str) and isinstance(old := copy.get("version"), int):
            uri = percent_decode(uri)
            latest = self._latest.get(uri)
            copy["version"] = self._versions.get((uri, old), old) if latest is None else latest
        return copy


def _is_late_handler(method: str, was: Json, now: Json) -> bool:
    """Whether "method not found", then or now, is a race that changes nothing for the server.

    A client that now lacks a handler would have met another server, if its reply said anything.
    """
    if dig(was, "error", "code") == METHOD_NOT_FOUND:
        return True
    result = was.get("result")
    said_nothing = not any(result) if isinstance(result, list) else not result
    allowed_progress = method == "window/workDoneProgress/create"
    return dig(now, "error", "code") == METHOD_NOT_FOUND and said_nothing and not allowed_progress


def encode_raw(text: str) -> bytes:
    """The bytes that a "raw" entry stands for."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")
