"""Reads a Lua value as Neovim's `vim.inspect` prints it."""

import re

from replay._format.messages import MAX_DEPTH, Json

_TOKEN = re.compile(
    r"""\s*("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|<[\w ]+>|[\w.+-]+(?:\(\))?|[{}\[\]=,])"""
)
_WORDS = {"true": True, "false": False, "vim.NIL": None}
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def parse_lua(text: str) -> Json:
    """The value that `text` starts with; ValueError if there is none. `{}` is an empty list."""
    reader = _Reader(text)
    return reader.value(reader.take(), 0)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._tables: dict[str, Json] = {}  # one that occurs twice is `<1>{...}`, then `<table 1>`

    def take(self) -> str:
        found = _TOKEN.match(self._text, self._at)
        if found is None:
            raise ValueError(f"no Lua value at column {self._at + 1}")
        self._at = found.end()
        return found[1]

    def _skip(self, token: str) -> bool:
        found = _TOKEN.match(self._text, self._at)
        return bool(found and found[1] == token and self.take())

    def value(self, token: str, depth: int) -> Json:
        if depth > MAX_DEPTH:
            raise ValueError(f"nested deeper than the limit of {MAX_DEPTH} levels")
        if token == "{":
            return self._table(depth + 1)
        if token[0] in "\"'":
            return re.sub(r"\\(\d{1,3}|.)", _unescaped, token[1:-1])
        if token[0] == "<" and token[1:-1].isdecimal():
            self._tables[f"<table {token[1:]}"] = table = self.value(self.take(), depth + 1)
            return table
        if token[0] == "<":  # or a function, which is never sent
            return self._tables.get(token)
        if token == "vim.empty_dict()":
            return {}
        if token in _WORDS:
            return _WORDS[token]
        return int(token) if token.removeprefix("-").isdecimal() else float(token)

    def _table(self, depth: int) -> Json:
        items, fields = [], {}
        while (token := self.take()) != "}":
            if token == "[":
                key = self.value(self.take(), depth)
                if not (self._skip("]") and self._skip("=")):
                    raise ValueError(f"a key is not closed at column {self._at + 1}")
                fields[str(key)] = self.value(self.take(), depth)
            elif self._skip("="):
                fields[token] = self.value(self.take(), depth)
            else:
                items.append(self.value(token, depth))
            self._skip(",")
        fields.pop("<metatable>", None)
        return fields or items


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1])) if found[1].isdecimal() else _ESCAPES.get(found[1], found[1])
