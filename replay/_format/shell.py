"""Commands in messages."""

import shlex
import subprocess
import sys


def command_line(*words: object) -> str:
    """A command for the user to paste into this system's shell."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([str(word) for word in words])
