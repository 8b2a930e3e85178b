"""Digests that tell whether any file has changed which a test could get at."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from relay.base.repository import checkout_of, is_worktree
from relay.floor.toolbox import Toolbox

# A shell sets these anew for each command.
_OF_THE_SHELL = ("_", "OLDPWD", "PWD", "SHLVL")


def digest(tools: Toolbox, regex: str, counts: Callable[[str], bool] = bool) -> str:
    """Of the settings, and of the files whose path `counts`."""
    settings = sorted(item for item in tools.env.items() if item[0] not in _OF_THE_SHELL)
    parts = [files_digest(tools, counts), settings, tools.home.label, regex]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def files_digest(tools: Toolbox, counts: Callable[[str], bool]) -> str:
    """Of the checkout, and of the modules outside it that the build uses."""
    top = Path(checkout_of(str(tools.root)) or tools.root)
    used = {f for build in tools.layout.builds for f in build.modules + build.replacements}
    outer = {
        path for path in map(tools.layout.paths.absolute, used) if not path.is_relative_to(top)
    }
    files = []
    for folder, inner, names in (each for root in sorted({top, *outer}) for each in os.walk(root)):
        inner[:] = sorted(name for name in inner if not _is_foreign(Path(folder, name)))
        for path in (Path(folder, name) for name in sorted(names)):
            if counts(path.as_posix()):
                with contextlib.suppress(OSError):
                    status = path.stat()
                    times = status.st_mtime_ns, status.st_ctime_ns
                    files.append((str(path), status.st_size, times))
    return hashlib.sha256(ascii(files).encode()).hexdigest()


def _is_foreign(folder: Path) -> bool:
    return folder.name in (".git", "node_modules") or is_worktree(str(folder))
