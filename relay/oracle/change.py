"""From a query to the change that it asks about."""

import difflib
import re
from collections.abc import Mapping

from relay.base.errors import RelayError
from relay.base.limits import LARGEST_INPUT, OVER_THE_LIMIT
from relay.base.model import Change, Position
from relay.base.query import Edit, Query
from relay.go.text import line_at, normalise, position_at
from relay.go.tree import Tree

_PLACES_LISTED = 5


def folder_named(query: Query, tree: Tree) -> str | None:
    """The folder that a `validate` names in place of a file, as `a`, `a/...` or `./...`."""
    first = query.writes[0]
    if first.ways or first.file.endswith(".go"):
        return None
    folder = tree.paths.admit(re.sub(r"(^|[/\\])\.\.\.$", r"\1.", first.file))
    return folder if tree.paths.absolute(folder).is_dir() else None


def read_change(query: Query, tree: Tree, pins: Mapping[str, str]) -> Change:
    before: dict[str, str | None] = dict(pins)
    after: dict[str, str | None] = dict(pins)
    named: list[str] = []
    for write in query.writes:
        file = tree.paths.admit(write.file)
        if file in named:
            raise RelayError("protocol", f"{file} is named twice; give all its edits in one place")
        if write.ways > 1 or (named and not write.ways):
            raise RelayError("protocol", f"give exactly one of content, edits or delete for {file}")
        text = current = tree.text(file, pins)
        if write.content is not None:
            text = normalise(write.content)
        elif current is None:
            raise RelayError("protocol", f"{file} does not exist; for a new file, give its content")
        elif write.edits is not None:
            for index, edit in enumerate(write.edits):
                text = apply_edit(text or "", edit, file, f"edits[{index}].old")
        elif write.delete:
            text = None
        else:  # Asked with no text of its own, a pinned file's change is the pin.
            current = tree.text(file)
        before[file], after[file] = current, text
        named.append(file)
    for file in (given := dict(after)):
        for alias in tree.aliases(file, given):
            if file in named and after[file] is None and alias not in given:
                _refuse_to_dangle(alias, file, tree)
            if alias not in named and (file in named or alias not in after):
                before[alias], after[alias] = before[file], after[file]
                named += [alias] if file in named else []
    return Change(named[0] if named else ".", before, after, tuple(named))


def _refuse_to_dangle(alias: str, deleted: str, tree: Tree) -> None:
    """An overlay cannot show a link that leads nowhere."""
    path = tree.paths.absolute(alias)
    if alias.endswith(".go") and path.is_symlink():
        raise RelayError(
            "protocol",
            f"{alias} is a link to {deleted}, and go refuses a dangling one; delete it too",
        )


def apply_edit(text: str, edit: Edit, file: str, what: str) -> str:
    """`what` is the client's name for the text to replace."""
    old, new = normalise(edit.old), normalise(edit.new)
    if not old:
        raise RelayError("protocol", f"{what} is empty; give the text to replace in {file}")
    if not edit.everywhere or old not in text:
        _find_once(text, old, what, file, "add more of the text around it, or set all")
    if len(text) + text.count(old) * (len(new) - len(old)) > LARGEST_INPUT:
        raise RelayError("protocol", f"replacing {what} takes {file} {OVER_THE_LIMIT}; split it")
    return text.replace(old, new)


def read_position(query: Query, change: Change) -> Position | None:
    """The place that `position` or `at` names in the changed text, if either is given."""
    text = change.text
    if query.at is not None:
        if query.position:
            raise RelayError("protocol", "give either position or at, not both")
        snippet = normalise(query.at)
        start = _find_once(text, snippet, "at", change.file, "add more of the text before it")
        return position_at(text, start + len(snippet))
    if query.position is None:
        return None
    line, character = query.position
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
