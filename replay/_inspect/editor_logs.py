"""Parses the logs of Neovim and Helix, which have a line for each message. No I/O."""

import re
from collections.abc import Iterator

from replay._format.errors import TranscriptError
from replay._format.messages import Message, decode_object, encode
from replay._format.transcript import CLIENT, SERVER, Entry
from replay._inspect.lua import parse_lua
from replay._inspect.traces import Clock

_NEOVIM = re.compile(
    r'\[(?:DEBUG|TRACE)\]\[(?P<time>[^\]]{1,40})\] [^"]{0,500}"rpc\.(?P<way>send|receive)"\s+(?={)'
)
_HELIX = re.compile(
    r"(?P<time>\S{1,40}) helix_lsp::transport \[INFO\] (?:(?P<server>\S+) )?(?P<way>->|<-) (?={)"
)


def parse_editor_log(text: str, name: str, server: str | None) -> list[Entry]:
    """The last session, since editors append. Helix names its servers, and `server` picks one."""
    sessions: dict[str, list[tuple[str, Entry]]] = {}
    for found, entry in _messages(text, name):
        session = sessions.setdefault(found.groupdict().get("server") or "", [])
        if entry.method == "initialize":
            session.clear()
        elif _answers_initialize(entry) and any(_answers_initialize(one) for _, one in session):
            raise TranscriptError(
                f"{name}:{entry.line}: two servers speak here, and the log does not tell them "
                "apart; capture it again with one server"
            )
        session.append((found["time"], entry))
    if sessions and (server not in sessions if server else len(sessions) > 1):
        names = ", ".join(sorted(filter(None, sessions))) or "this log names none"
        raise TranscriptError(f"{name}:1: choose a server with --server: {names}")
    clock, chosen = Clock(), sessions.get(server or next(iter(sessions), ""), [])
    for time, entry in chosen:
        entry.ms = clock.elapsed(time)
    return [entry for _, entry in chosen]


def _answers_initialize(entry: Entry) -> bool:
    result = entry.body.get("result")
    return entry.sender == SERVER and isinstance(result, dict) and "capabilities" in result


def _messages(text: str, name: str) -> Iterator[tuple[re.Match[str], Entry]]:
    lines = text.rstrip().split("\n")
    for number, line in enumerate(lines, 1):
        line = line.lstrip("> \t")
        if found := _NEOVIM.match(line) or _HELIX.match(line):
            try:
                message = _decode(line[found.end() :], lua=found.re is _NEOVIM)
            except ValueError as error:
                if number == len(lines) > 1:  # the paste ends inside its last message
                    return
                raise TranscriptError(
                    f"{name}:{number}: this message is damaged ({error}); it may have been "
                    "shortened or wrapped when pasted. Use the original log, or delete the line"
                ) from None
            if "jsonrpc" in message:  # older Helix logs each result again, bare
                sender = CLIENT if found["way"] in ("send", "->") else SERVER
                yield found, Entry(sender, "message", message, line=number)


def _decode(text: str, *, lua: bool) -> Message:
    message = decode_object(encode(parse_lua(text)) if lua else text.encode())
    # Neovim forgets a null that it receives.
    return message if {"method", "error"} & message.keys() else {"result": None, **message}
