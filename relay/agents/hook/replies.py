"""What each host understands on a hook's stdout. No reply ever grants a permission."""

import json
from collections.abc import Mapping

from relay.agents.hook import marks
from relay.agents.hook.events import Event


def reply(
    event: Event, env: Mapping[str, str], words: str = "", for_user: str = "", refuses: bool = False
) -> bytes:
    """`refuses` denies a write, or sends back an agent that wants to stop.

    Some hosts pass on words before a write only with a refusal, so advice waits for the event after
    it. Raises `OSError` if there is no place for it.
    """
    if event.moment == "after":
        waiting = marks.take(event.session + event.call, env)
        words = "\n".join(filter(None, (waiting, words)))
    elif words and event.moment == "before" and not (refuses or event.hears_before):
        marks.leave(event.session + event.call, words, env)
        words = ""
    fields = _fields(event, words, refuses) if words else {}
    if event.dialect == "cursor":
        goes_on = event.name == "beforeSubmitPrompt"
        return json.dumps({"continue": True} if goes_on else fields).encode() + b"\n"
    fields |= {"systemMessage": for_user} if for_user else {}
    return json.dumps(fields).encode() + b"\n" if fields else b""


def _fields(event: Event, words: str, refuses: bool) -> dict[str, object]:
    is_stop = event.moment == "stop"
    if event.dialect == "cursor":
        if refuses and not is_stop:
            return {"permission": "deny", "user_message": words, "agent_message": words}
        return {"followup_message" if is_stop else "additional_context": words}
    said: dict[str, object] = {"additionalContext": words}
    if refuses and event.dialect == "gemini":
        return {"decision": "deny", "reason": words}
    if is_stop:
        said = {"decision": "block", "reason": words}
    elif refuses:
        said = {"permissionDecision": "deny", "permissionDecisionReason": words}
    nested: dict[str, object] = {"hookSpecificOutput": {"hookEventName": event.name, **said}}
    if event.dialect == "copilot":
        return said | nested  # Copilot CLI reads the first form, and VS Code the second
    return said if is_stop else nested
