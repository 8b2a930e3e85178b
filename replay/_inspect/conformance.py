"""Checks both sides of a session against JSON-RPC and the LSP specification."""

from collections.abc import Iterator

from replay._format.messages import Message, dig, id_of, is_request
from replay._format.transcript import CLIENT, SERVER, Entry, Transcript
from replay._inspect.shapes import flaws_in, is_request_method, is_standard, may_send
from replay.uris import percent_decode

Breach = tuple[str, str]  # a rule's name, and what happened

_ALLOWED_WHILE_STARTING = (
    "window/showMessage",
    "window/logMessage",
    "window/showMessageRequest",
    "telemetry/event",
    "$/progress",
)


def breaches(transcript: Transcript) -> Iterator[tuple[Entry, str, str]]:
    session = _Session(speaks_lsp=any(map(_shows_lsp, transcript.entries)))
    for entry in transcript.entries:
        for rule, text in session.check(entry):
            yield entry, rule, text
    if not (transcript.cut_off or transcript.killed):
        for entry in session.unanswered():
            other = SERVER if entry.sender == CLIENT else CLIENT
            yield entry, "unanswered", f"the {other} never answered this {entry.method}"


def _shows_lsp(entry: Entry) -> bool:
    """Other JSON-RPC protocols borrow LSP's framing and the names of its lifecycle."""
    method = entry.method or ""
    announces = dig(entry.body, "params", "capabilities") is not None
    return is_standard(method) and (announces or method.startswith(("textDocument/", "workspace/")))


def _check_shape(sender: str, method: str, part: str, message: Message) -> Iterator[Breach]:
    for path, text in flaws_in(method, part, message.get(part)):
        field = ".".join("*" if isinstance(key, int) else key for key in path)
        yield "shape", f"{method} from the {sender}: {field} {text}"


class _Session:
    def __init__(self, *, speaks_lsp: bool) -> None:
        self._speaks_lsp = speaks_lsp
        self._open: dict[tuple[str, str], Entry] = {}
        self._sent: set[str] = set()  # the client's lifecycle messages so far
        self._started = False
        self._versions: dict[str, object] = {}

    def unanswered(self) -> list[Entry]:
        return list(self._open.values())

    def check(self, entry: Entry) -> Iterator[Breach]:
        if entry.kind == "raw" and self._speaks_lsp:
            yield "jsonrpc", f"the {entry.sender} wrote bytes that are no message; log to stderr"
        if entry.kind != "message":
            return
        if entry.body.get("jsonrpc") != "2.0":
            yield "jsonrpc", f'a message of the {entry.sender} lacks "jsonrpc": "2.0"'
        if entry.method is None:
            yield from self._check_response(entry.sender, entry.body)
        else:
            yield from self._check_call(entry, entry.method)

    def _check_response(self, sender: str, message: Message) -> Iterator[Breach]:
        request = self._open.pop((SERVER if sender == CLIENT else CLIENT, id_of(message)), None)
        if request is None and message.get("id") is not None:
            yield "jsonrpc", f"the {sender} answered request {id_of(message)}, which is not open"
        if ("result" in message) == ("error" in message):
            yield "jsonrpc", f"a response of the {sender} must have one of result and error"
        elif "error" in message:
            code, text = dig(message, "error", "code"), dig(message, "error", "message")
            if type(code) is not int or type(text) is not str:
                yield "jsonrpc", "an error must have an integer code and a string message"
        elif request and (method := request.method):
            self._started |= method == "initialize"
            if self._speaks_lsp and is_standard(method) and is_request_method(method):
                yield from _check_shape(sender, method, "result", message)

    def _check_call(self, entry: Entry, method: str) -> Iterator[Breach]:
        sender, message = entry.sender, entry.body
        if is_request(message):
            if type(message["id"]) not in (int, str):
                yield "jsonrpc", f"the id of {method} must be an integer or a string"
            if (sender, id_of(message)) in self._open:
                yield "jsonrpc", f"the {sender} reused id {id_of(message)} before its answer"
            self._open[sender, id_of(message)] = entry
        if self._speaks_lsp and is_standard(method):
            if not may_send(sender, method):
                yield "jsonrpc", f"{method} is not the {sender}'s to send"
            if is_request(message) != is_request_method(method):
                yield "jsonrpc", f"{method} must {'not ' * is_request(message)}have an id"
            yield from _check_shape(sender, method, "params", message)
        if self._speaks_lsp and (fault := self._out_of_order(sender, method)):
            yield "lifecycle", fault
        if sender == CLIENT and (fault := self._out_of_sync(method, message)):
            yield "version", fault

    def _out_of_order(self, sender: str, method: str) -> str | None:
        if sender == SERVER:
            early = not self._started and method not in _ALLOWED_WHILE_STARTING
            return f"the server sent {method} before it answered initialize" if early else None
        before = set(self._sent)
        if method in ("initialize", "initialized", "shutdown", "exit"):
            self._sent.add(method)
        if method in before and (self._started or method != "initialize"):
            return f"the client sent {method} twice"
        if method == "exit":
            return None if "shutdown" in before else "the client sent exit without shutdown"
        if "shutdown" in before:
            return f"the client sent {method} after shutdown"
        if method != "initialize" and not self._started:
            return f"the client sent {method} before initialize was answered"
        if not method.startswith("initialize") and "initialized" not in before:
            return f"the client sent {method} before initialized"
        return None

    def _out_of_sync(self, method: str, message: Message) -> str | None:
        document = dig(message, "params", "textDocument")
        uri, version = percent_decode(str(dig(document, "uri"))), dig(document, "version")
        was_open, last = uri in self._versions, self._versions.get(uri)
        if method == "textDocument/didOpen":
            self._versions[uri] = version
            return f"the client opened {uri}, which is open" if was_open else None
        if method not in ("textDocument/didChange", "textDocument/didClose"):
            return None
        if not was_open:
            return f"the client sent {method} for {uri}, which is not open"
        if method == "textDocument/didClose":
            del self._versions[uri]
            return None
        self._versions[uri] = version
        if isinstance(version, int) and isinstance(last, int) and version <= last:
            return f"the version of {uri} went from {last} to {version}; it must go up"
        return None
