"""Which project an event is about, and advice that has to wait for the next run of the hook."""

import os
from collections.abc import Mapping

from relay.agents import roots
from relay.agents.hook.events import Event
from relay.agents.resident import place
from relay.base import repository
from relay.base.files import replace_file

_LEVELS_SEARCHED = 3
_FOLDERS_SEARCHED = 200
_LONGEST_PATH = 1 << 15


def folder(env: Mapping[str, str], *, create: bool = False) -> str:
    return os.path.join(place.folder(env, create=create), "turns")


def leave(name: str, text: str, env: Mapping[str, str]) -> None:
    os.makedirs(folder(env, create=True), exist_ok=True)
    path = os.path.join(folder(env), place.short_name(name))
    replace_file(path, text.encode(errors="surrogatepass"))


def take(name: str, env: Mapping[str, str]) -> str:
    try:
        with open(os.path.join(folder(env), place.short_name(name)), "rb") as file:
            text = file.read().decode(errors="surrogatepass")
        os.unlink(file.name)
    except (OSError, ValueError):
        return ""
    return text


def session_file(session: str, env: Mapping[str, str]) -> str:
    return os.path.join(folder(env), f"{place.short_name(session)}.session")


def session_root(session: str, env: Mapping[str, str]) -> str | None:
    """Where its main agent is; None for a session whose start has not been seen."""
    try:
        with open(session_file(session, env), "rb") as file:
            return file.read(_LONGEST_PATH).partition(b"\0")[0].decode(errors="surrogatepass")
    except (OSError, ValueError):
        return None


def root_of(event: Event, given: str | None, env: Mapping[str, str]) -> str | None:
    """The project whose session takes the event; None where it is about none."""
    written = [file for file in event.files if roots.is_go(file)]
    if event.moment == "before" and written:
        return project_for(written[0], given)
    known = session_root(event.session, env) if event.moment else None
    if not (known or event.moment == "start" or (event.moment == "stop" and not event.agent)):
        return None
    return (written and project_for(written[0], given)) or working_root(event, given, known)


def project_for(path: str, given: str | None) -> str | None:
    """--root gives way to a checkout inside it, and to another worktree of its repository."""
    if given is None:
        return roots.project_of(path)
    top = repository.nested_checkout(path, given)
    if not path.startswith(os.path.join(given, "")) and repository.share_a_repository(path, given):
        top = repository.checkout_of(path)
    if not top or top == repository.checkout_of(given):
        return given
    return roots.project_of(path) or project_at(top) or given


def working_root(event: Event, given: str | None, last: str | None) -> str | None:
    """The project of the agent's working folder. A visit to the module cache, or to a folder with
    no Go in it, leaves the agent in its `last` one."""
    start = os.path.realpath(event.folder)
    last = last if last and os.path.isdir(last) else None
    if given:
        return project_for(start, given)
    if not last or (event.moment == "start" and not event.is_compaction):
        return project_at(start) or last
    if not (checkout := repository.checkout_of(start)):
        return last
    if checkout == repository.checkout_of(last):
        return roots.project_of(start) or last
    return project_at(start) or project_at(checkout) or last


def project_at(start: str) -> str | None:
    """The project around a folder, or else the first one just below it."""
    start = os.path.realpath(start)
    if (found := roots.project_of(start)) or roots.is_too_wide(start):
        return found
    level = [start]
    for _ in range(_LEVELS_SEARCHED):
        level = sorted(path for each in level for path in _folders_in(each))[:_FOLDERS_SEARCHED]
        for path in level:
            if os.path.exists(os.path.join(path, "go.mod")):
                return roots.project_of(path)
    return None


def _folders_in(parent: str) -> list[str]:
    names = next(os.walk(parent), ("", [], []))[1]
    return [os.path.join(parent, name) for name in names if roots.is_source(name)]
