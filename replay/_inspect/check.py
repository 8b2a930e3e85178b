"""`replay check`: a transcript's format, its LSP conformance, and what it leaks."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from replay._format.messages import MAX_DEPTH, Message, StrPath, decode_object
from replay._format.transcript import Transcript, as_utf8, parse_transcript, read_input
from replay._inspect.conformance import breaches
from replay._inspect.leaks import leaks
from replay._play.textdiff import clip

_SCHEMA = "v1.schema.json"


@dataclass(frozen=True)
class Finding:
    """One thing wrong with a transcript. `count` is how often; `line` is the first time."""

    path: str
    line: int
    rule: str
    text: str
    count: int = 1

    def __str__(self) -> str:
        again = f" ({self.count} times)" if self.count > 1 else ""
        return f"{self.path}:{self.line}: {self.rule}: {self.text}{again}"


def check_transcript(path: StrPath) -> list[Finding]:
    """Everything wrong with a transcript, by line; TranscriptError if it cannot be read at all."""
    data = read_input(path)
    transcript = parse_transcript(data, str(path))
    lines: dict[tuple[str, str], list[int]] = {}
    for line, rule, text in _problems(transcript, as_utf8(data).split(b"\n")):
        lines.setdefault((rule, text), []).append(line)
    findings = [Finding(str(path), min(at), *what, len(at)) for what, at in lines.items()]
    return sorted(findings, key=lambda finding: finding.line)


def _problems(transcript: Transcript, lines: list[bytes]) -> Iterator[tuple[int, str, str]]:
    definitions = transcript_schema()["$defs"]
    header, entry_schema = (
        Draft202012Validator({**definitions[name], "$defs": definitions})
        for name in ("header", "entry")
    )
    first = next(number for number, line in enumerate(lines, 1) if line.strip())
    for number in [first, *(entry.line for entry in transcript.entries)]:
        fields = decode_object(lines[number - 1], MAX_DEPTH + 1)
        message = fields.get("message")
        if isinstance(message, dict):  # the schema has nothing on its inside, and errors quote it
            fields["message"] = {}
        if error := best_match((header if number == first else entry_schema).iter_errors(fields)):
            yield number, "format", clip(error.message, 200)
        for rule, text in leaks(message or fields):
            yield number, rule, text
    for entry, rule, text in breaches(transcript):
        yield entry.line, rule, text
    if transcript.cut_off:
        last = transcript.entries[-1].line if transcript.entries else first
        yield last, "cut-off", "the recording stops here, before the session did"


def transcript_schema() -> Message:
    """The JSON Schema of a line: from the wheel, or from the checkout of an editable install."""
    package = Path(__file__).parents[1]
    shipped = package / "schemas" / _SCHEMA
    path = shipped if shipped.is_file() else package.parent / "schemas" / "transcript" / _SCHEMA
    return dict(json.loads(path.read_bytes()))
