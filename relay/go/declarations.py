"""The declarations of a file's outline: which names each one declares, and which it mentions."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from relay.go.outline import tokens_of

_BASIC = """bool byte complex64 complex128 float32 float64 int int8 int16 int32 int64 rune string
    uint uint8 uint16 uint32 uint64 uintptr"""
_BUILT_IN = """any comparable error true false iota nil append cap clear close complex copy delete
    imag len make max min new panic print println real recover"""
PREDECLARED = frozenset(f"{_BASIC} {_BUILT_IN}".split())
_SPELLED_OUT = re.compile(
    r"type \w+ (?:\[ \] |map |func |chan |(?:\[ [^{]*? \] )?struct |"
    rf"(?:{'|'.join(_BASIC.split())})$)"
)
_EMBEDDED_FIELD = re.compile(r"[{;] (?:\* )?\w+ (?:\. \w+ )?(?:\[ [^;]* \] )?[;}\"`]")
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Declaration(NamedTuple):
    """Equal declarations mean the same, as long as the names that they mention do."""

    tokens: tuple[str, ...]
    names: tuple[str, ...]
    receiver: str = ""

    @property
    def kind(self) -> str:
        return self.tokens[0]

    @property
    def qualifiers(self) -> set[str]:
        return {a for a, b in zip(self.tokens, self.tokens[1:], strict=False) if b == "."}

    @property
    def is_alias(self) -> bool:
        return "=" in self.tokens

    @property
    def may_promote(self) -> bool:
        """Whether the type may have members that come from another."""
        text = " ".join(self.tokens)
        return not _SPELLED_OUT.match(text) or bool(_EMBEDDED_FIELD.search(text))


@functools.lru_cache(maxsize=4096)
def declared(line: str) -> tuple[Declaration, ...]:
    """In one line of a skeleton. A group gives one for each of its specs."""
    kind, *rest = tokens_of(line) or [""]
    if kind == "func" and rest[:1] == ["("]:
        end = next((i for i, depth in enumerate(_depths(rest)) if depth == 0), 0)
        words = [word for word in " ".join(rest[:end]).partition("[")[0].split() if _is_name(word)]
        return (Declaration((kind, *rest), tuple(rest[end + 1 : end + 2]), "".join(words[-1:])),)
    if kind not in ("func", "type", "var", "const", "import"):
        return ()
    found, repeated = [], list[str]()
    for index, spec in enumerate(_specs(rest[1:-1]) if rest[:1] == ["("] else [rest]):
        count = 1
        while spec[count : count + 1] == [","]:
            count += 2
        if kind == "const":  # which may repeat the spec before it, with a higher iota
            repeated = spec[count:] or repeated
            spec = [*spec[:count], *repeated, *[str(index)] * ("iota" in repeated)]
        found.append(Declaration((kind, *spec), () if kind == "import" else (*spec[:count:2],)))
    return tuple(found)


def _specs(tokens: Sequence[str]) -> Iterator[list[str]]:
    spec: list[str] = []
    for token, depth in zip([*tokens, ";"], [*_depths(tokens), 0], strict=True):
        if token != ";" or depth:
            spec.append(token)
        elif spec:
            yield spec
            spec = []


def _depths(tokens: Sequence[str]) -> Iterator[int]:
    """After each token."""
    depth = 0
    for token in tokens:
        depth += _DEPTH.get(token, 0)
        yield depth


def _is_name(token: str) -> bool:
    return token[0] == "_" or token[0].isalpha()
