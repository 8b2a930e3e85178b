"""Starting a resident relay, once, however many clients find that there is none."""

import socket
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from relay.agents.resident import client, place

# The module that the process runs. It passes `sys.argv[2:]` to `server.main`.
_PROGRAM = "relay.cli.residence"
# It forks first, so that it is nobody's child, and loads the same copy of the relay as its starter.
_BOOT = f"""\
import os, runpy, sys
if os.fork(): os._exit(0)
if sys.argv[1] not in sys.path: sys.path.insert(0, sys.argv[1])
runpy.run_module({_PROGRAM!r}, run_name="__main__")"""


def lock(path: Path) -> FileLock:
    """Held to put a socket at this path, or to take it away."""
    return FileLock(path.with_name("sockets.lock"))


def start(root: str, path: str, env: Mapping[str, str]) -> socket.socket | None:
    """A link to the resident relay of `root`, which this call starts unless another just has.

    The starter listens and hands the socket over, so clients queue on it while the process loads.
    """
    with lock(Path(path)):
        if link := client.connect(path):
            return link
        Path(path).unlink(missing_ok=True)
        with (
            socket.socket(socket.AF_UNIX) as listener,
            Path(place.log_path(path)).open("wb") as log,
        ):
            place.reach(listener.bind, path)
            Path(path).chmod(0o600)
            listener.listen(socket.SOMAXCONN)
            words = [place.installation()[1], root, path, str(Path(path).stat().st_ino)]
            subprocess.run(
                [sys.executable, "-P", "-c", _BOOT, *words],
                stdin=listener.fileno(),
                stdout=log,
                stderr=log,
                cwd="/",
                env=env,
                start_new_session=True,
            )
        return client.connect(path)
