"""Each host's files, and their text once the relay is in them. Pure, but for a look at a program.

A merge raises `ValueError` where it cannot keep what is there.
"""

import contextlib
import os
import shutil
import tomllib
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from relay.agents.hosts import commands, jsonc

_NAME = "relay"
# Room for a cold start and one query, at their default budgets. A host that gives up says nothing.
_HOOK_SECONDS = 120


@dataclass(frozen=True)
class Wish:
    program: str
    # Whether the user named the program, so that it replaces one that is there and still works.
    insist: bool = False
    # None keeps what an installed hook does; a new one then advises.
    block: bool | None = None
    # Whether to replace a program that no longer exists.
    repair: bool = True

    def replaces(self, program: str) -> bool:
        gone = os.path.isabs(program) and shutil.which(program) is None  # noqa: PTH117
        return program != self.program and (self.insist or (gone and self.repair))


Merge = Callable[[str, Wish], str]


def _json_server(text: str, wish: Wish, *, section: str, extra: Mapping[str, str]) -> str:
    text = _as_object(text)
    entry = _at(jsonc.load(text), [section, _NAME], dict)
    if entry is None:
        return jsonc.put(text, [section, _NAME], {**extra, **_server(wish)})
    if _needs_program(entry, wish):
        return jsonc.put(text, [section, _NAME, "command"], wish.program)
    return text


def _toml_server(text: str, wish: Wish) -> str:
    try:
        wanted = tomllib.loads(text)
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    entry = _at(wanted, ["mcp_servers", _NAME], dict)
    if entry is not None and not _needs_program(entry, wish):
        return text
    fields = _server(wish) if entry is None else {"command": wish.program}
    wanted.setdefault("mcp_servers", {}).setdefault(_NAME, {}).update(fields)
    # tomlkit can put a new table above top-level keys, which then fall into it. So read it back.
    for draft in _toml_drafts(text, fields):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(draft) == wanted:
                return draft
    raise ValueError("the server cannot be added without changing other settings")


def _toml_drafts(text: str, fields: Mapping[str, Any]) -> Iterator[str]:
    """With a new table at the end; then edited in place, for an inline or existing table."""
    gap = "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    yield f"{text}{gap}[mcp_servers.{_NAME}]\n{tomlkit.dumps(fields)}"
    with contextlib.suppress(TOMLKitError, KeyError, RecursionError):
        document: MutableMapping[str, Any] = tomlkit.parse(text)
        servers = document["mcp_servers"]
        if _NAME in servers:
            servers[_NAME].update(fields)
        else:
            servers[_NAME] = fields
        yield tomlkit.dumps(document)


def _server(wish: Wish) -> dict[str, Any]:
    return {"command": wish.program, "args": ["serve"]}


def _needs_program(entry: Mapping[str, Any], wish: Wish) -> bool:
    program, args = entry.get("command"), entry.get("args")
    if not (isinstance(program, str) and isinstance(args, list) and "serve" in args):
        raise ValueError(f"another MCP server is called {_NAME}")
    # After a launcher such as `uv run`, the relay is one of the args, and the user's own choice.
    is_launched = any(commands.PROGRAM.fullmatch(str(a)) for a in args[: args.index("serve")])
    return not is_launched and wish.replaces(program)


def _hook(text: str, wish: Wish, *, event: str, matcher: str | None, grouped: bool) -> str:
    text = _as_object(text)
    entries = _at(jsonc.load(text), ["hooks", event], list) or []
    ours = [
        (place, command, found)
        for place, command in _commands(entries, ["hooks", event])
        if (found := commands.parse(command))
    ]
    for place, command, found in ours:
        revised = found.revised(wish.program if wish.replaces(found.program) else None, wish.block)
        if revised != command:
            text = jsonc.put(text, [*place, "command"], revised)
    if ours:
        return text
    command = f"{commands.quote(wish.program)} hook{' --block' if wish.block else ''}"
    handler = {"type": "command", "command": command, "timeout": _HOOK_SECONDS}
    entry = ({"matcher": matcher} if matcher else {}) | (
        {"hooks": [handler]} if grouped else handler
    )
    return jsonc.put(text, ["hooks", event, len(entries)], entry)


def _cursor_hooks(text: str, wish: Wish) -> str:
    text = _as_object(text)
    if "version" not in jsonc.load(text):
        text = jsonc.put(text, ["version"], 1)
    for event in ("preToolUse", "postToolUse"):  # the second delivers the advice of the first
        text = _hook(text, wish, event=event, matcher="Write|Delete", grouped=False)
    return text


def _commands(entries: object, place: jsonc.Place) -> Iterator[tuple[jsonc.Place, str]]:
    for index, entry in enumerate(entries if isinstance(entries, list) else []):
        if isinstance(entry, dict):
            if isinstance(entry.get("command"), str):
                yield [*place, index], entry["command"]
            yield from _commands(entry.get("hooks"), [*place, index, "hooks"])


def _as_object(text: str) -> str:
    if jsonc.is_blank(text):
        return f"{text.rstrip()}\n{{}}\n".lstrip()
    if not isinstance(jsonc.load(text), dict):
        raise ValueError("it does not hold a JSON object")
    return text


def _at(value: Any, keys: Sequence[str], kind: type) -> Any:
    """What is under the keys, if anything."""
    for depth, key in enumerate(keys, 1):
        if (value := value.get(key)) is None:
            return None
        wanted = kind if depth == len(keys) else dict
        if not isinstance(value, wanted):
            noun = "an array" if wanted is list else "a table of names and values"
            raise ValueError(f"{'.'.join(keys[:depth])} is not {noun}")
    return value


@dataclass(frozen=True)
class Host:
    files: Mapping[str, Merge]
    next_step: str


_STDIO = {"type": "stdio"}
_before_tool = partial(_hook, event="PreToolUse")

HOSTS = {
    "claude": Host(
        {
            ".mcp.json": partial(_json_server, section="mcpServers", extra=_STDIO),
            ".claude/settings.json": partial(
                _before_tool, matcher="Write|Edit|MultiEdit", grouped=True
            ),
        },
        "Start Claude Code here and approve the server; /mcp and /hooks show both.",
    ),
    "codex": Host(
        {
            ".codex/config.toml": _toml_server,
            ".codex/hooks.json": partial(_before_tool, matcher="apply_patch", grouped=True),
        },
        "Start Codex here, trust the project, and accept the hook under /hooks.",
    ),
    "cursor": Host(
        {
            ".cursor/mcp.json": partial(_json_server, section="mcpServers", extra=_STDIO),
            ".cursor/hooks.json": _cursor_hooks,
        },
        "Open this folder in Cursor as a trusted workspace, and enable the server.",
    ),
    "vscode": Host(
        {
            ".vscode/mcp.json": partial(_json_server, section="servers", extra=_STDIO),
            # VS Code applies no matcher, so the hook hears of every tool.
            ".github/hooks/relay.json": partial(_before_tool, matcher=None, grouped=False),
        },
        "Open this folder in VS Code, and trust the server when it starts.",
    ),
}
