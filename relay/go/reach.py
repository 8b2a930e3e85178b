"""The files whose errors an edit can change.

Go code depends on other code only through names. So a name is marked once its declaration has
changed, or mentions a marked name, and a file is within reach if it mentions one. That follows a
private type that leaks, and a type that flows through a third package. Names are matched as words,
which errs on the safe side. Whatever the argument does not cover raises `DoubtError`.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from relay.go.account import Graph
from relay.go.declarations import PREDECLARED, Declaration, declared
from relay.go.heads import Head
from relay.go.outline import outline
from relay.go.paths import folder_of

_CODE, _TESTS, _EXTERNAL_TESTS = range(3)
_SHADOWING = re.compile(rf"\n(?:func|type|var|const) ({'|'.join(PREDECLARED)})\b")
_BEFORE_EMBEDDED = re.compile(r"(?:^|[{;=/])[\s(*]*(?:\w+\s*\.\s*)?$")
_AFTER_A_DOT = r"(?:\.|\*/|//.*+)\s*+"  # or after a comment, which may stand behind one


class DoubtError(Exception):
    """Says why the edit may reach further than its names show."""


class _Unit(NamedTuple):
    """The files that share one scope."""

    folder: str
    part: int


@dataclass(frozen=True)
class Edit:
    """Of the files of one build."""

    before: Graph
    after: Graph
    # Each file that differs, with its text before.
    old_texts: Mapping[str, str | None]
    text: Callable[[str], str | None]
    # Each file that had errors before, with their messages.
    errors: Mapping[str, str]
    # Whether a package of another module imports this folder.
    is_used_outside: Callable[[str], bool]


def reached(edit: Edit, most: int) -> set[str]:
    """The files of the build, the edited ones among them. More than `most` is a doubt."""
    return _Search(edit, most).run()


def check_shadows(graph: Graph, files: Iterable[str], text: Callable[[str], str | None]) -> None:
    """gopls judges one file without its package's tests, which may give a name another meaning."""
    for file in (file for file in files if not file.endswith("_test.go")):
        for test, head in graph.files.get(folder_of(file), {}).items():
            for name in _shadowed(text(test) or "") if _unit(test, head).part == _TESTS else ():
                if re.search(rf"\b{name}\b", text(file) or ""):
                    raise DoubtError(f"{test} declares {name}, which {file} takes for predeclared")


