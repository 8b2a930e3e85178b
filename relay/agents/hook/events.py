"""A host's event, read as the writes that it announces. Pure.

Claude Code and Cursor spell a tool's input in snake case, VS Code in camel case; Codex, and VS Code
with some models, send a patch.
"""

from __future__ import annotations

import json
import os

from relay.base.limits import LARGEST_INPUT, OVER_THE_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WHOLE = ("Write", "create_file")
_REPLACING = ("Edit", "replace_string_in_file")
_SEVERAL = {"MultiEdit": "edits", "multi_replace_string_in_file": "replacements"}
# A second model turns its input into the edit, after the hook has run.
_SKETCHING = "insert_edit_into_file"
_ADD, _UPDATE, _DELETE = "*** Add File:", "*** Update File:", "*** Delete File:"
_MOVE, _END = "*** Move to:", "*** End Patch"


class EventError(Exception):
    """The input is no event of a host's."""


class Write:
    """What is about to happen to one file, which is named by its absolute path."""

    def __init__(
        self,
        file: str,
        *,
        content: str | None = None,
        edit: dict[str, Any] | None = None,
        hunks: list[str] | None = None,
        moved_from: str | None = None,
        delete: bool = False,
    ) -> None:
        self.file = file
        self.content, self.edit, self.hunks = content, edit, hunks
        self.moved_from = moved_from  # the file that `hunks` apply to, if not this one
        self.delete = delete

    @property
    def is_go(self) -> bool:
        return self.file.endswith(".go") or os.path.basename(self.file) in ("go.mod", "go.work")


class Event:
    def __init__(self, fields: dict[str, Any], cwd: str) -> None:
        name = str(fields.get("hook_event_name") or fields.get("hookEventName") or "PreToolUse")
        self.is_before = name.lower() == "pretooluse"
        self.from_cursor = "cursor_version" in fields
        self.tool = str(fields.get("tool_name", ""))
        self.id = str(fields.get("tool_use_id", ""))
        roots = fields.get("workspace_roots")
        folder = fields.get("cwd") or (roots[0] if isinstance(roots, list) and roots else "")
        self._folder = os.path.join(cwd, folder) if isinstance(folder, str) else cwd
        self.writes = self._writes(fields.get("tool_input")) if self.is_before else []

    def pack(self) -> dict[str, Any]:
        """As plain values, for the resident relay."""
        return vars(self) | {"writes": list(map(vars, self.writes))}

    @classmethod
    def unpack(cls, packed: dict[str, Any]) -> Event:
        event = cls.__new__(cls)
        vars(event).update(packed, writes=[Write(**write) for write in packed["writes"]])
        return event

    @property
    def go_writes(self) -> list[Write]:
        return [write for write in self.writes if write.is_go]

    @property
    def is_to_judge(self) -> bool:
        return bool(self.go_writes)

    def _writes(self, given: Any) -> list[Write]:
        if self.tool == "apply_patch":
            text = _text(given, "command", "input") if isinstance(given, dict) else given
            if not isinstance(text, str):
                raise EventError("the apply_patch event has no patch in tool_input")
            return self._patch(text)
        if self.tool not in (*_WHOLE, *_REPLACING, *_SEVERAL, _SKETCHING, "Delete"):
            return []
        if not isinstance(given, dict):
            raise EventError(f"the {self.tool} event has no object in tool_input")
        items = given.get(_SEVERAL.get(self.tool))
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            return [self._write(given | item) for item in items]
        return [self._write(given)]

    def _write(self, given: dict[str, Any]) -> Write:
        """With neither text nor edit where the input does not tell what will be written."""
        named = _text(given, "file_path", "filePath", "path")
        if not named:
            raise EventError(f"the {self.tool} event names no file in tool_input")
        file = self._path(named)
        old, new = _text(given, "old_string", "oldString"), _text(given, "new_string", "newString")
        if old and new is not None:
            every = given.get("replace_all") in (True, "true")
            return Write(file, edit={"old": old, "new": new, "all": every})
        # To replace nothing is the way to create a file with an editing tool.
        content = new if old == "" else _text(given, "content", "contents")
        return Write(file, content=content, delete=self.tool == "Delete")

    def _patch(self, patch: str) -> list[Write]:
        sections: list[tuple[str, str, list[str]]] = []
        for line in patch.replace("\r\n", "\n").split("\n"):
            if line.rstrip() == _END:
                break
            if kind := next((k for k in (_ADD, _UPDATE, _DELETE) if line.startswith(k)), None):
                sections.append((kind, self._path(line.removeprefix(kind).strip()), []))
            elif sections:
                sections[-1][2].append(line)
        writes = []
        for kind, file, body in sections:
            if kind == _ADD:
                text = "".join(f"{line[1:]}\n" for line in body if line[:1] == "+")
                writes.append(Write(file, content=text))
            elif kind == _DELETE:
                writes.append(Write(file, delete=True))
            elif body and body[0].startswith(_MOVE):
                target = self._path(body[0].removeprefix(_MOVE).strip())
                writes.append(Write(target, hunks=body[1:], moved_from=file))
                writes += [Write(file, delete=True)] if target != file else []
            else:
                writes.append(Write(file, hunks=body))
        return writes

    def _path(self, named: str) -> str:
        try:
            folder, name = os.path.split(os.path.join(self._folder, named))
            return os.path.join(os.path.realpath(folder), name)
        except ValueError:
            raise EventError(f"{named[:200]!r} is not a usable path") from None


def read(data: bytes, cwd: str = os.curdir) -> Event:
    """`cwd` stands in where the event gives a relative path and no folder."""
    if len(data) > LARGEST_INPUT:
        raise EventError(f"the event is {OVER_THE_LIMIT}")
    try:
        fields = json.loads(data)  # which knows a BOM, and UTF-16 from PowerShell
    except RecursionError:
        raise EventError("the event nests too deeply") from None
    except ValueError as error:
        raise EventError(f"stdin is not JSON ({error})") from None
    known = ("tool_name", "hook_event_name", "hookEventName")
    if not isinstance(fields, dict) or not any(key in fields for key in known):
        raise EventError("stdin is not an object with tool_name and tool_input")
    return Event(fields, cwd)


def _text(given: dict[str, Any], *keys: str) -> str | None:
    return next((given[key] for key in keys if isinstance(given.get(key), str)), None)
