"""Whether a host will run the relay. It says little or nothing about a hook that it does not."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from relay.agents.hosts import files, merge
from relay.agents.hosts.merge import Wish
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

    def changed_by(wish: Wish) -> list[Path]:
        wish = replace(wish, for_user=root is None)
        return [p for p, each in parts.items() if files.plan(p, each, wish).outcome != "unchanged"]

    present, (*_, hooks) = changed_by(Wish("relay", remove=True)), parts
    # Copilot CLI and VS Code share their hooks, and are told apart by their servers.
    if not present or (present == [hooks] and name in ("copilot", "vscode")):
        return
    recipe = f"run: relay setup {name} --write{'' if root else ' --user'}"
    behind = changed_by(Wish("relay", repair=False))
    if gone := [p for p in present if _names_no_program(p, parts[p], env)]:
        yield "fail", f"the program in {' and '.join(map(str, gone))} is not found; {recipe}"
    elif obstacles := list(HOSTS[name].obstacles(hooks, env)):
        yield "fail", "; ".join(obstacles)
    elif behind:
        what = "is an older entry" if behind[0] in present else "is no relay"
        yield "warn", f"there {what} in {behind[0]}; {recipe}"
    else:
        yield "ok", f"the server and the hook are set up for {'this project' if root else 'you'}"


def _names_no_program(path: Path, each: merge.Merge, env: Mapping[str, str]) -> bool:
    def under(wish: Wish) -> bytes:
        return files.plan(path, each, wish).data

    as_it_is = under(Wish("relay", repair=False))
    if under(Wish("relay", insist=True)) != as_it_is:
        return under(Wish("relay")) != as_it_is
    return not shutil.which("relay", path=env.get("PATH", ""))


def _only_above(root: Path) -> Iterator[Remark]:
    for folder in root.parents:
        if merge.our_hooks(files.setting(folder / ".claude/settings.json")):
            advice = "start it there, or run: relay setup claude --write --user"
            yield "warn", f"started in this folder it does not read the hook of {folder}; {advice}"
