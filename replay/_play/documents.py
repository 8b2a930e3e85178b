"""Applies `textDocument/didChange` edits to a document's text."""

import re

from replay._format.messages import Json, dig
from replay._format.placeholders import unescape


def apply_changes(text: str, changes: Json, encoding: str) -> str | None:
    """The text after the changes, or None if they are not well formed."""
    if not isinstance(changes, list):
        return None
    for change in changes:
        new, span = dig(change, "text"), dig(change, "range")
        if not isinstance(new, str):
            return None
        if span is None:
            text = unescape(new)
            continue
        start = _offset(text, dig(span, "start"), encoding)
        end = _offset(text, dig(span, "end"), encoding)
        if start is None or end is None:
            return None
        text = text[:start] + unescape(new) + text[end:]
    return text


def _offset(text: str, position: Json, encoding: str) -> int | None:
    line, units = dig(position, "line"), dig(position, "character")
    if type(line) is not int or type(units) is not int or line < 0 or units < 0:
        return None
    if line > len(text):
        return len(text)
    if "\r" in text:
        lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text, maxsplit=line + 1)
        start = sum(map(len, lines[:line]))
    else:
        lines = text.split("\n", line + 1)
        start = sum(map(len, lines[:line])) + line
    if line >= len(lines):
        return len(text)
    return start + _column(lines[line].rstrip("\r\n"), units, encoding)


def _column(line: str, units: int, encoding: str) -> int:
    if line.isascii() or encoding == "utf-32":
        return min(units, len(line))
    for column, char in enumerate(line):
        if units <= 0:
            return column
        if encoding == "utf-8":
            units -= len(char.encode(errors="surrogatepass"))
        else:
            units -= 1 + (ord(char) > 0xFFFF)
    return len(line)
