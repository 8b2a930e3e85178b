"""The few facts that the relay needs from go.mod and go.work."""

import re
from collections.abc import Iterator

_WORD = re.compile(r'//.*|"((?:[^"\\]|\\.)*)"|`([^`]*)`|(=>|[()]|(?:(?!//|=>)[^\s()])+)')


def module_path(text: str) -> str:
    return next((words[0] for verb, words in _directives(text) if verb == "module"), "")


def used_folders(text: str) -> list[str]:
    return [words[0] for verb, words in _directives(text) if verb == "use"]


def replacement_folders(text: str) -> list[str]:
    """The folders that `replace` lines point at. A module path there has a version after it."""
    return [
        words[-1]
        for verb, words in _directives(text)
        if verb == "replace" and words[-2:-1] == ["=>"]
    ]


def _directives(text: str) -> Iterator[tuple[str, list[str]]]:
    block = ""
    for line in text.split("\n"):
        words = [
            quoted.replace("\\\\", "\\") or raw or bare
            for quoted, raw, bare in _WORD.findall(line)
            if quoted or raw or bare
        ]
        if words[1:] == ["("]:
            block = words[0]
        elif words == [")"]:
            block = ""
        elif block and words:
            yield block, words
        elif len(words) > 1:
            yield words[0], words[1:]
