"""The imports of one file: reading them, and the text with one more or one less."""

import functools
import re
from typing import NamedTuple

from relay.go.outline import COMMENT, LITERAL, head

_SPEC = re.compile(rf"{COMMENT}|(?:(?!import\b)(\b\w+|\.)[ \t]*)?({LITERAL})", re.DOTALL)
_CLAUSE = re.compile(rf"(?:\s++|{COMMENT})*+package(?:\s++|{COMMENT})++\w+", re.DOTALL)
_NO_CODE = re.compile(rf"{COMMENT}|{LITERAL}", re.DOTALL)


class Import(NamedTuple):
    path: str
    alias: str
    start: int
    end: int


def imports_in(text: str) -> list[Import]:
    found = _SPEC.finditer(head(text))
    return [Import(spec[2][1:-1], spec[1] or "", *spec.span()) for spec in found if spec[2]]


@functools.lru_cache(maxsize=1 << 14)
def usual_name(path: str) -> str:
    """What a package at this path is most likely called."""
    last = re.sub(r"/v([2-9]|\d\d)$|\.v\d+$", "", path).rpartition("/")[2]
    return re.sub(r"^go-|[-.]go$|\W", "", last)


def members_used(text: str, qualifier: str) -> set[str]:
    """What the code takes from a package, or from anything else, of that name."""
    code = _NO_CODE.sub(" ", text[len(head(text)) :])
    return set(re.findall(rf"{qualifier}(?<![\w.]{qualifier})\.(\w+)", code))


def with_import(text: str, path: str, alias: str) -> str:
    """Every line stays where it is, so that errors before and after can be told apart."""
    clause = _CLAUSE.match(text)
    at = clause.end() if clause else 0
    return f'{text[:at]}; import {alias} "{path}"{text[at:]}'


def without_import(text: str, gone: Import) -> str:
    before = re.sub(r"\bimport[ \t]*$", "import ()", text[: gone.start].rpartition("\n")[2])
    return text[: text.rfind("\n", 0, gone.start) + 1] + before + text[gone.end :]
