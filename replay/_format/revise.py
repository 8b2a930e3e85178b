"""Storing a new recording over an old one, so that a review shows only what changed."""

import contextlib
from difflib import SequenceMatcher
from pathlib import Path

from replay._format.errors import TranscriptError
from replay._format.files import replace_file
from replay._format.messages import Message, canonical
from replay._format.transcript import Entry, encode_transcript, read_transcript


def old_entries(path: Path) -> list[Entry]:
    """What a transcript holds, if there is a readable one."""
    with contextlib.suppress(TranscriptError):
        return read_transcript(path).entries if path.is_file() else []
    return []


def revised(old: list[Entry], header: Message, entries: list[Entry]) -> bytes:
    """The new transcript. Lines that `old` has too keep their time, and the rest their gaps."""
    if not old:
        return encode_transcript(header, entries)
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
    return encode_transcript(header, lines)


def store(draft: Path, path: Path) -> None:
    new = read_transcript(draft)
    replace_file(path, revised(old_entries(path), new.header, new.entries))


def _timeless(entry: Entry) -> str:
    return canonical([entry.sender, entry.kind, entry.body, entry.stderr])
