"""A name that the type checker does not know, and the text with another in its place."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from relay.base.model import Candidate, Diagnostic, Position
from relay.go.reader import Reader
from relay.go.text import line_at
from relay.names import imports

Kind = Literal["name", "exported", "member", "path"]

_MESSAGES: Sequence[tuple[Kind, str]] = (
    ("exported", r"undefined: (?P<owner>\w+)\.(?P<word>\w+)"),
    ("exported", r"name (?P<word>\w+) not exported by package (?P<owner>\w+)"),
    ("name", r"undefined(?: array length|:) (?P<word>\w+)"),
    ("member", r".*\.(?P<word>\w+) undefined \(type (?P<owner>.*?) has no (field or )?method "),
    ("member", r".*\.(?P<word>\w+) undefined \(cannot refer to unexported "),
    ("member", r"unknown field (?P<word>\w+) in struct literal of type (?P<owner>[^,]*)"),
    ("member", r"cannot refer to unexported field (?P<word>\w+) in .* type (?P<owner>.*)"),
)


class Slip(NamedTuple):
    error: Diagnostic
    kind: Kind
    word: str
    at: Position
    # The package as the file calls it, or the type, that lacks the word.
    owner: str = ""
    # The name after the word and a dot, where the word may stand for a package.
    member: str = ""


def slip_of(error: Diagnostic, text: str) -> Slip | None:
    line, (number, start) = line_at(text, error.start.line), error.start
    for kind, pattern in _MESSAGES:
        said = re.match(pattern, error.message, re.DOTALL)
        word = said and re.compile(rf"\b{said['word']}\b(?:\.(\w+))?").search(line, start)
        if said and word:
            owner, member = said.groupdict().get("owner", ""), word[1] or ""
            if kind == "exported":  # the message has the package's own name, the file may not
                qualifier = re.search(r"(\w+)\.$", line[: word.start()])
                if not qualifier:
                    return None
                owner = qualifier[1]
            at = Position(number, word.start())
            return Slip(error, kind, said["word"], at, owner, member if kind == "name" else "")
    return None


def repaired(
    file: str, text: str, repairs: Iterable[tuple[Slip, Candidate]], reader: Reader
) -> tuple[str, list[str]]:
    """The text with each candidate written, and the imports that this left unused and removed."""
    lines, wanted, left = text.split("\n"), {}, set()
    for slip, candidate in sorted(repairs, key=lambda repair: repair[0].at, reverse=True):
        number, start = slip.at
        end = start + len(slip.word)
        if slip.kind == "exported":
            start -= len(slip.owner) + 1
            left.add(slip.owner)
        if candidate.name.rpartition(".")[2] == slip.member:
            end += len(slip.member) + 1
        lines[number - 1] = lines[number - 1][:start] + candidate.name + lines[number - 1][end:]
        if candidate.needs:
            wanted[candidate.needs] = candidate.name.partition(".")[0]
    text, dropped = "\n".join(lines), []
    source = reader.source(file, text)
    left = {name for name in left if name in wanted.values() or not source.members_used(name)}
    for index, (path, alias) in reversed(list(enumerate(source.imports))):
        if left & ({alias} if alias else {imports.usual_name(path), path.split("/")[-1]}):
            text = imports.without_import(text, source, index)
            dropped.append(path)
    for path, name in wanted.items():
        text = imports.with_import(text, source, path, name)
    return text, dropped
