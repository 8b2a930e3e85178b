"""Starting a real server."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.files import absolute
from replay._format.messages import StrPath


def command_words(command: Sequence[StrPath]) -> list[str]:
    """A caller's command as words; one string would be taken letter by letter."""
    if isinstance(command, (str, os.PathLike)) or not command:
        raise ReplayError('give the server as a list of words, such as ["gopls", "serve"]')
    return [os.fspath(word) for word in command]


def portable(command: Sequence[str]) -> list[str]:
    """A command as a header has it: the program without its folder, or Windows's suffix."""
    program = Path(command[0])
    return [program.stem if os.name == "nt" else program.name, *command[1:]]


def start_server(
    command: Sequence[str], *, cwd: str | None = None, stderr: int | None = subprocess.PIPE
) -> subprocess.Popen[bytes]:
    """Run `command` on pipes. A relative program is found from here, not from `cwd`."""
    if cwd is not None and not Path(cwd).is_dir():
        raise ReplayError(f"the root {cwd} is not a folder; give the workspace with --root")
    program = command[0]
    words = [program if Path(program).name == program else absolute(program), *command[1:]]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=stderr, cwd=cwd)
    except OSError as error:
        raise ReplayError(
            f"cannot start {program}: {error.strerror}; install it or give its full path"
        ) from None
