"""Storing a new recording over an old one, so that a review shows only what changed."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from replay._format.files import replace_file
from replay._format.messages import canonical
from replay._format.transcript import Entry, encode_transcript, read_if_sound, read_transcript

_LOGS = ("window/logMessage", "$/logTrace", "telemetry/event")
_CHANCE = re.compile(
    r"""
      \d+(?::\d\d){2}(?:[.,]\d+)? (?:\s?[AP]M)?     # a time of day
    | \d+[-/]\d+[-/]\d+                             # a date
    | \d+(?:\.\d+)?(?:e-\d+)? \s? (?:[nuµm]?s|secs?|seconds?|milliseconds?|[KMG]i?B)\b
    | \b(?i:pid|process|thread|port)\W{0,3}\d+
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b | \b0x[0-9a-f]+ | \d{4,}(?:\.\d+)?
    """,
    re.VERBOSE,
)


def is_log(entry: Entry) -> bool:
    return entry.kind == "stderr" or entry.method in _LOGS


def blurred(log: str) -> str:
    """A log's text without what differs on every run: clocks, durations, process ids."""
    return _CHANCE.sub("#", log)


def revised_entries(old: list[Entry], entries: list[Entry]) -> list[Entry]:
    """Lines that `old` has too stay as they were, and the rest keep their gaps."""
    if not old:
        return entries
    matcher = SequenceMatcher(None, [*map(_timeless, old)], [*map(_timeless, entries)])
    kept = {b + n: old[a + n] for a, b, size in matcher.get_matching_blocks() for n in range(size)}
    lines, shift = [], 0.0
    for index, entry in enumerate(entries):
        if index in kept:
            shift = kept[index].ms - entry.ms
        ms = round(max(entry.ms + shift, 0), 1)
        lines.append(
            kept.get(index) or Entry(entry.sender, entry.kind, entry.body, ms, 0, entry.stderr)
        )
    return lines


def store(draft: Path, path: Path) -> None:
    old, new = read_if_sound(path), read_transcript(draft)
    entries = revised_entries(old.entries if old else [], new.entries)
    replace_file(path, encode_transcript(new.header, entries))


def _timeless(entry: Entry) -> str:
    body = blurred(canonical(entry.body)) if is_log(entry) else entry.body
    return canonical([entry.sender, entry.kind, body, blurred(entry.stderr)])
