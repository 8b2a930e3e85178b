"""Real uses of names, misremembered."""

import random
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from relay.base.model import Candidate
from relay.go.reader import Reader
from relay.go.text import position_at
from relay.names import imports
from relay.names.nearness import words_of

# In code without its comments and literals: a name, with the qualifier or the dot before it.
_USE = re.compile(r"(?:(?<![\w.])(\w+)(?=\.\w))?(\.)?\b([^\W\d]\w*)|\w+")
_INITIALISMS = {"api", "dns", "http", "id", "io", "ip", "json", "sql", "tls", "ui", "url", "xml"}
_BEFORE = ("Get", "New", "Is", "Default", "Parse", "Must")
_AFTER = ("Name", "Func", "Value", "String", "List", "Type", "Info", "All")
_SHORTEST = 4


class Use(NamedTuple):
    start: int
    qualifier: str
    name: str


class Mistake(NamedTuple):
    kind: str
    text: str
    line: int
    written: str
    # The right answer: a name and, if it is another package's, that one's path.
    name: str
    path: str = ""

    def rank(self, candidates: Iterable[Candidate], paths: Mapping[str, str]) -> int | None:
        """The right one's place, from 1. `paths`: the file's imports, by their names there."""
        for number, found in enumerate(candidates, 1):
            qualifier, _, name = found.name.rpartition(".")
            path = found.needs or paths.get(qualifier, "")
            # A missing import may be reported at any of the members that the line uses.
            same = qualifier == self.written if self.kind == IMPORT else name == self.name
            if same and (path == self.path or (not qualifier and self.kind in _REWORDINGS)):
                return number
        return None


def _case(words: list[str], dice: random.Random) -> list[str]:
    at = dice.randrange(len(words))
    return [*words[:at], words[at][0].swapcase() + words[at][1:], *words[at + 1 :]]


def _initialism(words: list[str], _: random.Random) -> list[str]:
    def other(word: str) -> str:
        if word.isupper():
            return word.capitalize()
        return word.upper() if word.istitle() and word.lower() in _INITIALISMS else word

    return list(map(other, words))


def _dropped(words: list[str], dice: random.Random) -> list[str]:
    at = dice.randrange(len(words))
    return _like(words, [*words[:at], *words[at + 1 :]] or words)


def _added(words: list[str], dice: random.Random) -> list[str]:
    if dice.random() < 0.5:
        return [*words, dice.choice(_AFTER)]
    return _like(words, [dice.choice(_BEFORE), words[0][0].upper() + words[0][1:], *words[1:]])


def _spelling(words: list[str], dice: random.Random) -> list[str]:
    name = "".join(words)
    at = dice.randrange(1, len(name) - 1)
    start, letter, rest = name[:at], name[at], name[at + 1 :]
    plural = name[:-1] if name.endswith("s") else f"{name}s"
    slips = [rest, letter * 2 + rest, rest[0] + letter + rest[1:], dice.choice("aeiou") + rest]
    return [dice.choice([plural, *(start + slip for slip in slips)])]


def _like(old: list[str], new: list[str]) -> list[str]:
    """Exported or not, as it was."""
    first = new[0][0].upper() + new[0][1:] if old[0][0].isupper() else new[0].lower()
    return [first, *new[1:]]


_REWORDINGS: Mapping[str, Callable[[list[str], random.Random], list[str]]] = {
    "case": _case,
    "initialism": _initialism,
    "dropped word": _dropped,
    "added word": _added,
    "spelling": _spelling,
}
IMPORT = "removed import"
KINDS = (*_REWORDINGS, "wrong package", IMPORT)


def make(
    kind: str,
    text: str,
    declared: Collection[str],
    paths: Mapping[str, str],
    dice: random.Random,
    reader: Reader,
) -> Mistake | None:
    """`declared`: the names of the file's package. `paths`: its imports, by their names there."""
    uses = _uses(reader.blanked(text), declared)
    if kind not in _REWORDINGS:
        uses = [use for use in uses if use.qualifier in paths and use.name[0].isupper()]
    if kind == IMPORT:
        uses = list({use.qualifier: use for use in uses}.values())
    dice.shuffle(uses)
    for use in uses:
        start, end, line = use.start, use.start + len(use.name), position_at(text, use.start).line
        path = paths.get(use.qualifier, "")
        if kind == IMPORT:
            return Mistake(kind, _without(text, path, reader), line, use.qualifier, use.name, path)
        if kind in _REWORDINGS:
            words = list(words_of(use.name))
            new = "".join(_REWORDINGS[kind](words, dice)) if "".join(words) == use.name else ""
            if new.isidentifier() and new != use.name and len(new) > 2:
                return Mistake(kind, text[:start] + new + text[end:], line, new, use.name, path)
            continue
        wrong = dice.choice([*sorted(paths.keys() - {use.qualifier}), "utils"])
        edited = text[: start - len(use.qualifier) - 1] + wrong + text[start - 1 :]
        if not reader.source("a.go", edited).members_used(use.qualifier):
            edited = _without(edited, path, reader)  # nor would it have been imported
        return Mistake(kind, edited, line, wrong, use.name, path)
    return None


def _uses(text: str, declared: Collection[str]) -> list[Use]:
    """Selectors, keys of literals, and the package's own names, on indented lines."""
    uses = []
    for found in _USE.finditer(text):
        qualifier, dot, name = found.groups()
        if not name or len(name) < _SHORTEST:
            continue
        start = found.end() - len(name)
        before = text[text.rfind("\n", 0, start) + 1 : start]
        is_key = text.startswith(": ", found.end()) and name[0].isupper()
        may_declare = not before.strip() or text.startswith(" :=", found.end())
        is_use = name in declared and (text.startswith("(", found.end()) or not may_declare)
        if before.startswith("\t") and (dot or is_key or is_use):
            uses.append(Use(start, qualifier or "", name))
    return uses


def _without(text: str, path: str, reader: Reader) -> str:
    source = reader.source("a.go", text)
    return imports.without_import(text, source, [spec.path for spec in source.imports].index(path))
