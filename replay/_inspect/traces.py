"""Parses the trace format of VS Code's LSP client, which gopls also writes. No I/O.

Both log from the client's side: "Sending" is the client, "Received" the server.
"""

import json
import re

from replay._format.errors import TranscriptError
from replay._format.messages import INTERNAL_ERROR, Json, Message, decode_object, dig, encode
from replay._format.transcript import CLIENT, SERVER, Entry

_REQUEST_CANCELLED = -32800
_DAY_MS = 86_400_000

_QUOTE_MARKS = re.compile(r"^[ \t]*(?:> ?)+", re.MULTILINE)
_RECORD = re.compile(
    r"^[ \t]*(?:"
    r"\[Error - (?P<gopls_error>Sent|Received)\] (?P<error_time>[^#\n]{1,40})#"
    r"|\[(?:Trace|LSP|Info|Warn|Error|Debug) *- (?P<time>[^\]\n]{1,40})\] "
    r"|\d{4}-\d\d-\d\d (?P<channel_time>[\d:.]+) \[\w+\] (?:\[(?:Trace|LSP) *- [^\]\n]{1,40}\] )?"
    r")",
    re.MULTILINE,
)
_HEADLINE = re.compile(
    r"(?P<verb>Sending|Received) (?P<kind>request|notification|response) "
    r"'(?P<method>[^'\s]*)(?: - \((?P<id>[^\n]*?)\))?'(?P<rest>[^\n]*)"
)
_PAYLOAD = re.compile(r"^[ \t]*(Params|Result|Error data): ?", re.MULTILINE)
_FAILURE = re.compile(r"Request failed: (.*?) \((-?\d+)\)\.", re.DOTALL)


def parse_trace(text: str, name: str) -> list[Entry]:
    """The messages of a trace. Prose, code fences and other log lines around them are skipped."""
    text = _QUOTE_MARKS.sub("", text.replace("\r\n", "\n"))
    records = list(_RECORD.finditer(text))
    entries: list[Entry] = []
    clock = Clock()
    line, counted, verbose = 1, 0, False
    for record, following in zip(records, [*records[1:], None], strict=False):
        line, counted = line + text.count("\n", counted, record.start()), record.start()
        body = text[record.end() : following.start() if following else None]
        try:
            found = _gopls_error(record, body) if record["gopls_error"] else _message(body)
        except (ValueError, RecursionError) as error:
            if following is None and entries:  # the paste ends inside its last message
                break
            reason = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise TranscriptError(
                f"{name}:{line}: this message's JSON is damaged ({reason}); it may have been "
                "shortened or wrapped when pasted. Use the original log, or delete the message"
            ) from None
        if found:
            verbose |= bool({"params", "error"} & found[1].keys() or found[1].get("result"))
            when = record["time"] or record["error_time"] or record["channel_time"]
            entries.append(Entry(found[0], "message", found[1], clock.elapsed(when), line))
    if entries and not verbose:
        raise TranscriptError(
            f"{name}:{entries[0].line}: the trace names its messages but has no payloads; "
            'set "trace.server" to "verbose" and capture it again'
        )
    return entries


def _message(body: str) -> tuple[str, Message] | None:
    if body.startswith('{"isLSPMessage"'):
        logged = _json_at(body, 0)
        sender = CLIENT if str(dig(logged, "type")).startswith("send") else SERVER
        return sender, decode_object(encode(dig(logged, "message")))
    headline = _HEADLINE.match(body)
    if headline is None:
        return None
    message: Message = {"jsonrpc": "2.0"}
    if headline["id"] is not None:
        message["id"] = _id(headline["id"])
    marker = _PAYLOAD.search(body)
    payload = _json_at(body, marker.end()) if marker else None
    if headline["kind"] != "response":
        message["method"] = headline["method"]
        if payload is not None:
            message["params"] = payload
    elif failure := _FAILURE.search(body, 0, marker.start() if marker else len(body)):
        data = {} if payload is None else {"data": payload}
        message["error"] = {"code": int(failure[2]), "message": failure[1], **data}
    else:
        message["result"] = payload
    return CLIENT if headline["verb"] == "Sending" else SERVER, message


def _gopls_error(record: re.Match[str], body: str) -> tuple[str, Message]:
    """gopls logs an error's text but not its code."""
    request_id, _, text = body.partition("\n\n")[0].strip().partition(" ")
    code = _REQUEST_CANCELLED if text.endswith("JSON RPC cancelled") else INTERNAL_ERROR
    message = {"jsonrpc": "2.0", "id": _id(request_id), "error": {"code": code, "message": text}}
    return CLIENT if record["gopls_error"] == "Sent" else SERVER, message


def _id(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text


def _json_at(body: str, start: int) -> Json:
    if body[start : start + 1] in ("", "\n"):
        return None
    value, _ = json.JSONDecoder().raw_decode(body, start)
    return decode_object(encode({"value": value}))["value"]  # holds it to a transcript's limits


class Clock:
    """Milliseconds since the first record, from times of day in any locale's spelling."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._elapsed = 0

    def elapsed(self, text: str) -> int:
        if time := re.search(r"(\d\d?)[:.](\d\d)[:.](\d\d)(?:[.,](\d{3}))?", text):
            hours, minutes, seconds, ms = (int(part or 0) for part in time.groups())
            now = ((hours * 60 + minutes) * 60 + seconds) * 1000 + ms
            # Modulo 12 hours, so that AM, PM and midnight need no care.
            step = 0 if self._last is None else (now - self._last) % (_DAY_MS // 2)
            if step < _DAY_MS // 2 - 60_000:  # anything else is a record logged out of order
                self._last, self._elapsed = now, self._elapsed + step
        return self._elapsed
