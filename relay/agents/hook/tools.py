"""What a host's tool call can do to a tree. Pure, and on the quick path."""

from __future__ import annotations

from typing import Any

# In lower case, since hosts differ in that.
_HARMLESS = """read view grep glob read_file read_many_files grep_search file_search list_dir
    list_directory semantic_search webfetch web_fetch websearch google_web_search todowrite
    write_todos update_plan update_topic toolsearch skill activate_skill askuserquestion ask_user
    enterplanmode exitplanmode enter_plan_mode exit_plan_mode taskcreate taskupdate tasklist taskget
    listagents list_agents schedulewakeup report_intent complete_task view_image sql"""
_OUR_OWN = ("tcg_validate", "tcg_scope", "tcg_complete", "tcg_type")
_DELEGATING = ("agent", "task", "sendmessage", "send_message", "followup_task", "runsubagent")
_READING = ("read", "view", "read_file")
_MOVING = ("enterworktree", "exitworktree")
FILE_ARGUMENTS = ("file_path", "filePath", "path")
_FOLDER_ARGUMENTS = ("workdir", "dir_path", "working_directory", "cwd")


def is_harmless(tool: str) -> bool:
    return tool.lower() in _HARMLESS.split() or tool.endswith(_OUR_OWN)


def delegates(tool: str) -> bool:
    """Whether it starts a subagent, or waits for one. Codex puts a namespace before its names."""
    name = tool.lower().removeprefix("collaboration")
    return name in _DELEGATING or (name.endswith("_agent") and not name.startswith("mcp"))


def moves(tool: str) -> bool:
    return tool.lower() in _MOVING


def go_files_read(tool: str, given: dict[str, Any]) -> list[str]:
    """Those that a reading tool names, or a command, since some hosts read with the shell."""
    if tool.lower() in _READING:
        words = [given.get(key) for key in FILE_ARGUMENTS]
    else:
        words = [word.strip("'\";") for word in command_in(given).split()]
    return [word for word in words if isinstance(word, str) and word.endswith(".go")]


def is_in_background(given: dict[str, Any]) -> bool:
    """Whether the command may go on after its call has ended."""
    if given.get("run_in_background") or given.get("is_background") or given.get("isBackground"):
        return True
    command = command_in(given)
    for operator in ("&&", ">&", "&>", "|&", "<&"):
        command = command.replace(operator, " ")
    is_detached = any(word.endswith("&") or word in ("nohup", "setsid") for word in command.split())
    return is_detached or given.get("mode") == "async"


def folders_in(given: dict[str, Any]) -> list[str]:
    """Those in which a command is to run."""
    named = (given.get(key) for key in _FOLDER_ARGUMENTS)
    return [folder for folder in named if isinstance(folder, str) and "\0" not in folder]


def has_failed(call: dict[str, Any]) -> bool:
    """By the result that Claude Code or Gemini CLI gives with the call."""
    result = call.get("tool_response")
    if isinstance(result, dict):
        return bool(result.get("error"))
    return isinstance(result, str) and result.startswith("<tool_use_error>")


def command_in(given: dict[str, Any]) -> str:
    command = given.get("command") or given.get("cmd")
    return command if isinstance(command, str) else ""
