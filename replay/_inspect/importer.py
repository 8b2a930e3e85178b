"""`replay import`: the log of gopls, VS Code, Neovim or Helix, as a transcript."""

import re
from pathlib import Path

from replay._format.errors import TranscriptError
from replay._format.files import replace_file
from replay._format.messages import StrPath, id_of, is_request
from replay._format.placeholders import announced_root
from replay._format.rules import Rules
from replay._format.transcript import (
    Entry,
    Transcript,
    as_utf8,
    encode_transcript,
    read_input,
    read_transcript,
)
from replay._inspect.editor_logs import parse_editor_log
from replay._inspect.traces import parse_trace
from replay._record.scribe import Scribe


def import_trace(
    trace: StrPath,
    output: StrPath,
    *,
    root: str | None = None,
    rules: Rules | None = None,
    server: str | None = None,
) -> Transcript:
    """Convert a trace and write the transcript.

    `root` is the workspace root on the machine that made the trace. It is needed only if the trace
    starts after `initialize`. `server` chooses among those of a Helix log.
    """
    text = as_utf8(read_input(trace, transcript=False)).decode(errors="replace")
    found = parse_editor_log(text, str(trace), server) or parse_trace(text, str(trace))
    entries = _without_orphans(found)
    if not entries:
        raise TranscriptError(
            f"{trace}:1: no LSP messages found; give the log of `gopls -rpc.trace`, of `hx -v`, "
            'of Neovim at level "debug", or of VS Code with "trace.server" at "verbose"'
        )
    root = root or next(filter(None, (announced_root(entry.body) for entry in entries)), "")
    rules = rules or Rules()
    if home := re.match(r"/(home|Users)/[^/]+|/root\b|[A-Za-z]:\\Users\\[^\\]+", root):
        rules = Rules(variables={"HOME": home[0]}).merged(rules)
    scribe = Scribe(command=(), root=root, fallback_root="", rules=rules, local=False)
    for entry in entries:
        scribe.add(entry)
    replace_file(Path(output), encode_transcript(scribe.header(), scribe.settled_entries()))
    return read_transcript(output)


def _without_orphans(entries: list[Entry]) -> list[Entry]:
    """An excerpt can hold answers to requests from before its start."""
    asked = set()
    kept = []
    for entry in entries:
        if is_request(entry.body):
            asked.add(id_of(entry.body))
        if entry.method or id_of(entry.body) in asked:
            kept.append(entry)
    return kept
