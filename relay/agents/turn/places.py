"""The checkouts that a tool call names, beside that of its working folder."""

import contextlib
import glob
import itertools
import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import Template

from relay.agents import roots
from relay.agents.hook import marks
from relay.agents.hook.events import Event
from relay.base import repository

_MOST_PATHS = 64
_LONGEST_COMMAND = 1 << 14
_MOVES = ("cd", "pushd", "-C")


def named_roots(event: Event, given: str | None, here: str, env: Mapping[str, str]) -> set[str]:
    """The projects of the Go files that it writes, of any checkout that a command moves to, of a
    checkout in `here` or a worktree of its repository that a command mentions, and of all that has
    one of these as a submodule."""
    found = {marks.project_for(file, given) for file in event.files if roots.is_go(file)}
    own = repository.checkout_of(here)
    mentioned = itertools.islice(_paths(event, env), _MOST_PATHS)
    for path, is_entered in [*((file, False) for file in event.files), *mentioned]:
        top = repository.checkout_of(path)
        if not top or top == own or roots.is_too_wide(top):
            continue
        if is_entered or Path(top).is_relative_to(here) or repository.share_a_repository(top, here):
            found.add(roots.project_of(path) or marks.project_at(top))
    named = set(filter(None, found))
    return named.union(filter(None, map(_superproject, [here, *named])))


def _superproject(root: str) -> str | None:
    top = repository.checkout_of(root)
    if not (top and Path(top, ".git").is_file()) or repository.is_worktree(top):
        return None
    outer = repository.checkout_of(str(Path(top).parent))
    return outer and roots.project_of(str(Path(top).parent))


def _paths(event: Event, env: Mapping[str, str]) -> Iterator[tuple[str, bool]]:
    """Each with whether a command works in it."""
    for folder in event.command_folders:
        yield os.path.realpath(Path(event.folder, folder)), True
    for command in event.commands:
        words = _words(command[:_LONGEST_COMMAND].replace("\0", ""))
        for last, word in zip(["", *words], words, strict=False):
            if "/" in word or last in _MOVES:
                plain = Template(word.rpartition("=")[2]).safe_substitute(env)
                plain = env.get("HOME", "~") + plain[1:] if plain.startswith("~/") else plain
                matches = glob.iglob(plain, root_dir=event.folder) if "*" in plain else [plain]  # noqa: PTH207
                for each in itertools.islice(matches, _MOST_PATHS):
                    yield os.path.realpath(Path(event.folder, each)), last in _MOVES


def _words(command: str) -> list[str]:
    """As far as its quotes are closed: a here-document may hold any text."""
    reader = shlex.shlex(command, posix=True, punctuation_chars=True)
    reader.whitespace_split, reader.commenters = True, ""
    words: list[str] = []
    with contextlib.suppress(ValueError):
        words.extend(reader)
    return words
