"""The URI codec, on text alone: a replay starts without pathlib and urllib."""

import os
import re

_SAFE = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.~/-"


def percent_decode(text: str) -> str:
    if "%" not in text:
        return text
    return re.sub("(?:%[0-9A-Fa-f]{2})+", lambda run: _unescaped(run[0]), text)


def _unescaped(escapes: str) -> str:
    return bytes.fromhex(escapes.replace("%", "")).decode(errors="surrogateescape")


def _percent_encode(text: str) -> str:
    return "".join(chr(byte) if byte in _SAFE else f"%{byte:02X}" for byte in os.fsencode(text))


def has_drive(path: str) -> bool:
    return path[1:2] == ":" and path[0].isalpha()


def uri_of(path: str, *, windows: bool) -> str:
    if not windows:
        return "file://" + _percent_encode(path)
    path = path.replace("\\", "/")
    if path.startswith("//"):
        return "file:" + _percent_encode(path)
    return f"file:///{path[0].upper()}:{_percent_encode(path[2:])}"


def path_of(uri: str, *, windows: bool | None) -> str:
    """With `windows=None`, for a URI of any machine: it is Windows's if it has a drive."""
    text = percent_decode(uri.removeprefix("file:").removeprefix("//"))
    if windows is not False and text[:1] == "/" and text[1:2].isascii() and has_drive(text[1:]):
        return text[1].upper() + text[2:].replace("/", "\\")
    return "\\\\" + text.replace("/", "\\") if windows else text
