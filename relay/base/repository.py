"""Where a git repository begins. The hook imports this on every event, so it takes only `os`."""

import os


def is_repository(folder: str | os.PathLike[str]) -> bool:
    """An empty `.git` makes none. Codex's sandbox keeps one in its working folder and in /tmp
    while a command runs, and leaves it there when it is killed."""
    marker = os.path.join(folder, ".git")
    if os.path.isfile(marker):  # of a linked work tree or a submodule
        return os.path.getsize(marker) > 0
    return os.path.lexists(os.path.join(marker, "HEAD"))
