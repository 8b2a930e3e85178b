"""`scope`, `complete` and `type`: questions about one place in one file."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from relay.budget import Budget, Cancel
from relay.errors import RelayError
from relay.gopls.connection import RefusedError
from relay.queries.by_gopls import finish_loading
from relay.queries.change import Change, read_change, read_position
from relay.queries.project import Project
from relay.queries.survey import Surveyor
from relay.source.text import Position, position_at

MOST_SYMBOLS = 200
DEFAULT_ENTRIES = 50

_FUNC, _PACKAGE, _KEYWORD, _SNIPPET = 3, 9, 14, 15
_BUILTIN_FUNCTIONS = """append cap clear close complex copy delete imag len make max min new panic
    print println real recover"""
_BUILTIN_OTHERS = """any bool byte comparable complex64 complex128 error false float32 float64 int
    int8 int16 int32 int64 iota nil rune string true uint uint8 uint16 uint32 uint64 uintptr"""
_FUNCTION = re.compile(r"\nfunc (\w+)")
# At the top level gopls completes only keywords; in an empty function, every name of the package.
_PROBE = "\nfunc _() {\n"
_NOTHING_THERE = re.compile(r"no (identifier|object|enclosing|selector)|not found")


def scope(project: Project, params: Mapping[str, Any], cancel: Cancel) -> dict[str, Any]:
    change = read_change(params, project.tree, project.pins)
    position = read_position(params, change)
    symbols = _names(project, change, position, cancel) if position else []
    if not symbols:
        text = change.text + _PROBE
        position = position_at(text, len(text))
        probed = Change(change.file, {}, {**change.after, change.file: text + "\n}\n"}, ())
        symbols = _names(project, probed, position, cancel)
        symbols.sort(key=lambda entry: (entry["kind"] == _PACKAGE, entry["name"]))
        position = position_at(change.text, len(change.text))
    assert position is not None
    symbols = project.discipline.rank(change.file, change.after, *position, symbols)
    result = {"skipped": [], **project.discipline.scope(change.file, change.after)}
    return {"symbols": symbols[:MOST_SYMBOLS], "omitted": len(symbols[MOST_SYMBOLS:]), **result}


def complete(project: Project, params: Mapping[str, Any], cancel: Cancel) -> dict[str, Any]:
    change = read_change(params, project.tree, project.pins)
    position = _required_position(params, change)
    prefix = params.get("prefix", "")
    entries = [
        e for e in _entries(project, change, position, cancel) if e["name"].startswith(prefix)
    ]
    entries = project.discipline.rank(change.file, change.after, *position, entries)
    most = max(1, int(params.get("max", DEFAULT_ENTRIES)))
    return {"entries": entries[:most], "omitted": len(entries[most:])}


def type_at(project: Project, params: Mapping[str, Any], cancel: Cancel) -> dict[str, Any]:
    change = read_change(params, project.tree, project.pins)
    position = _required_position(params, change)
    if "at" in params:
        # A snippet ends after the name that it means, or after the bracket that follows it.
        last = params["at"].rpartition("\n")[2]
        back = len(last) - len(last.rstrip("()[]{}.,;: \t")) + 1
        position = Position(position.line, max(0, position.character - back))
    hover = _ask(project, change, "textDocument/hover", position, cancel)
    return split_hover(hover["contents"]["value"] if hover else "")


def split_hover(markdown: str) -> dict[str, str]:
    """gopls writes the declaration as a code block, then the doc comment, then the methods."""
    code, prose = [], []
    for index, part in enumerate(re.split(r"(?ms)^```go\n(.*?)\n```$", markdown)):
        if index % 2:
            code.append(part.strip())
        elif plain := re.sub(r"(?m)^---$", "", part).strip():
            plain = re.sub(r"(?<!\\)\[([^\]]*)\]\([^)]*\)", r"[\1]", plain)
            prose.append(re.sub(r"\\([^\w\s]|_)", r"\1", plain))
    if not code:
        code, prose = prose, []
    return {"display": "\n\n".join(code), "documentation": "\n\n".join(prose)}


def _required_position(params: Mapping[str, Any], change: Change) -> Position:
    position = read_position(params, change)
    if position is None:
        raise RelayError(
            "protocol", 'give position ("LINE:CHARACTER") or at (a snippet that ends at the place)'
        )
    return position


def _names(
    project: Project, change: Change, position: Position, cancel: Cancel
) -> list[dict[str, Any]]:
    """What is declared at a place: no keyword, and nothing that every Go file has."""
    tree = project.tree
    package = (f for f in tree.siblings(change.file, change.after) if f.endswith(".go"))
    own = {name for f in package for name in _FUNCTION.findall(tree.text(f, change.after) or "")}

    def is_builtin(entry: Mapping[str, Any]) -> bool:
        if entry["kind"] == _FUNC:
            return entry["name"] in _BUILTIN_FUNCTIONS.split() and entry["name"] not in own
        return not entry["type_text"] and entry["name"] in _BUILTIN_OTHERS.split()

    return [
        entry
        for entry in _entries(project, change, position, cancel)
        if entry["kind"] != _KEYWORD and entry["name"].isidentifier() and not is_builtin(entry)
    ]


def _entries(
    project: Project, change: Change, position: Position, cancel: Cancel
) -> list[dict[str, Any]]:
    reply = _ask(project, change, "textDocument/completion", position, cancel)
    items = (reply or {}).get("items") or []
    return [
        {
            "name": item["label"],
            "kind": item.get("kind", 1),
            "type_text": item.get("detail", ""),
            "unsafe": False,
        }
        for item in sorted(items, key=lambda item: item.get("sortText", ""))
        if item.get("kind") != _SNIPPET
    ]


def _ask(project: Project, change: Change, method: str, position: Position, cancel: Cancel) -> Any:
    file = change.file
    if not file.endswith(".go"):
        raise RelayError("protocol", f"{file} is not a Go file; name one that ends in .go")

    try:
        work = functools.partial(_reply, change, method, position)
        return project.ask_gopls(work, cancel)
    except RefusedError as error:
        raise RelayError("oracle-crashed", f"gopls refused {method}: {error}; ask again") from None


def _reply(
    change: Change, method: str, position: Position, surveyor: Surveyor, budget: Budget
) -> Any:
    file, reply = change.file, None
    surveyor.show(change.after, surveyor.tree.layout.affected_by([file])[:1])
    try:
        reply = surveyor.session.ask_at(method, file, position, budget)
    except RefusedError as error:
        if "no package metadata" not in str(error) and not _NOTHING_THERE.search(str(error)):
            raise
    # An empty answer is also what gopls gives about a file that it cannot check.
    if not (reply and reply.get("items", True)) and surveyor.session.unbuilt([file], budget):
        if finish_loading(surveyor, change.after, [file], budget):
            return _reply(change, method, position, surveyor, budget)
        raise RelayError(
            "workspace-unloadable",
            f"{file} is in no package of the current build; "
            "if it has build tags, start the relay with --tags",
        )
    return reply
