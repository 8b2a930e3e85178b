"""The root under which to judge a file. A hook's own folder moves with the agent's shell."""

from __future__ import annotations

import os

from relay.base.repository import is_repository, upwards


def project_of(path: str) -> str | None:
    """The nearest folder with a conform.toml; else the repository, whose other modules may use
    this one; else the folder of go.work or go.mod. None for a path outside any Go project."""
    folders = upwards(path)
    checkouts = list(filter(is_repository, folders))
    repository = checkouts[0] if checkouts else None
    own = folders[: folders.index(repository) + 1] if repository else folders

    def nearest(name: str, among: list[str]) -> str | None:
        return next((f for f in among if os.path.exists(os.path.join(f, name))), None)

    # A go.work above several clones joins them. That of a checkout around this one does not.
    is_apart = any(not is_too_wide(outer) for outer in checkouts[1:]) and nearest("go.mod", own)
    module = nearest("go.work", own if is_apart else folders) or nearest("go.mod", folders)
    if module is None:
        return None
    # A repository of dotfiles holds all that its user has.
    holds_module = repository and module in own and not is_too_wide(repository)
    return nearest("conform.toml", own) or (repository if holds_module else module)


def shared_root(folder: str) -> str:
    """The root of the session that serves a folder: its project, if that watches the folder."""
    project = project_of(folder) or folder
    inside = folder.removeprefix(project).split(os.sep)
    return project if all(map(is_source, filter(None, inside))) else folder


def is_go(file: str) -> bool:
    return file.endswith(".go") or os.path.basename(file) in ("go.mod", "go.work")


def is_source(folder_name: str) -> bool:
    return folder_name[0] != "." and folder_name not in ("node_modules", "vendor", "testdata")


def is_test_data(file: str, root: str) -> bool:
    """`go` builds nothing in a testdata folder, and its files are often broken on purpose."""
    return "testdata" in file.removeprefix(root).split(os.sep)


def is_too_wide(folder: str) -> bool:
    """Whether it is the home folder or one above it: too much to walk for lack of a better root."""
    home = os.path.realpath(os.path.expanduser("~"))
    return os.path.join(home, "").startswith(os.path.join(folder, ""))


def in_go_project(folder: os.PathLike[str]) -> bool:
    return project_of(os.fspath(folder)) is not None
