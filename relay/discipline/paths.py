"""Root-relative paths with "/". The root itself is "."."""

import posixpath


def clean(path: str) -> str:
    """A path as people write it (./a/b/, a\\b) in its one spelling."""
    return posixpath.normpath(path.strip().replace("\\", "/"))


def leaves_root(path: str) -> bool:
    return path.startswith(("/", "../")) or path == ".." or path[1:3] == ":/"


def parent(path: str) -> str:
    return path.rpartition("/")[0] or "."


def name(path: str) -> str:
    return path.rpartition("/")[2]


def join(folder: str, path: str) -> str:
    return path if folder == "." else folder if path == "." else f"{folder}/{path}"


def below(path: str, folder: str | None) -> str | None:
    """The path relative to a folder that holds it ("." for the folder itself), else None."""
    if folder is None:
        return None
    if folder == ".":
        return path
    if path == folder:
        return "."
    return path[len(folder) + 1 :] if path.startswith(folder + "/") else None


def is_in(path: str, folder: str | None) -> bool:
    return below(path, folder) is not None
