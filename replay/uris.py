"""File URIs, for POSIX paths and for Windows drives and shares."""

import os
import re
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from urllib.parse import quote, quote_from_bytes, unquote

__all__ = ["from_uri", "percent_decode", "to_uri"]


def percent_decode(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def to_uri(path: PurePath) -> str:
    text = path.as_posix()
    if not isinstance(path, PureWindowsPath):
        return "file://" + quote_from_bytes(os.fsencode(text))
    if text.startswith("//"):
        return "file:" + quote(text)
    return f"file:///{text[0].upper()}:{quote(text[2:])}"


def from_uri(uri: str, *, windows: bool | None = os.name == "nt") -> PurePath:
    """With `windows=None`, for a URI of any machine: it is Windows's if it has a drive."""
    text = percent_decode(uri.removeprefix("file:").removeprefix("//"))
    if windows is not False and re.match(r"/[A-Za-z]:", text):
        return PureWindowsPath(text[1].upper() + text[2:])
    return PureWindowsPath("//" + text) if windows else PurePosixPath(text)
