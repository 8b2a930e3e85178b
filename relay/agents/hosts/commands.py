"""A hook's shell command, to which the user may have added options or a launcher. Pure."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

PROGRAM = re.compile(r"(?:relay|go-ai-native-tcg)(?:\.exe)?")

_WORD = re.compile(r"""[;&|()]+|(?:"[^"]*"|'[^']*'|\\\s|[^\s;&|()"'])+""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'|\\(\s)""")
# After one of these, or an assignment, the shell itself looks for the program.
_BEFORE_PROGRAM = re.compile(r"[;&|(]+|env|exec|nice|\w+=.*")
_WITH_VALUE = ("--root", "--tags", "--record")
_SUCCESS = re.compile(r"(;|\|\|)\s*(exit 0|true)\s*$")


@dataclass(frozen=True)
class HookCommand:
    """`before + spelled + verb + after` is the whole command."""

    before: str
    spelled: str
    verb: str  # with the options that come before it
    after: str
    # As by `uv run` or `python -m`, which take a name and no path.
    is_launched: bool

    @property
    def program(self) -> str:
        return _unquote(self.spelled)

    @property
    def whole(self) -> str:
        return self.before + self.spelled + self.verb + self.after

    def revised(self, program: str | None, flags: Mapping[str, bool]) -> str:
        """None keeps its program. It ends in success even where that is missing, since some hosts
        refuse the tool call on any other status."""
        after = self.after if _SUCCESS.search(self.after) else f"{self.after.rstrip('; ')}; exit 0"
        for flag, is_set in flags.items():
            spelling = re.compile(rf"\s+{flag}\b")
            if is_set != bool(spelling.search(after)):
                after = f" {flag}{after}" if is_set else spelling.sub("", after)
        spelled = quote(program) if program and not self.is_launched else self.spelled
        return self.before + spelled + self.verb + after


def parse(command: str) -> HookCommand | None:
    """None unless it runs `relay hook`."""
    words = list(_WORD.finditer(command))
    for index, word in enumerate(words):
        name = _unquote(word[0])
        if not PROGRAM.fullmatch(re.split(r"[/\\]", name)[-1]):
            continue
        at = index + 1
        while at < len(words) and words[at][0].startswith("--"):
            at += 2 if words[at][0] in _WITH_VALUE else 1
        if at < len(words) and words[at][0] == "hook":
            follows_a_word = index > 0 and not _BEFORE_PROGRAM.fullmatch(words[index - 1][0])
            return HookCommand(
                command[: word.start()],
                word[0],
                command[word.end() : words[at].end()],
                command[words[at].end() :],
                is_launched=follows_a_word and bool(PROGRAM.fullmatch(name)),
            )
    return None


def quote(program: str) -> str:
    if os.name == "nt":
        return subprocess.list2cmdline([program.replace("\\", "/")])
    return shlex.quote(program)


def _unquote(word: str) -> str:
    """Unlike `shlex`, it leaves the backslashes of a Windows path."""
    return _QUOTED.sub(lambda found: "".join(found.groups("")), word)
