"""Source text and places in it.

The protocol counts lines from 1 and characters from 0, in Unicode scalars. LSP counts both from 0,
characters in UTF-16 units. Only "\\n" ends a line, as in Go.
"""

import json
from collections.abc import Callable, Sequence

from relay.base.model import Position
from relay.base.schema import BAD_BYTE


def normalise(text: str) -> str:
    """Drop a byte order mark and CRLF line ends, neither of which means anything to Go."""
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n") if "\r" in text else text


def decode(data: bytes) -> str:
    return normalise(data.decode("utf-8", "surrogateescape"))


def decode_document(data: bytes) -> str:
    """For a file that go does not read, which PowerShell may have saved as UTF-16."""
    return normalise(data.decode(json.detect_encoding(data), "replace")).replace("\r", "\n")


def printable(text: str) -> str:
    """The text with U+FFFD for each byte that is not UTF-8, so that JSON can carry it."""
    return text if text.isascii() else BAD_BYTE.sub("\ufffd", text)


def line_at(text: str, line: int) -> str:
    """One line without its end; empty past the last."""
    lines = text.split("\n", line)
    return lines[line - 1] if 0 < line <= len(lines) else ""


def position_at(text: str, offset: int) -> Position:
    return Position(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset) - 1)


def to_utf16(line: str, character: int) -> int:
    return len(line[:character].encode("utf-16-le", "surrogatepass")) // 2


def from_utf16(line: str, units: int) -> int:
    """The scalar offset of a UTF-16 offset, clamped to the line's end."""
    return len(printable(line).encode("utf-16-le")[: units * 2].decode("utf-16-le", "ignore"))


def from_bytes(line: str, count: int) -> int:
    """The scalar offset of a UTF-8 byte offset, clamped to the line's end."""
    return len(line.encode("utf-8", "surrogateescape")[:count].decode("utf-8", "surrogateescape"))


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items two sequences share at their start, and how many more at their end."""
    most = min(len(old), len(new))
    head = _longest(most, lambda a, b: old[a:b] == new[a:b])
    tail = _longest(
        most - head,
        lambda a, b: old[len(old) - b : len(old) - a] == new[len(new) - b : len(new) - a],
    )
    return head, tail


def difference(old: str, new: str) -> tuple[Position, Position, str]:
    """One replacement, from a start to an end in `old`, that turns it into `new`."""
    head, tail = common_ends(old, new)
    return position_at(old, head), position_at(old, len(old) - tail), new[head : len(new) - tail]


def _longest(most: int, agree: Callable[[int, int], bool]) -> int:
    """The length of a common run, found by halving: slices compare far faster than items."""
    known = 0
    while known < most:
        middle = (known + most + 1) // 2
        known, most = (middle, most) if agree(known, middle) else (known, middle - 1)
    return known
