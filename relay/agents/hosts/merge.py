"""The text of a host's file with the relay put in, or taken out. Pure, but for a look at a program.

A merge raises `ValueError` where it cannot keep what is there. An empty text stands for no file.
"""

import contextlib
import json
import os
import re
import shutil
import tomllib
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from relay.agents.hosts import commands, jsonc

_NAME = "relay"
# Room for a cold start and one query, at their default budgets. A host that gives up says nothing.
_HOOK_SECONDS = 120
_QUIET = "--quiet-outside-go"
# Codex passes a server no variable that is not listed.
_VARIABLES = """GOOS GOARCH GOFLAGS GOWORK GOENV GOEXPERIMENT GOTOOLCHAIN GOROOT GOPATH GOBIN
    GOCACHE GOMODCACHE GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB CC CXX PKG_CONFIG_PATH
    CGO_ENABLED CGO_CFLAGS CGO_LDFLAGS XDG_CONFIG_HOME XDG_CACHE_HOME XDG_STATE_HOME GO_AI_NATIVE_GO
    GO_AI_NATIVE_GOPLS GO_AI_NATIVE_TAGS GO_AI_NATIVE_EXTRACT GO_AI_NATIVE_USAGE"""
# Or the tools miss the first turn. With `required`, a missing relay would keep Codex from starting.
_GRACE = "mcp_optional_startup_grace_ms"
_GRACE_LINE = f"{_GRACE} = 10000 # for relay\n"
# Those that earlier releases wrote, which miss the shell or MCP tools. A user's own stays.
OLD_MATCHERS = (
    "Write|Edit|MultiEdit",
    "apply_patch",
    "apply_patch|Bash",
    "^(write_file|replace)$",
    "^(write_file|replace|run_shell_command)$",
    "Write|Delete",
    "Write|Delete|Shell",
)
_PLUGIN_LINE = re.compile(r"^const relay = (\{.*\})$", re.MULTILINE)


@dataclass(frozen=True)
class SetupOptions:
    program: str
    # Whether the user named the program, so that it replaces one that is there and still works.
    insist: bool = False
    # The hook's flags to set or clear. Others stay as they are.
    flags: Mapping[str, bool] = field(default_factory=dict)
    # Whether to replace a program that no longer exists.
    repair: bool = True
    for_user: bool = False
    remove: bool = False

    def replaces(self, program: str) -> bool:
        gone = os.path.isabs(program) and shutil.which(program) is None  # noqa: PTH117
        return program != self.program and (self.insist or (gone and self.repair))

    def server(self, *, knows_folder: bool = True) -> dict[str, Any]:
        """`knows_folder` is false for an editor, which starts the server outside any project."""
        quiet = [_QUIET] if self.for_user and knows_folder else []
        return {"command": self.program, "args": ["serve", *quiet]}


Merge = Callable[[str, SetupOptions], str]


def json_server(
    text: str,
    options: SetupOptions,
    *,
    section: str,
    extra: Mapping[str, object],
    knows_folder: bool = True,
) -> str:
    original, text = text, _as_object(text)
    entry = _at(jsonc.load(text), [section, _NAME], dict)
    if options.remove:
        return _without(text, [section, _NAME]) if entry and _is_ours(entry) else original
    if entry is None:
        return jsonc.put(
            text, [section, _NAME], {**extra, **options.server(knows_folder=knows_folder)}
        )
    for key, value in _revision(
        entry, options, {k: v for k, v in extra.items() if k != "type"}
    ).items():
        text = jsonc.put(text, [section, _NAME, key], value)
    return text


def toml_server(text: str, options: SetupOptions) -> str:
    text = _toml_table(text, options)
    if options.remove:
        return text.replace(_GRACE_LINE, "")
    return text if _GRACE in tomllib.loads(text) else _GRACE_LINE + text


def _toml_table(text: str, options: SetupOptions) -> str:
    try:
        wanted = tomllib.loads(text)
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    entry = _at(wanted, ["mcp_servers", _NAME], dict)
    extra = {"env_vars": _VARIABLES.split()}
    if options.remove:
        fields = None
        if not (entry and _is_ours(entry)):
            return text
        del wanted["mcp_servers"][_NAME]
    elif fields := options.server() | extra if entry is None else _revision(entry, options, extra):
        wanted.setdefault("mcp_servers", {}).setdefault(_NAME, {}).update(fields)
    else:
        return text
    # tomlkit can put a new table above top-level keys, which then fall into it. So read it back.
    for draft in _toml_drafts(text, fields):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if {"mcp_servers": {}} | tomllib.loads(draft) == wanted:
                return draft
    raise ValueError("the server cannot be changed without changing other settings")


def _toml_drafts(text: str, fields: Mapping[str, Any] | None) -> Iterator[str]:
    """With a new table at the end; then edited in place. No fields take the table out."""
    gap = "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    yield f"{text}{gap}[mcp_servers.{_NAME}]\n{tomlkit.dumps(fields or {})}"
    with contextlib.suppress(TOMLKitError, KeyError, RecursionError):
        document: MutableMapping[str, Any] = tomlkit.parse(text)
        servers = document["mcp_servers"]
        if fields is None:
            del servers[_NAME]
        elif _NAME in servers:
            servers[_NAME].update(fields)
        else:
            servers[_NAME] = fields
        yield tomlkit.dumps(document)


