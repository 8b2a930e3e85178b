"""Whether to use a resident relay, and where its socket is."""

import hashlib
import os
import stat
import sys
from collections.abc import Callable, Mapping

from relay.agents.switches import is_on

SWITCH = "GO_AI_NATIVE_DAEMON"
SUFFIX = ".sock"

_LONGEST_ADDRESS = 103  # macOS has the shortest sun_path
_LONGEST_BASE = 55
_OPEN_FILES = "/proc/self/fd"


def why_unwanted(env: Mapping[str, str]) -> str:
    """Empty where a resident relay is to be used."""
    if os.name != "posix":
        return "this system has no Unix sockets"
    if env.get("GO_AI_NATIVE_RECORD"):
        return "a recorded session has a gopls of its own"
    if not is_on(env, SWITCH, True):
        return f"{SWITCH} is off"
    return "" if is_on(env, SWITCH, not is_on(env, "CI", False)) else "CI is set"


def is_wanted(env: Mapping[str, str]) -> bool:
    return not why_unwanted(env)


def folder(env: Mapping[str, str], *, create: bool = False) -> str:
    """The folder that only this user can enter. Raises `OSError` where there is none."""
    if sys.platform == "win32":
        path = os.path.join(env.get("TEMP", ""), "gopls-relay")  # each user has their own TEMP
        os.makedirs(path, exist_ok=True)
        return path
    # A host may keep the variable from its MCP servers, and pass it to its hooks.
    runtime = env.get("XDG_RUNTIME_DIR") or f"/run/user/{os.geteuid()}"
    for base in (runtime, env.get("TMPDIR", ""), "/tmp"):
        reachable = len(os.fsencode(base)) <= _LONGEST_BASE or os.path.isdir(_OPEN_FILES)
        if os.path.isabs(base) and reachable and os.access(base, os.W_OK | os.X_OK):
            break
    path = os.path.join(base, f"gopls-relay-{os.geteuid()}")
    if create:
        os.makedirs(path, 0o700, exist_ok=True)
    found = os.lstat(path)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise PermissionError(
            f"{path} is not a folder of yours with mode 700; remove it, or set XDG_RUNTIME_DIR"
        )
    return path


def short_name(text: str) -> str:
    """A file name that stands for a text."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def socket_path(root: str, env: Mapping[str, str], *, create: bool = False) -> str:
    return os.path.join(folder(env, create=create), short_name(root) + SUFFIX)


def log_path(socket: str) -> str:
    return socket.removesuffix(SUFFIX) + ".log"


def reach(act: Callable[[str], None], socket: str) -> None:
    """Bind or connect, through an open folder where the path is too long for a socket's address."""
    if len(os.fsencode(socket)) <= _LONGEST_ADDRESS:
        act(socket)
        return
    parent, name = os.path.split(socket)
    opened = os.open(parent, os.O_RDONLY)
    try:
        act(f"{_OPEN_FILES}/{opened}/{name}")
    finally:
        os.close(opened)


def installation() -> list[str]:
    """Which Python runs which copy of the relay."""
    return [os.path.realpath(sys.prefix), os.path.realpath(os.path.join(__file__, "../../../.."))]