class _Search:
    def __init__(self, edit: Edit, most: int) -> None:
        self._edit, self._graph, self._most = edit, edit.after, most
        self._files: set[str] = set()
        self._faulty = set(map(folder_of, edit.errors))
        # A name, and whether it is new: only code that had errors can have been waiting for one.
        self._marked: set[tuple[_Unit, str, bool]] = set()
        self._pending: list[tuple[_Unit, str, bool]] = []

    def run(self) -> set[str]:
        gone: dict[_Unit, set[Declaration]] = defaultdict(set)
        come: dict[_Unit, set[Declaration]] = defaultdict(set)
        for file, old_text in self._edit.old_texts.items():
            was, now = (_head(graph, file) for graph in (self._edit.before, self._graph))
            if head := now or was:
                self._compare_heads(file, was, now)
                old = _skeleton(old_text if was else "")
                new = _skeleton(self._edit.text(file) if now else "")
                removed, added = _parse(old - new), _parse(new - old)
                if any(re.match(r"//(?!go:build| \+build)", line) for line in old ^ new):
                    raise DoubtError(f"the directives of {file} differ")
                unit, stirred = _unit(file, head), self._by_imports(file, removed, added, new)
                gone[unit] |= removed - added | stirred
                come[unit] |= added - removed | stirred
                self._take([file] if now else [])
        for unit in gone:
            known = {(d.receiver, name) for d in gone[unit] for name in d.names}
            # vet holds the name of an example against the declarations.
            tests = [f for f in self._graph.files.get(unit.folder, ()) if f.endswith("_test.go")]
            for _, name in known:
                self._take(f for f in tests if _has_example(self._edit.text(f) or "", name))
            for d in gone[unit] | come[unit]:
                self._mark(unit, d, is_new=not any((d.receiver, n) in known for n in d.names))
        while self._pending:
            self._spread(*self._pending.pop())
        return self._files

    def _compare_heads(self, file: str, was: Head | None, now: Head | None) -> None:
        folder, graphs = folder_of(file), (self._edit.before, self._graph)
        old, new = was or Head(), now or Head()
        if old == new:
            return
        if was and now and old._replace(imports=new.imports) != new:
            raise DoubtError(f"more than the imports differ in the head of {file}")
        if old.native or new.native or (not (was and now) and (old.embeds or new.embeds)):
            raise DoubtError(f"{file} has inputs that are not Go")
        heads = [item for graph in graphs for item in graph.files.get(folder, {}).items()]
        names = {h.package.removesuffix("_test" * f.endswith("_test.go")) for f, h in heads}
        stays = all(folder in graph.importable for graph in graphs)
        if len(names) > 1 or (not stays and any(graph.importers(folder) for graph in graphs)):
            raise DoubtError(f"the package in {folder} comes, goes or changes its name")
        for graph in graphs if _unit(file, now or old).part != _EXTERNAL_TESTS else ():
            places = {graph.places[p] for p in old.imports ^ new.imports if p in graph.places}
            if places and graph.needs(places, tests=False) & graph.reach([folder]):
                raise DoubtError(f"an import of {file} may be part of a cycle")

    def _by_imports(
        self, file: str, removed: set[Declaration], added: set[Declaration], lines: frozenset[str]
    ) -> set[Declaration]:
        """The declarations of a file that mean something else with its new imports."""
        gone = {d for d in removed - added if d.kind == "import"}
        come = {d for d in added - removed if d.kind == "import"}
        if not (gone or come):
            return set()
        said = " ".join([self._edit.errors.get(file, ""), *(t for d in gone for t in d.tokens)])
        qualifiers = set(re.findall(r"(\w+)\s*\.", self._edit.text(file) or ""))
        for test in self._members(_Unit(folder_of(file), _TESTS)) if come else ():
            if any(qualifiers.intersection(d.names) for d in self._named_like(test, qualifiers)):
                self._take([test])  # a test may declare the name of the new import
        if any(d.tokens[1] == "." for d in gone | come):
            raise DoubtError(f"the dot imports of {file} differ")
        # An import that only comes was missed in an error. One that only goes leaves an error.
        stirred = qualifiers if gone and come else qualifiers & set(re.findall(r"\w+", said))
        return {d for d in _parse(lines - {""}) if stirred & d.qualifiers} if stirred else set()

    def _mark(self, unit: _Unit, d: Declaration, *, is_new: bool) -> None:
        """What another declaration may find changed, now that this one is."""
        names = [name for name in d.names if name != "_" and (d.receiver or name != "init")]
        if d.receiver and names:
            owner = self._type(unit, d.receiver)
            # A private method is known only to code that names it, if only in an interface.
            if _is_exported(names[0]):
                if is_new and self._adds_only(unit, d, owner):
                    return
                names, is_new = [d.receiver], False
            is_new = False
        elif shadowed := PREDECLARED.intersection(names):
            raise DoubtError(f"{min(shadowed)} is a predeclared name")
        for mark in {(unit, name, is_new) for name in names} - self._marked:
            self._marked.add(mark)
            self._pending.append(mark)

    def _adds_only(self, unit: _Unit, method: Declaration, owner: Declaration | None) -> bool:
        """Whether a new method can hide no other member, so that it can only cure errors."""
        name, users = method.names[0], [*self._sharing(unit), *self._importers(unit)]
        if owner is None or owner.may_promote or name in ("Lock", "Unlock"):  # vet knows those
            return False
        if any(_embeds(self._edit.text(file) or "", method.receiver) for file in users):
            return False
        if self._edit.is_used_outside(unit.folder):
            return False
        self._take(self._mentioning(self._mentioning(self._sharing(unit), name), method.receiver))
        reach = self._graph.reach([unit.folder]) if self._faulty else set()
        for file in self._edit.errors:
            if folder_of(file) in reach and (head := _head(self._graph, file)):
                self._take([file])
                for d in _parse(_skeleton(self._edit.text(file))):
                    if d.kind != "func" and (d.is_alias or name in d.tokens):
                        self._mark(_unit(file, head), d, is_new=False)
        return True

    def _spread(self, unit: _Unit, name: str, is_new: bool) -> None:
        files = list(self._mentioning(self._sharing(unit), name))
        if _is_exported(name):
            for file, is_dotted in self._importers(unit).items():
                if is_dotted and is_new:
                    raise DoubtError(f"{file} has a dot import, in which {name} may collide")
                if not is_new or folder_of(file) in self._faulty:
                    files += self._mentioning([file], name, "" if is_dotted else _AFTER_A_DOT)
            if is_new and any(h.dotted for h in self._graph.files.get(unit.folder, {}).values()):
                raise DoubtError(f"{name} may collide with a name of a dot import")
            if unit.part == _CODE and not is_new and self._edit.is_used_outside(unit.folder):
                raise DoubtError(f"another module may pass on the types of {unit.folder}")
        self._take(files)
        for file in (file for file in files if not is_new or folder_of(file) in self._faulty):
            own = _unit(file, self._graph.files[folder_of(file)][file])
            lines = (line for line in _skeleton(self._edit.text(file)) if name in line)
            for d in _parse(lines):
                is_own = own == unit and ((d.receiver,) if d.receiver else d.names) == (name,)
                if name in d.tokens and not is_own:
                    self._mark(own, d, is_new=False)

    def _take(self, files: Iterable[str]) -> None:
        for file in set(files) - self._files:
            self._files.add(file)
            if len(self._files) > self._most:
                raise DoubtError(f"it reaches more than {self._most} files")
            if self._graph.files[folder_of(file)][file].native:
                raise DoubtError(f"{file} uses cgo")

    def _type(self, unit: _Unit, name: str) -> Declaration | None:
        """The type that a method belongs to, which its users know by this name alone."""
        members = sorted(self._members(unit), key=lambda file: file not in self._files)
        found = (d for file in members for d in self._named_like(file, [name]))
        owner = next((d for d in found if d.kind == "type" and d.names == (name,)), None)
        if (owner and owner.is_alias) or (owner is None and unit.part == _TESTS):
            raise DoubtError(f"the methods of {name} may belong to a type from elsewhere")
        return owner

    def _named_like(self, file: str, names: Collection[str]) -> Iterator[Declaration]:
        text = self._edit.text(file) or ""
        for line in _skeleton(text) if any(name in text for name in names) else ():
            if not line.startswith("func ("):
                yield from declared(line)

    def _mentioning(self, files: Iterable[str], name: str, lead: str = "") -> Iterator[str]:
        word = re.escape(name)
        for file in files:
            text = self._edit.text(file) or ""
            if name in text and re.search(rf"{lead}{word}\b(?<!\w{word})", text):
                yield file

    def _members(self, unit: _Unit) -> list[str]:
        heads = self._graph.files.get(unit.folder, {})
        return [file for file, head in heads.items() if _unit(file, head) == unit]

    def _sharing(self, unit: _Unit) -> list[str]:
        """The files that see the private names of the unit."""
        tests = self._members(unit._replace(part=_TESTS)) if unit.part == _CODE else []
        return self._members(unit) + tests

    def _importers(self, unit: _Unit) -> dict[str, bool]:
        """The files that see its exported names, and whether they do with no qualifier."""
        found = self._graph.importers(unit.folder)
        if unit.part == _CODE:
            return found
        return {f: dot for f, dot in found.items() if folder_of(f) == unit.folder}