def _is_ours(entry: Mapping[str, Any]) -> bool:
    args = entry.get("args")
    return isinstance(entry.get("command"), str) and isinstance(args, list) and "serve" in args


def _revision(
    entry: Mapping[str, Any], options: SetupOptions, extra: Mapping[str, Any]
) -> dict[str, Any]:
    """The fields to set in a server that is there."""
    if not _is_ours(entry):
        raise ValueError(f"another MCP server is called {_NAME}")
    # After a launcher such as `uv run`, the relay is one of the args, and the user's own choice.
    before = entry["args"][: entry["args"].index("serve")]
    is_launched = any(commands.PROGRAM.fullmatch(str(word)) for word in before)
    program = (
        {"command": options.program}
        if not is_launched and options.replaces(entry["command"])
        else {}
    )
    return {key: value for key, value in extra.items() if key not in entry} | program


def hooks(
    text: str,
    options: SetupOptions,
    *,
    events: Mapping[str, str | None],
    grouped: bool = True,
    per_second: int = 1,
    version: int | None = None,
) -> str:
    """`events` gives each one's matcher. A new entry takes the command of one that is there."""
    original, text = text, _as_object(text)
    if options.remove:
        while text and (ours := our_hooks(jsonc.load(text))):
            original = text = _without(text, ours[0][0])
        return original
    if version and "version" not in jsonc.load(text):
        text = jsonc.put(text, ["version"], version)
    installed = {}
    for place, found in our_hooks(jsonc.load(text)):
        program = options.program if options.replaces(found.program) else None
        installed[place[1]] = found.revised(program, options.flags)
        if installed[place[1]] != found.whole:
            text = jsonc.put(text, [*place, "command"], installed[place[1]])
        event, entry = str(place[1]), jsonc.load(text)["hooks"][place[1]][place[2]]
        if entry.get("matcher") in OLD_MATCHERS and events.get(event) and _is_alone(entry):
            text = jsonc.put(text, [*place[:3], "matcher"], events[event])
    fresh = commands.HookCommand(
        "", commands.quote(options.program), " hook", "", is_launched=False
    )
    command = next(iter(installed.values()), fresh.revised(None, options.flags))
    handler = {"type": "command", "command": command, "timeout": _HOOK_SECONDS * per_second}
    for event, matcher in events.items():
        count = len(_at(jsonc.load(text), ["hooks", event], list) or [])
        if event not in installed:
            entry = {"matcher": matcher} if matcher else {}
            entry |= {"hooks": [handler]} if grouped else handler
            text = jsonc.put(text, ["hooks", event, count], entry)
    return text


def _is_alone(entry: Mapping[str, Any]) -> bool:
    """A wider matcher would also run the user's hooks in the same group."""
    return len(entry.get("hooks", ())) <= 1


def matchers(document: Any) -> dict[str, Any]:
    """The events on which our hook runs, each with its matcher."""
    places = (place for place, _ in our_hooks(document))
    return {str(p[1]): document["hooks"][p[1]][p[2]].get("matcher") for p in places}


def our_hooks(document: Any) -> list[tuple[jsonc.Place, commands.HookCommand]]:
    def within(entries: object, place: jsonc.Place) -> Iterator[tuple[jsonc.Place, Any]]:
        for index, entry in enumerate(entries if isinstance(entries, list) else []):
            if isinstance(entry, dict):
                if isinstance(entry.get("command"), str):
                    yield [*place, index], commands.parse(entry["command"])
                yield from within(entry.get("hooks"), [*place, index, "hooks"])

    events = _at(document or {}, ["hooks"], dict) or {}
    return [f for name, each in events.items() for f in within(each, ["hooks", name]) if f[1]]


def opencode_plugin(text: str, options: SetupOptions) -> str:
    line = _PLUGIN_LINE.search(text)
    if text.strip() and not line:
        raise ValueError("it is another plugin")
    if options.remove:
        return ""
    own = {"program": options.program, "hook": ["hook"], "serve": options.server()["args"]}
    own |= json.loads(line[1]) if line else {}
    own["program"] = options.program if options.replaces(str(own["program"])) else own["program"]
    flags = dict.fromkeys(own["hook"], True) | dict(options.flags)
    own["hook"] = [flag for flag, is_set in flags.items() if is_set]
    template = files(__package__).joinpath("opencode.js").read_text("utf-8")
    return _PLUGIN_LINE.sub(lambda _: f"const relay = {json.dumps(own)}", template)


def _without(text: str, place: jsonc.Place) -> str:
    """Whatever held nothing else goes too, up to the file itself."""
    holders = [jsonc.load(text)]
    for step in place[:-1]:
        holders.append(holders[-1][step])
    place = list(place)
    while place:
        holder = holders.pop()
        if len({*holder} - {"matcher", "version"} if isinstance(holder, dict) else holder) > 1:
            break
        if not place[1:] and not jsonc.has_comments(text):
            return ""
        if not place[1:]:
            break
        place.pop()
    return jsonc.drop(text, place)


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
