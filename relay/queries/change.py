"""From a query's params to the change that it asks about."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relay.errors import RelayError
from relay.source.text import Position, line_at, normalise, position_at
from relay.workspace.tree import LARGEST_FILE, Overlays, Tree

_PLACES_LISTED = 5


@dataclass(frozen=True)
class Change:
    """The overlays without the change and with it. Both hold every file that the query names."""

    file: str
    before: Overlays
    after: Overlays
    named: tuple[str, ...]

    @property
    def text(self) -> str:
        return self.after[self.file] or ""

    @property
    def edited(self) -> list[str]:
        return [file for file in self.named if self.before[file] != self.after[file]]


def read_change(params: Mapping[str, Any], tree: Tree, pins: Mapping[str, str]) -> Change:
    before: dict[str, str | None] = dict(pins)
    after: dict[str, str | None] = dict(pins)
    named: list[str] = []
    for part in [params, *params.get("with", ())]:
        file = tree.paths.admit(part["file"])
        if file in named:
            raise RelayError("protocol", f"{file} is named twice; give all its edits in one place")
        ways = [key for key in ("content", "edits", "delete") if part.get(key, False) is not False]
        if part is params:
            ways = [way for way in ways if way != "delete"]
        if len(ways) > 1 or (not ways and part is not params):
            raise RelayError("protocol", f"give exactly one of content, edits or delete for {file}")
        current = tree.text(file, pins)
        if current is None and ways != ["content"]:
            raise RelayError("protocol", f"{file} does not exist; for a new file, give its content")
        if ways == ["content"]:
            text: str | None = normalise(part["content"])
        elif ways == ["edits"]:
            text = apply_edits(current or "", part["edits"], file)
        elif ways == ["delete"]:
            text = None
        else:
            # Asked with no text of its own, a pinned file's change is the pin.
            text, current = current, tree.text(file)
        for name in [file] if text is None else [file, *tree.aliases(file)]:
            before[name], after[name] = current, text
            named.append(name)
    return Change(named[0], before, after, tuple(dict.fromkeys(named)))


def apply_edits(text: str, edits: Sequence[Mapping[str, Any]], file: str) -> str:
    """Apply replacements in order, each to the result of the one before."""
    for index, edit in enumerate(edits):
        old, new = normalise(edit["old"]), normalise(edit["new"])
        what = f"edits[{index}].old"
        if not old:
            raise RelayError("protocol", f"{what} is empty; give the text to replace in {file}")
        if not edit.get("all") or old not in text:
            _find_once(text, old, what, file, "add more of the text around it, or set all")
        if len(text) + text.count(old) * (len(new) - len(old)) > LARGEST_FILE:
            raise RelayError("protocol", f"edits[{index}] takes {file} over the limit of 32 MB")
        text = text.replace(old, new)
    return text


def read_position(params: Mapping[str, Any], change: Change) -> Position | None:
    """The place that `position` or `at` names in the changed text, if either is given."""
    text = change.text
    if "at" in params:
        if "position" in params:
            raise RelayError("protocol", "give either position or at, not both")
        snippet = normalise(params["at"])
        start = _find_once(text, snippet, "at", change.file, "add more of the text before it")
        return position_at(text, start + len(snippet))
    given = params.get("position")
    if given is None:
        return None
    pair = given.split(":") if isinstance(given, str) else (given["line"], given["character"])
    line, character = map(int, pair)
    last = text.count("\n") + 1
    if not 1 <= line <= last:
        raise RelayError(
            "protocol", f"{change.file} has no line {line}; its lines run from 1 to {last}"
        )
    return Position(line, min(character, len(line_at(text, line))))


def _find_once(text: str, snippet: str, what: str, file: str, remedy: str) -> int:
    starts = [text.find(snippet)]
    while starts[-1] >= 0 and len(starts) <= _PLACES_LISTED:
        starts.append(text.find(snippet, starts[-1] + 1))
    found = [start for start in starts if start >= 0]
    if len(found) == 1:
        return found[0]
    quoted = f"{what} ({snippet[:80]!r})"
    if found:
        lines = ", ".join(str(position_at(text, start).line) for start in found[:_PLACES_LISTED])
        more = " and more" if len(found) > _PLACES_LISTED else ""
        raise RelayError(
            "protocol", f"{quoted} is ambiguous in {file}: it is at lines {lines}{more}; {remedy}"
        )
    raise RelayError(
        "protocol", f"{quoted} is not in {file}{_nearest(text, snippet)}; copy the text exactly"
    )


def _nearest(text: str, snippet: str) -> str:
    lines = [line.strip()[:200] for line in text.split("\n", 20_000)[:20_000]]
    close = difflib.get_close_matches(snippet.strip().partition("\n")[0][:200], lines, 1)
    return f" (the nearest is line {lines.index(close[0]) + 1}: {close[0]!r})" if close else ""
