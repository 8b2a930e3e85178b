"""File URIs, for POSIX paths and for Windows drives and shares."""

import os
from pathlib import PurePath, PurePosixPath, PureWindowsPath

from replay._uri_text import has_drive, path_of, percent_decode, uri_of

__all__ = ["from_uri", "percent_decode", "to_uri"]


def to_uri(path: PurePath) -> str:
    return uri_of(str(path), windows=isinstance(path, PureWindowsPath))


def from_uri(uri: str, *, windows: bool | None = os.name == "nt") -> PurePath:
    """With `windows=None`, for a URI of any machine: it is Windows's if it has a drive."""
    path = path_of(uri, windows=windows)
    on_windows = has_drive(path) if windows is None else windows
    return PureWindowsPath(path) if on_windows else PurePosixPath(path)
