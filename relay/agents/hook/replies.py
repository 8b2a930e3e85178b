"""What each host understands on a hook's stdout. No reply ever grants a permission.

Before a write, Cursor passes on a hook's words only with a refusal. So advice waits in a file until
the event that follows the write.
"""

from __future__ import annotations

import json
import os
import time

from relay.agents.resident import place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relay.agents.hook.events import Event

_NOTE = ".note"
_NOTE_SECONDS = 86400


def without_judging(event: Event, env: Mapping[str, str]) -> bytes:
    """The reply to an event that announces no write of Go."""
    if event.from_cursor and not event.is_before:
        try:
            path = _note_path(event, env, create=False)
            with open(path, "rb") as note:
                reply = note.read()
            os.unlink(path)
            return reply
        except OSError:
            pass  # there was nothing to say
    return silence(event)


def silence(event: Event) -> bytes:
    return b"{}\n" if event.from_cursor else b""


def refusal(event: Event, reason: str) -> bytes:
    if event.from_cursor:
        return _encode({"permission": "deny", "user_message": reason, "agent_message": reason})
    return _before_tool({"permissionDecision": "deny", "permissionDecisionReason": reason}, "")


def advice(event: Event, for_model: str, for_user: str, env: Mapping[str, str]) -> bytes:
    """Raises `OSError` if the advice has to wait and there is no place for it."""
    if not event.from_cursor:
        return _before_tool({"additionalContext": for_model}, for_user)
    path = _note_path(event, env, create=True)
    with os.scandir(os.path.dirname(path)) as entries:
        for entry in entries:  # the notes on writes that never happened
            if entry.name.endswith(_NOTE) and entry.stat().st_mtime < time.time() - _NOTE_SECONDS:
                os.unlink(entry.path)
    with open(path, "wb") as note:
        note.write(_encode({"additional_context": for_model}))
    return silence(event)


def _before_tool(fields: dict[str, str], for_user: str) -> bytes:
    reply = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}
    return _encode(reply | ({"systemMessage": for_user} if for_user else {}))


def _note_path(event: Event, env: Mapping[str, str], *, create: bool) -> str:
    return os.path.join(place.folder(env, create=create), place.short_name(event.id) + _NOTE)


def _encode(reply: object) -> bytes:
    return json.dumps(reply).encode() + b"\n"
