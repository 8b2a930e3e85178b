"""A host's event: the moment of the turn that it marks, and the writes that it announces. Pure."""

import json
import os
from typing import Any, NamedTuple, Self

from relay.agents import roots
from relay.agents.hook import tools
from relay.base.limits import LARGEST_INPUT, OVER_THE_LIMIT

_MOMENTS = {
    "start": (
        "sessionstart",
        "userpromptsubmit",
        "beforesubmitprompt",
        "beforeagent",
        "subagentstart",
    ),
    "before": ("pretooluse", "beforetool"),
    "after": ("posttooluse", "posttoolusefailure", "posttoolbatch", "aftertool"),
    "stop": ("stop", "afteragent", "subagentstop"),
    "end": ("sessionend",),
}
_WRITING = (
    *("Write", "create_file", "write_file", "write", "Delete"),
    *("Edit", "replace_string_in_file", "replace", "edit"),
    "insert_edit_into_file",  # a second model turns its input into the edit, after the hook has run
)
_SEVERAL = {"MultiEdit": "edits", "multi_replace_string_in_file": "replacements"}
_ADD, _UPDATE, _DELETE = "*** Add File:", "*** Update File:", "*** Delete File:"
_MOVE, _END = "*** Move to:", "*** End Patch"


class EventError(Exception):
    """The input is no event of a host's."""


class AnnouncedWrite(NamedTuple):
    """What is about to happen to one file, which is named by its absolute path."""

    file: str
    content: str | None = None
    edit: tuple[str, str, bool] | None = None
    hunks: tuple[str, ...] | None = None
    moved_from: str | None = None  # the file that `hunks` apply to, if not this one
    delete: bool = False

    @property
    def is_go(self) -> bool:
        return roots.is_go(self.file)


