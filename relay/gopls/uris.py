"""File URIs, for POSIX paths and for Windows drives and shares."""

import os
import re
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from urllib.parse import quote_from_bytes, unquote


def to_uri(path: PurePath) -> str:
    text = path.as_posix()
    if not isinstance(path, PureWindowsPath):
        return "file://" + quote_from_bytes(os.fsencode(text))
    if text.startswith("//"):
        return "file:" + quote_from_bytes(text.encode())
    return f"file:///{text[0].upper()}:{quote_from_bytes(text[2:].encode())}"


def from_uri(uri: str, *, windows: bool = os.name == "nt") -> PurePath:
    text = unquote(uri.removeprefix("file://"), errors="surrogateescape")
    if not windows:
        return PurePosixPath(text)
    if re.match(r"/[A-Za-z]:", text):
        return PureWindowsPath(text[1].upper() + text[2:])
    return PureWindowsPath("//" + text)
