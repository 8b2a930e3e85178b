"""The few facts that the relay needs from go.mod and go.work."""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_WORD = re.compile(r'//.*|"((?:[^"\\]|\\.)*)"|`([^`]*)`|(=>|[()]|(?:(?!//|=>)[^\s()])+)')


class _Word(NamedTuple):
    text: str
    start: int
    end: int


def module_path(text: str) -> str:
    return next(iter(named(text, "module")), "")


def named(text: str, directive: str) -> list[str]:
    """The module or folder of each such directive: `require`, say, or `ignore`."""
    return [words[0].text for verb, words in _directives(text) if verb == directive]


def used_folders(text: str) -> list[str]:
    return [word.text for module, word in _folders(text) if not module]


def replacements(text: str) -> list[tuple[str, str]]:
    """Each module path that is replaced by a folder, with that folder."""
    return [(module, word.text) for module, word in _folders(text) if module]


def with_folders(text: str, move: Callable[[str], str]) -> str:
    """The text with `move(folder)` in place of each folder that it names, on the same lines."""
    for _, word in reversed(list(_folders(text))):
        quoted = json.dumps(move(word.text), ensure_ascii=False)
        text = text[: word.start] + quoted + text[word.end :]
    return text


def _folders(text: str) -> Iterator[tuple[str, _Word]]:
    for verb, words in _directives(text):
        if verb == "use" and words[0].text != "(":
            yield "", words[0]
        # Where `replace` points at a module and not a folder, a version follows.
        elif verb == "replace" and [word.text for word in words[-2:-1]] == ["=>"]:
            yield words[0].text, words[-1]


def _directives(text: str) -> Iterator[tuple[str, list[_Word]]]:
    block = ""
    for line in re.finditer(r".+", text):
        words = [
            _Word((found[1] or "").replace("\\\\", "\\") or found[2] or found[3], *found.span())
            for found in _WORD.finditer(text, *line.span())
            if any(found.groups())
        ]
        spelled = [word.text for word in words]
        if spelled[1:] == ["("]:
            block = spelled[0]
        elif spelled == [")"]:
            block = ""
        elif block and words:
            yield block, words
        elif len(words) > 1:
            yield spelled[0], words[1:]
