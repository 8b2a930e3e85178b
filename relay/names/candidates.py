"""The real names that a slip may stand for, the likeliest first."""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from relay.base.model import Candidate, Diagnostic, Entry, Position
from relay.go.source import PREDECLARED
from relay.go.text import line_at
from relay.names import symbols
from relay.names.nearness import NEAR, nearness
from relay.names.origins import Origins
from relay.names.packages import PackageFinder
from relay.names.slips import Slip

MOST = 3
_MOST_PACKAGES = 10
_LONGEST_CALL = 4000
# What the same name in another package counts for, beside a likeness in the one that was named.
_ELSEWHERE = 0.78
_TYPES = (symbols.TYPE, symbols.STRUCT, symbols.INTERFACE)
_CALLED = (symbols.FUNC, symbols.METHOD)

Scored = tuple[float, Candidate]


class Finder:
    """For the slips of one file. `visible` gives the names that gopls has at a place."""

    def __init__(
        self,
        packages: PackageFinder,
        origins: Origins,
        file: str,
        errors: Sequence[Diagnostic],
        visible: Callable[[Position], Sequence[Entry]],
    ) -> None:
        self._packages, self._origins, self._file = packages, origins, file
        self._text, self._own = packages.text(file), packages.around(file)
        self._source = packages.source(file)
        self.visible = functools.cache(visible)
        # A variable or an import that nothing uses is often what was meant.
        idle = (e.message for e in errors if e.file == file and "not used" in e.message)
        self._idle = {word for message in idle for word in re.findall(r"[\w./-]+", message)}
        self._idle -= {"declared", "imported", "as", "and", "not", "used"}

    def candidates(self, slip: Slip) -> list[Candidate]:
        if symbols.is_exported(slip.member):
            members = self._source.members_used(slip.word)
            meant = self._origins.called(slip.word, {slip.member, *members})
            if meant:
                return [Candidate(f"{slip.word}.{slip.member}", "", p.path) for p in meant[:MOST]]
        scored = list(self._in_reach(slip))
        name = slip.member or slip.word
        if slip.kind != "member" and all(score < 0.94 for score, _ in scored):
            scored += self._in_other_packages(slip, name)
        scored.sort(key=lambda pair: -pair[0])
        return [c for score, c in scored[:MOST] if score >= scored[0][0] - 0.25]

    def _in_reach(self, slip: Slip) -> Iterator[Scored]:
        entries = self.visible(slip.at)
        prefix = f"{slip.owner}." if slip.kind == "exported" else ""
        for rank, entry in enumerate(entries):
            is_idle = slip.kind == "name" and entry.name in self._idle
            if (score := nearness(slip.word, entry.name) + 0.2 * is_idle) < NEAR:
                continue
            score -= 0.1 * (slip.kind == "name" and entry.name in PREDECLARED)
            if entry.name == slip.word:  # gopls offers what is declared further down, too
                continue
            score += self._fit(slip, entry) + 0.03 * (1 - rank / len(entries))
            score += 0.03 * bool(prefix and self._mentions(prefix + entry.name))
            if score >= NEAR:
                yield score, Candidate(prefix + entry.name, entry.type_text)

    def _in_other_packages(self, slip: Slip, name: str) -> Iterator[Scored]:
        packages, written = self._packages, slip.owner or slip.word
        if not symbols.is_exported(name):
            return
        if (slip.owner or slip.member) and (own := self._own.find(name)):
            entry = own.symbol.entry
            yield _ELSEWHERE + self._fit(slip, entry), Candidate(name, entry.type_text)
        imported = {spec.path: spec.alias for spec in self._source.imports}
        having = self._origins.having(name)
        # Many packages have a New, so that one does is no sign that it was meant.
        start = _ELSEWHERE - 0.025 * math.log2(len(having) or 1)
        start -= 0.12 * (slip.kind == "name" and not slip.member)
        for rank, package in enumerate(having[:_MOST_PACKAGES]):
            qualifier = imported.get(package.path) or self._origins.name_for(package)
            is_new = package.path not in imported
            if is_new and packages.imported_as(qualifier, self._source):
                is_only_use = qualifier == written and len(self._source.members_used(written)) == 1
                if not is_only_use:
                    qualifier = re.sub(r"\W", "", "".join(package.path.split("/")[-2:]))
            signs = (
                (0.3, package.path in self._idle),
                (0.05, not is_new),
                (0.04, self._origins.beside[package.path]),
                (0.05, self._mentions(f"{qualifier}.{name}")),
                (0.06, is_new and package.name in self._file),
                (-0.1, not packages.uses[package.path]),
            )
            score = start + sum(weight for weight, sign in signs if sign) - 0.003 * rank
            score += 0.05 * nearness(written, package.name)
            if declared := package.find(name):
                score += self._fit(slip, declared.symbol.entry, habit=False)
            type_text = declared.symbol.type_text if declared else ""
            yield score, Candidate(f"{qualifier}.{name}", type_text, package.path if is_new else "")

    def _fit(self, slip: Slip, entry: Entry, *, habit: bool = True) -> float:
        """How well a name suits the code around the slip, and the habits of the file."""
        line = line_at(self._text, slip.at.line)
        after = line[slip.at.character + len(slip.word) :]
        if slip.member and not habit:
            after = after[len(slip.member) + 1 :]
        is_function = entry.kind in _CALLED or entry.type_text.startswith("func(")
        score = 0.02 * min(2, self._words[entry.name]) if habit else 0.0
        if after.startswith("("):
            if not is_function:
                return score - (0.1 if entry.kind in _TYPES else 0.2)
            *_, own, below = f"{self._blanked}\n".split("\n", slip.at.line)
            given = _parts(f"{own[len(line) - len(after) :]}\n{below[:_LONGEST_CALL]}")
            wanted = _parts("".join(entry.type_text.partition("(")[1:]))
            return score - 0.2 * (not _suits(given, wanted))
        if after.startswith("{"):
            return score - 0.2 * (entry.kind not in _TYPES)
        is_bare = is_function or (slip.kind == "name" and entry.name in PREDECLARED)
        if after.startswith(".") and is_bare:  # it has no members
            return -1.0
        if entry.kind == symbols.PACKAGE:
            return score - 0.4 * (not after.startswith("."))
        return score - {symbols.METHOD: 0.15, symbols.FUNC: 0.08}.get(entry.kind, 0.0)

    def _mentions(self, code: str) -> int:
        return sum(source.mentions(code) for source in self._own.sources.values())

    @functools.cached_property
    def _blanked(self) -> str:
        return self._packages.tree.reader.blanked(self._text)

    @functools.cached_property
    def _words(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", self._text))


def _parts(code: str) -> list[str] | None:
    """What commas separate in the brackets that the code starts with. None if they do not close.

    The code has no comments, and no brackets or commas in its literals.
    """
    parts, start, depth = [], 1, 0
    for at, letter in enumerate(code):
        depth += (letter in "([{") - (letter in ")]}")
        if depth == 0 or (depth == 1 and letter == ","):
            parts.append(code[start:at].strip())
            start = at + 1
        if depth == 0:
            return [part for part in parts if part]
    return None


def _suits(given: list[str] | None, wanted: list[str] | None) -> bool:
    if given is None or wanted is None or len(given) == len(wanted):
        return True
    if wanted and "..." in wanted[-1]:
        return len(given) >= len(wanted) - 1
    return len(given) == 1 and given[0][-1] == ")" and bool(wanted)  # f(g()), with several results