class Event:
    """`moment` is start, before, after, stop or end; or empty, for an event of no interest."""

    def __init__(self, fields: dict[str, Any], cwd: str) -> None:
        self.name = _text(fields, "hook_event_name", "hookEventName") or "PreToolUse"
        self.moment = next((m for m, names in _MOMENTS.items() if self.name.lower() in names), "")
        self.opens_session = self.name.lower() == "sessionstart"
        self.is_compaction = self.opens_session and fields.get("source") == "compact"
        # Hosts read each other's settings, so only the event tells who sent it. Codex speaks as
        # Claude Code does, VS Code as Copilot, and the plugin for opencode as Gemini.
        self.dialect = (
            "cursor"
            if "cursor_version" in fields
            else "gemini"
            if self.name.startswith(("Before", "After"))
            else "copilot"
            if "timestamp" in fields
            else "claude"
        )
        # These hosts send only the tools that a matcher names. Only Codex has a turn_id.
        is_filtered = self.dialect in ("cursor", "gemini") or "turn_id" in fields
        self.may_miss_tools = is_filtered and not fields.get("sends_every_tool")
        tops = fields.get("workspace_roots")
        folder = fields.get("cwd") or (tops[0] if isinstance(tops, list) and tops else "")
        # In full, since the resident relay that takes the event has another working folder.
        self.folder = os.path.abspath(os.path.join(cwd, folder) if isinstance(folder, str) else cwd)
        # In Copilot CLI a subagent has a session of its own, and names its parent's.
        sessions = ("parent_agent_id", "conversation_id", "session_id", "sessionId")
        self.session = _text(fields, *sessions) or self.folder
        self.agent = _text(fields, "agent_id") or ""
        # There a subagent's Stop cannot be refused. Its SubagentStop, which follows, can.
        self.is_only_notice = "parent_agent_id" in fields and self.name == "Stop"
        self.subagents = _running_subagents(fields.get("background_tasks"))
        given, call = fields.get("tool_input"), _text(fields, "tool_use_id")
        # The same before a tool call and after it.
        self.call = call or json.dumps(given, sort_keys=True)
        # Whether the host gives the model what the hook says before a call.
        self.hears_before = self.dialect == "claude" or (self.dialect == "copilot" and bool(call))
        self.is_repeat = bool(fields.get("stop_hook_active") or fields.get("loop_count"))
        # Claude Code has an event for the end of a batch. Codex and Cursor make one call at a time.
        self.comes_in_batches = self.dialect in ("copilot", "gemini")
        batch = fields.get("tool_calls")
        self.ends_batch = isinstance(batch, list)
        self.writes: list[AnnouncedWrite] = []
        # The ids of its calls, the files that they write, and those that they have failed to.
        self.calls = [self.call]
        self.files: list[str] = []
        self.failed: list[str] = []
        self.files_read: list[str] = []
        self.commands: list[str] = []
        self.command_folders: list[str] = []
        # A command is a call that may write anything: the shell, or a tool of an MCP server.
        self.runs_command = self.in_background = self.delegates = self.moves = False
        if self.moment in ("before", "after"):
            for each in batch if isinstance(batch, list) else [fields]:
                self._note_call(each if isinstance(each, dict) else {})
        is_aborted = fields.get("status") in ("aborted", "error")
        is_unnamed = self.name.lower().startswith("subagent") and not self.agent
        if is_aborted or is_unnamed or not self._matters(fields):
            self.moment = ""

    def _note_call(self, call: dict[str, Any]) -> None:
        tool, given = str(call.get("tool_name", "")), call.get("tool_input")
        self.calls.append(_text(call, "tool_use_id") or self.call)
        if self.moment == "after" and isinstance(given, dict) and tool != "apply_patch":
            named = tools.go_files_read(tool, given)
            self.files_read += (os.path.join(self.folder, file) for file in named)
        if tools.is_harmless(tool):
            return
        if tools.delegates(tool) or tools.moves(tool):
            self.delegates |= tools.delegates(tool)
            self.moves |= tools.moves(tool)
            return
        try:
            writes = self._writes(tool, given)
        except EventError:
            if self.moment == "before":
                raise
            writes = None  # it is made by now, and might be any file
        if writes is not None:
            has_failed = self.name.lower() == "posttoolusefailure" or tools.has_failed(call)
            (self.failed if has_failed else self.files).extend(write.file for write in writes)
            self.writes += writes if self.moment == "before" else []
            return
        arguments = given if isinstance(given, dict) else {}
        self.runs_command = True
        self.in_background |= tools.is_in_background(arguments)
        self.commands.append(tools.command_in(arguments))
        self.command_folders += tools.folders_in(arguments)

    def _matters(self, fields: dict[str, Any]) -> bool:
        if self.moment == "before":
            return "tool_name" in fields and bool(self.files or self.runs_command)
        acts = self.files or self.failed or self.runs_command or self.delegates or self.moves
        return self.moment != "after" or bool(acts)

    def pack(self) -> dict[str, Any]:
        """As plain values, for the resident relay."""
        return vars(self) | {"writes": list(map(tuple, self.writes))}

    @classmethod
    def unpack(cls, packed: dict[str, Any]) -> Self:
        event = cls.__new__(cls)
        vars(event).update(packed, writes=[AnnouncedWrite(*write) for write in packed["writes"]])
        return event

    @property
    def go_writes(self) -> list[AnnouncedWrite]:
        return [write for write in self.writes if write.is_go]

    def _writes(self, tool: str, given: Any) -> list[AnnouncedWrite] | None:
        """None for a tool that does not say what it writes."""
        if tool not in (*_WRITING, *_SEVERAL, "apply_patch"):
            return None
        if isinstance(given, dict) and tool == "apply_patch":
            given = _text(given, "command", "input", "patchText")
        if isinstance(given, str):
            return self._patch(given)
        if not isinstance(given, dict):
            raise EventError(f"the {tool} event has no object or patch in tool_input")
        items = given.get(_SEVERAL.get(tool))
        if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            items = [] if given.get("command") == "view" else [{}]
        return [self._write(tool, given | item) for item in items]

    def _write(self, tool: str, given: dict[str, Any]) -> AnnouncedWrite:
        """With neither text nor edit where the input does not tell what will be written."""
        named = _text(given, *tools.FILE_ARGUMENTS)
        if not named:
            raise EventError(f"the {tool} event names no file in tool_input")
        old = _text(given, "old_string", "oldString", "old_str")
        new = _text(given, "new_string", "newString", "new_str")
        if old and new is not None:
            flags = (given.get(key) for key in ("replace_all", "replaceAll", "allow_multiple"))
            return AnnouncedWrite(
                self._path(named), edit=(old, new, any(f in (True, "true") for f in flags))
            )
        # To replace nothing is the way to create a file with an editing tool.
        content = new if old == "" else _text(given, "content", "contents", "file_text")
        return AnnouncedWrite(self._path(named), content=content, delete=tool == "Delete")

    def _patch(self, patch: str) -> list[AnnouncedWrite]:
        sections: list[tuple[str, str, list[str]]] = []
        for line in patch.replace("\r\n", "\n").split("\n"):
            if (bare := line.strip()) == _END:
                break
            if kind := next((k for k in (_ADD, _UPDATE, _DELETE) if bare.startswith(k)), None):
                sections.append((kind, self._path(bare.removeprefix(kind).strip()), []))
            elif sections:
                sections[-1][2].append(line)
        writes = []
        for kind, file, body in sections:
            if kind == _ADD:
                text = "".join(f"{line[1:]}\n" for line in body if line[:1] == "+")
                writes.append(AnnouncedWrite(file, content=text))
            elif kind == _DELETE:
                writes.append(AnnouncedWrite(file, delete=True))
            elif body and body[0].startswith(_MOVE):
                target = self._path(body[0].removeprefix(_MOVE).strip())
                writes.append(AnnouncedWrite(target, hunks=tuple(body[1:]), moved_from=file))
                writes += [AnnouncedWrite(file, delete=True)] if target != file else []
            else:
                writes.append(AnnouncedWrite(file, hunks=tuple(body)))
        return writes

    def _path(self, named: str) -> str:
        try:
            folder, name = os.path.split(os.path.join(self.folder, named))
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
    known = ("tool_name", "hook_event_name", "hookEventName", "sessionId")
    if not isinstance(fields, dict) or not any(key in fields for key in known):
        raise EventError("stdin is not an object with tool_name and tool_input")
    return Event(fields, cwd)


def _running_subagents(tasks: object) -> list[str] | None:
    """None where the host does not say."""
    if not isinstance(tasks, list):
        return None
    running = (
        t for t in tasks if isinstance(t, dict) and t.get("status") in ("running", "pending")
    )
    return [str(task.get("id")) for task in running if task.get("type") != "shell"]


def _text(given: dict[str, Any], *keys: str) -> str | None:
    return next((given[key] for key in keys if isinstance(given.get(key), str)), None)