def _head(graph: Graph, file: str) -> Head | None:
    return graph.files.get(folder_of(file), {}).get(file)


def _unit(file: str, head: Head) -> _Unit:
    is_test = file.endswith("_test.go")
    return _Unit(folder_of(file), is_test + (is_test and head.package.endswith("_test")))


@functools.lru_cache(maxsize=64)
def _skeleton(text: str | None) -> frozenset[str]:
    if (top := outline(text or "")) is None:
        raise DoubtError("a file within reach does not parse")
    return frozenset(top.skeleton)


@functools.lru_cache(maxsize=256)
def _shadowed(text: str) -> list[str]:
    return _SHADOWING.findall(text)


def _parse(lines: Iterable[str]) -> set[Declaration]:
    return {d for line in lines for d in declared(line)}


def _is_exported(name: str) -> bool:
    return name[0].isupper()


def _has_example(text: str, name: str) -> bool:
    return bool(re.search(rf"\nfunc Example(?:\w*_)?{re.escape(name)}[_(]", text))


def _embeds(text: str, name: str) -> bool:
    """Whether the text may embed this type, or give it an alias that another could."""
    for found in re.finditer(rf"{re.escape(name)}(?=[ \t]*[\n;}}\[)\"`/]|\s*\Z)", text):
        if _BEFORE_EMBEDDED.search(text[text.rfind("\n", 0, found.start()) + 1 : found.start()]):
            return True
    return False
