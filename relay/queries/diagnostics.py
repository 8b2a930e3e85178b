"""A problem in a file, in the protocol's units, whichever tool found it."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from relay.gopls.session import Reports
from relay.source.constraints import ARCHITECTURES, SYSTEMS
from relay.source.text import Position, from_utf16, line_at, printable

_CATEGORIES = {1: "error", 2: "warning", 3: "information", 4: "hint"}
_TWIN = " (see details)"
# gopls's push channel, and only that, names the platform when it is not this machine's.
_PLATFORM = re.compile(r" \[(?:(?:{}),?)+\]$".format("|".join(SYSTEMS + ARCHITECTURES)))
_LONGEST_SOURCE_LINE = 200


class Location(NamedTuple):
    file: str
    line: int
    character: int
    message: str


@dataclass(frozen=True, order=True)
class Diagnostic:
    file: str
    start: Position
    end: Position
    category: str
    source: str
    code: str
    message: str
    source_line: str
    related: tuple[Location, ...] = ()
    # gopls repeats an error at each of its related places. Such a twin is folded into the original.
    twin: bool = False
    introduced: bool = False

    @classmethod
    def at(
        cls, file: str, text: str, start: Position, source: str, code: str, message: str
    ) -> "Diagnostic":
        """An error at one point of a file's text."""
        return cls(
            file, start, start, "error", source, code, message, _quote(line_at(text, start.line))
        )

    @property
    def is_error(self) -> bool:
        return self.category == "error"

    @property
    def is_syntax(self) -> bool:
        return self.source == "syntax"

    def to_json(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "category": self.category,
            "message": self.message,
            "line": self.start.line,
            "character": self.start.character,
            "end_line": self.end.line,
            "end_character": self.end.character,
            "source": self.source,
            "introduced": self.introduced,
            "source_line": self.source_line,
            "related": [location._asdict() for location in self.related],
        }


def from_lsp(
    reports: Reports,
    text_of: Callable[[str], str | None],
    name_of: Callable[[str], str],
    shorten: Callable[[str], str],
) -> list[Diagnostic]:
    @functools.cache
    def lines(file: str) -> list[str]:
        return (text_of(file) or "").split("\n")

    def line(file: str, place: Mapping[str, int]) -> str:
        return "".join(lines(file)[place["line"] : place["line"] + 1])

    def position(file: str, place: Mapping[str, int]) -> Position:
        return Position(place["line"] + 1, from_utf16(line(file, place), place["character"]))

    def location(item: Mapping[str, Any]) -> Location:
        file = name_of(item["location"]["uri"])
        return Location(file, *position(file, item["location"]["range"]["start"]), item["message"])

    def diagnostic(file: str, item: Mapping[str, Any]) -> Diagnostic:
        message = shorten(_PLATFORM.sub("", item["message"]))
        source = item.get("source", "")
        code = str(item.get("code") or "default")
        return Diagnostic(
            file=file,
            start=position(file, item["range"]["start"]),
            end=position(file, item["range"]["end"]),
            category=_CATEGORIES.get(item.get("severity", 1), "error"),
            source=source,
            code=source if code == "default" else code,
            message=message.removesuffix(_TWIN),
            source_line=_quote(line(file, item["range"]["start"])),
            related=tuple(map(location, item.get("relatedInformation") or ())),
            twin=message.endswith(_TWIN),
        )

    return sorted({diagnostic(file, item) for file, items in reports.items() for item in items})


def fold_twins(found: Iterable[Diagnostic], file: str) -> list[Diagnostic]:
    """Each error once. One that has a place in `file` is reported there."""
    found = list(found)
    originals = {(d.file, *d.start, d.message): d for d in found if not d.twin}
    moved: dict[tuple[object, ...], Diagnostic] = {}
    for twin in (d for d in found if d.twin and d.related):
        origin = twin.related[0]
        key = (*origin[:3], twin.message)
        if (twin.file == file != origin.file or key not in originals) and key not in moved:
            related = (origin._replace(message="the other place of this error"),)
            moved[key] = replace(twin, twin=False, related=related)
    kept = [d for d in found if not d.twin and (d.file, *d.start, d.message) not in moved]
    return sorted([*kept, *moved.values()])


def _quote(line: str) -> str:
    return printable(line[:_LONGEST_SOURCE_LINE])
