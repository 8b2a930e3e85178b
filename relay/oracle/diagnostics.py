"""Making diagnostics: from gopls's reports, or at a place in a text."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from relay.base.errors import RelayError
from relay.base.model import Diagnostic, Location, Overlays, Position
from relay.go.text import from_utf16, line_at, printable
from relay.go.tree import Tree
from relay.gopls.session import Reports

_CATEGORIES = {1: "error", 2: "warning", 3: "information", 4: "hint"}
_TWIN = " (see details)"
# gopls's push channel, and only that, names the platform when it is not this machine's.
_PLATFORM = re.compile(r" \[(?:[a-z][a-z0-9]+|386)(?:,[a-z0-9]+)?\]$")
_LONGEST_SOURCE_LINE = 200


def error_at(
    file: str, text: str, start: Position, source: str, code: str, message: str
) -> Diagnostic:
    """An error at one point of a file's text."""
    line = _quote(line_at(text, start.line))
    return Diagnostic(file, start, start, "error", source, code, message, line)


def from_lsp(
    reports: Reports, tree: Tree, overlays: Overlays, name_of: Callable[[str], str]
) -> list[Diagnostic]:
    @functools.cache
    def lines(file: str) -> list[str]:
        try:
            return (tree.text(file, overlays) or "").split("\n")
        except RelayError:  # it is too large to quote, but its errors count
            return []

    def line(file: str, place: Mapping[str, int]) -> str:
        return "".join(lines(file)[place["line"] : place["line"] + 1])

    def position(file: str, place: Mapping[str, int]) -> Position:
        return Position(place["line"] + 1, from_utf16(line(file, place), place["character"]))

    def location(item: Mapping[str, Any]) -> Location:
        file = name_of(item["location"]["uri"])
        return Location(file, *position(file, item["location"]["range"]["start"]), item["message"])

    def diagnostic(file: str, item: Mapping[str, Any]) -> Diagnostic:
        message = tree.paths.shorten(_PLATFORM.sub("", item["message"]))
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
