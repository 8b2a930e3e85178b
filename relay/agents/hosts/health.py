"""Whether a host will run the relay. It says little or nothing about a hook that it does not."""

import contextlib
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from relay.agents.hook.events import Event
from relay.agents.hosts import files, jsonc, merge
from relay.agents.hosts.merge import SetupOptions
from relay.agents.hosts.table import HOSTS
from relay.base.errors import RelayError

Remark = tuple[Literal["ok", "warn", "fail"], str]


def remarks(root: Path, env: Mapping[str, str]) -> Iterator[Remark]:
    """On each host that has the relay, in this project or for the user."""
    for name in HOSTS:
        try:
            found = [*_remarks(name, root, env), *_remarks(name, None, env)]
            if name == "claude" and not found:
                found += _only_above(root)
        except (RelayError, ValueError) as error:
            found = [("warn", error.detail if isinstance(error, RelayError) else str(error))]
        yield from ((state, f"{name}: {detail}") for state, detail in found)


def _remarks(name: str, root: Path | None, env: Mapping[str, str]) -> Iterator[Remark]:
    parts = HOSTS[name].files(root, env)

    def changed_by(options: SetupOptions) -> list[Path]:
        options = replace(options, for_user=root is None)
        return [
            p for p, each in parts.items() if files.plan(p, each, options).outcome != "unchanged"
        ]

    present, (*_, hooks) = changed_by(SetupOptions("relay", remove=True)), parts
    # Copilot CLI and VS Code share their hooks, and are told apart by their servers.
    if not present or (present == [hooks] and name in ("copilot", "vscode")):
        return
    recipe = f"run: relay setup {name} --write{'' if root else ' --user'}"
    behind = changed_by(SetupOptions("relay", repair=False))
    if gone := [p for p in present if _names_no_program(p, parts[p], env)]:
        yield "fail", f"the program in {' and '.join(map(str, gone))} is not found; {recipe}"
    elif obstacles := list(HOSTS[name].obstacles(hooks, env)):
        yield "fail", "; ".join(obstacles)
    elif hooks in present and (missing := _missing_events(hooks, parts[hooks])):
        effect = "so it can tell less well which agent wrote what"
        yield "warn", f"the hook in {hooks} misses {', '.join(missing)}, {effect}; {recipe}"
    elif behind:
        what = "is an older entry" if behind[0] in present else "is no relay"
        yield "warn", f"there {what} in {behind[0]}; {recipe}"
    else:
        yield "ok", f"the server and the hook are set up for {'this project' if root else 'you'}"


def _missing_events(hooks: Path, each: merge.Merge) -> list[str]:
    """Those that setup would add, or give more tools."""
    now = merge.matchers(files.setting(hooks))
    if not now:  # a plugin
        return []
    wanted = merge.matchers(jsonc.load(each("", SetupOptions("relay"))))
    return [
        f"some tools of {event}" if event in now else event
        for event in wanted
        if event not in now or now[event] in merge.OLD_MATCHERS
    ]


def sends_every_tool(event: Event, root: Path, env: Mapping[str, str]) -> bool:
    """Whether the hook hears of each call that can write. In three hosts that takes a matcher for
    MCP tools."""
    if not event.may_miss_tools:
        return True
    name = "codex" if event.dialect == "claude" else event.dialect
    places = (Path(event.folder), root, None)
    with contextlib.suppress(ValueError):
        for *_, hooks in (HOSTS[name].files(place, env) for place in places):
            for moment, matcher in merge.matchers(files.setting(hooks)).items():
                if moment.lower() in ("posttooluse", "aftertool"):
                    return not matcher or "mcp" in str(matcher).lower()
    return False


def _names_no_program(path: Path, each: merge.Merge, env: Mapping[str, str]) -> bool:
    def under(options: SetupOptions) -> bytes:
        return files.plan(path, each, options).data

    as_it_is = under(SetupOptions("relay", repair=False))
    if under(SetupOptions("relay", insist=True)) != as_it_is:
        return under(SetupOptions("relay")) != as_it_is
    return not shutil.which("relay", path=env.get("PATH", ""))


def _only_above(root: Path) -> Iterator[Remark]:
    for folder in root.parents:
        if merge.our_hooks(files.setting(folder / ".claude/settings.json")):
            advice = "start it there, or run: relay setup claude --write --user"
            yield "warn", f"started in this folder it does not read the hook of {folder}; {advice}"
