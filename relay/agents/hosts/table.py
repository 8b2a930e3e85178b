"""Each host: its files, the events that the hook needs, and what would keep it from running."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import platformdirs

from relay.agents.hosts import files, merge
from relay.agents.hosts.merge import Merge

Env = Mapping[str, str]


@dataclass(frozen=True)
class Host:
    in_project: Mapping[str, Merge]
    # env -> the same files for all of a user's projects, in the same order
    of_user: Callable[[Env], list[Path]]
    next_step: str
    # (the file of its hooks, env) -> each reason why the host will not run them
    obstacles: Callable[[Path, Env], Iterator[str]] = lambda *_: iter(())

    def files(self, root: Path | None, env: Env) -> dict[Path, Merge]:
        """Those of a project, or with None the user's. The hooks are in the last."""
        paths = [root / name for name in self.in_project] if root else self.of_user(env)
        return dict(zip(paths, self.in_project.values(), strict=True))


def _home(env: Env, variable: str = "", folder: str = "") -> Path:
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), folder))


_claude_home = partial(_home, variable="CLAUDE_CONFIG_DIR", folder=".claude")
_codex_home = partial(_home, variable="CODEX_HOME", folder=".codex")
_copilot_home = partial(_home, variable="COPILOT_HOME", folder=".copilot")


def _turned_off(setting: str, value: bool, *paths: Path) -> Iterator[str]:
    for path in dict.fromkeys(paths):
        if files.setting(path, *setting.split(".")) is value:
            yield f"{setting} in {path} turns hooks off"


def _claude_obstacles(hooks: Path, env: Env) -> Iterator[str]:
    others = (hooks.with_name("settings.local.json"), _claude_home(env) / "settings.json")
    return _turned_off("disableAllHooks", True, hooks, *others)


def _codex_obstacles(hooks: Path, env: Env) -> Iterator[str]:
    """Codex names a hook by its file, event and place, and runs those that it has a hash of."""
    own = _codex_home(env) / "config.toml"
    yield from _turned_off("features.hooks", False, hooks.with_name("config.toml"), own)
    untrusted = []
    for (_, event, group, *rest), _ in merge.our_hooks(files.setting(hooks)):
        name = re.sub(r"\B(?=[A-Z])", "_", str(event)).lower()
        state = ("hooks", "state", f"{hooks}:{name}:{group}:{rest[-1] if rest else 0}")
        if not files.setting(own, *state, "trusted_hash"):
            untrusted.append(str(event))
        elif files.setting(own, *state, "enabled") is False:
            yield f"{event} is turned off; turn it on under /hooks"
    if untrusted:
        yield f"Codex does not trust the hook on {', '.join(untrusted)}; accept it under /hooks"


def _gemini_file(env: Env) -> Path:
    return _home(env, "GEMINI_CLI_HOME") / ".gemini/settings.json"


def _events(before: str | None, *others: str) -> dict[str, str | None]:
    """Each event with its matcher of tools, or None for all. `before` is that of PreToolUse."""
    starts = dict.fromkeys(["SessionStart", "UserPromptSubmit"])
    return {**starts, "PreToolUse": before, **dict.fromkeys([*others, "Stop", "SessionEnd"])}


