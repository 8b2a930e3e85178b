"""What one run of the hook leaves for the next: a session's root, and advice that has to wait."""

from __future__ import annotations

import os

from relay.agents import roots
from relay.agents.resident import place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from relay.agents.hook.events import Event

_LEVELS_SEARCHED = 3
_FOLDERS_SEARCHED = 200


def folder(env: Mapping[str, str], *, create: bool = False) -> str:
    return os.path.join(place.folder(env, create=create), "turns")


def leave(name: str, text: str, env: Mapping[str, str]) -> None:
    os.makedirs(folder(env, create=True), exist_ok=True)
    path = os.path.join(folder(env), place.short_name(name))
    with open(draft := f"{path}.{os.urandom(4).hex()}", "wb") as file:
        file.write(text.encode(errors="surrogatepass"))
    os.replace(draft, path)


def find(name: str, env: Mapping[str, str], *, take: bool = False) -> str:
    try:
        with open(os.path.join(folder(env), place.short_name(name)), "rb") as file:
            text = file.read().decode(errors="surrogatepass")
        if take:
            os.unlink(file.name)
    except (OSError, ValueError):
        return ""
    return text


def root_of(event: Event, given: str | None, env: Mapping[str, str]) -> str | None:
    """The project that the event is about; None where it is about none."""
    if event.moment == "before":
        return given or roots.project_of(event.go_writes[0].file)
    known = find(event.session, env) if event.moment else ""
    if event.moment == "start":
        return given or project_at(event.folder) or known or None
    if event.moment == "stop":
        return known or given or project_at(event.folder)
    return known or None


def project_at(start: str) -> str | None:
    """The project around a folder, or else the first one just below it."""
    level = [os.path.realpath(start)]
    if (found := roots.project_of(os.path.join(level[0], "-"))) or roots.is_too_wide(level[0]):
        return found
    for _ in range(_LEVELS_SEARCHED):
        level = sorted(path for each in level for path in _folders_in(each))[:_FOLDERS_SEARCHED]
        for path in level:
            if os.path.exists(module := os.path.join(path, "go.mod")):
                return roots.project_of(module)
    return None


def _folders_in(parent: str) -> list[str]:
    names = next(os.walk(parent), ("", [], []))[1]
    return [os.path.join(parent, name) for name in names if roots.is_source(name)]