_server = partial(merge.json_server, section="mcpServers", extra={"type": "stdio"})
# VS Code applies no matcher, so the hook hears of every tool.
_GITHUB_EVENTS = _events(None, "PostToolUse", "PostToolUseFailure", "SubagentStop")
_github_hooks = partial(merge.hooks, events=_GITHUB_EVENTS, grouped=False)
_SUBAGENTS = ("SubagentStart", "SubagentStop")
_CLAUDE_EVENTS = _events(
    "Write|Edit|MultiEdit|Bash|PowerShell|mcp__.*", "PostToolBatch", *_SUBAGENTS
)
_CODEX_WRITERS = "apply_patch|Bash|mcp__.*"
_CODEX_EVENTS = _events(_CODEX_WRITERS, "PostToolUse", *_SUBAGENTS) | {
    "PostToolUse": _CODEX_WRITERS
}
_GEMINI_WRITERS = "^(write_file|replace|run_shell_command|mcp_.*)$"
_CURSOR_WRITERS = "Write|Delete|Shell|MCP"
_GEMINI_EVENTS = {
    **dict.fromkeys(["SessionStart", "BeforeAgent"]),
    "BeforeTool": _GEMINI_WRITERS,
    "AfterTool": _GEMINI_WRITERS,
    **dict.fromkeys(["AfterAgent", "SessionEnd"]),
}
_CURSOR_EVENTS = {
    **dict.fromkeys(["sessionStart", "beforeSubmitPrompt"]),
    **dict.fromkeys(["preToolUse", "postToolUse", "postToolUseFailure"], _CURSOR_WRITERS),
    **dict.fromkeys(["stop", "sessionEnd"]),
}

HOSTS = {
    "claude": Host(
        {
            # Without alwaysLoad the model has to search for the tools.
            ".mcp.json": partial(_server, extra={"type": "stdio", "alwaysLoad": True}),
            ".claude/settings.json": partial(merge.hooks, events=_CLAUDE_EVENTS),
        },
        lambda env: [
            _home(env, "CLAUDE_CONFIG_DIR") / ".claude.json",
            _claude_home(env) / "settings.json",
        ],
        "Start Claude Code and approve the server; /mcp and /hooks show both.",
        _claude_obstacles,
    ),
    "codex": Host(
        {
            ".codex/config.toml": merge.toml_server,
            ".codex/hooks.json": partial(merge.hooks, events=_CODEX_EVENTS),
        },
        lambda env: [_codex_home(env) / name for name in ("config.toml", "hooks.json")],
        "Start Codex, trust the project, and accept the hooks under /hooks.",
        _codex_obstacles,
    ),
    "copilot": Host(
        {".github/mcp.json": _server, ".github/hooks/relay.json": _github_hooks},
        lambda env: [_copilot_home(env) / name for name in ("mcp-config.json", "hooks/relay.json")],
        "Start Copilot CLI, and trust the folder.",
        lambda _, env: _turned_off("disableAllHooks", True, _copilot_home(env) / "settings.json"),
    ),
    "gemini": Host(
        {
            ".gemini/settings.json": lambda text, options: merge.hooks(
                _server(text, options, extra={}), options, events=_GEMINI_EVENTS, per_second=1000
            )
        },
        lambda env: [_gemini_file(env)],
        "Start Gemini CLI, and trust the folder.",
        lambda hooks, env: _turned_off("hooksConfig.enabled", False, hooks, _gemini_file(env)),
    ),
    "opencode": Host(
        {".opencode/plugins/relay.js": merge.opencode_plugin},
        lambda env: [_home(env, "XDG_CONFIG_HOME", ".config") / "opencode/plugins/relay.js"],
        "Start opencode.",
    ),
    "cursor": Host(
        {
            ".cursor/mcp.json": partial(_server, knows_folder=False),
            ".cursor/hooks.json": partial(
                merge.hooks, events=_CURSOR_EVENTS, grouped=False, version=1
            ),
        },
        lambda env: [_home(env) / ".cursor" / name for name in ("mcp.json", "hooks.json")],
        "Open the project in Cursor as a trusted workspace, and enable the server.",
    ),
    "vscode": Host(
        {
            ".vscode/mcp.json": partial(_server, section="servers", knows_folder=False),
            ".github/hooks/relay.json": _github_hooks,
        },
        lambda env: [
            platformdirs.user_config_path("Code", False, roaming=True) / "User/mcp.json",
            _copilot_home(env) / "hooks/relay.json",
        ],
        "Open the project in VS Code, and trust the server when it starts.",
    ),
}
