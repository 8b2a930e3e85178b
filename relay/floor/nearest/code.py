"""The declarations of some packages, each with the top-level names that it refers to."""

import enum
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from relay.base.schema import Json
from relay.floor.places import Places
from relay.go import paths
from relay.go.layout import Layout
from relay.go.reader import Reader
from relay.go.source import Source
from relay.go.text import printable

# These packages, and those below them, keep nothing that one test could leave for another.
_STATELESS = """bufio bytes cmp context embed encoding/base64 encoding/binary encoding/hex
    encoding/json errors fmt io iter maps math net/url path reflect regexp slices sort strconv
    strings sync testing time unicode unsafe github.com/google/go-cmp github.com/stretchr/testify"""
_NOT_STATELESS = ("io/ioutil", "math/rand", "math/rand/v2", "path/filepath")
_KINDS_IN_ORDER = ("Test", "Fuzz", "Example")


class Name(NamedTuple):
    package: str  # its folder, or for another module's its import path
    name: str


class Start(enum.Enum):
    """Which test programs run a declaration before any test."""

    NONE = enum.auto()
    OWN = enum.auto()
    ALL = enum.auto()  # those of the importers too


@dataclass(frozen=True, eq=False)
class DeclarationUses:
    """A local name is taken for the top-level one that it hides, which can only add tests."""

    file: str
    kind: str
    names: tuple[str, ...]
    receiver: str
    is_alias: bool
    is_bodiless: bool  # a function that is written in assembly
    # It changes with the declaration's text, and with the packages that its qualifiers stand for.
    digest: tuple[str, ...]
    uses: frozenset[Name]
    assigns: frozenset[Name]
    members: frozenset[str]  # the fields and methods that it selects
    imports: frozenset[str]  # the paths of those that it uses
    start: Start

    @property
    def folder(self) -> str:
        return paths.folder_of(self.file)


@functools.lru_cache(maxsize=4096)
def is_stateless(path: str) -> bool:
    return path not in _NOT_STATELESS and any(paths.is_in(path, p) for p in _STATELESS.split())


class Code:
    """Some packages as this machine builds them, with their tests."""

    def __init__(self, reader: Reader, layout: Layout, folders: Iterable[str]) -> None:
        self._reader, self._layout = reader, layout
        files = (f"{folder}/{path.name}" for folder in folders for path in self._go_files(folder))
        names = sorted(file.removeprefix("./") for file in files if not paths.is_ignored_name(file))
        texts = {file: Places(layout.paths.root, reader).text(file) for file in names}
        self.sources = _built(reader.sources(texts))
        self._package_names = {
            paths.folder_of(file): source.header.package
            for file, source in self.sources.items()
            if not file.endswith("_test.go")
        }
        self.by_file = self._declarations(texts, self.sources)
        self.by_folder: dict[str, list[DeclarationUses]] = defaultdict(list)
        for file, declarations in self.by_file.items():
            self.by_folder[paths.folder_of(file)] += declarations

    def read(self, file: str, text: str) -> tuple[Source | None, list[DeclarationUses]]:
        """Another version of a file. It has no source where this machine would not build it."""
        sources = _built(self._reader.sources({file: text}))
        return sources.get(file), self._declarations({file: text}, sources).get(file, [])

    def tests(self, folder: str) -> dict[str, list[DeclarationUses]]:
        """In the order in which go runs them. An external test may have the name of another."""
        found = [
            (_KINDS_IN_ORDER.index(test.kind), source.header.package.endswith("_test"), test, file)
            for file, source in self.sources.items()
            if file.endswith("_test.go") and paths.folder_of(file) == folder
            for test in source.details.tests
            if test.kind in _KINDS_IN_ORDER and test.takes != "M"
        ]
        tests: dict[str, list[DeclarationUses]] = defaultdict(list)
        for _, _, test, file in sorted(found, key=lambda each: each[:2]):
            own = (each for each in self.by_file[file] if not each.receiver)
            tests[test.name] += [each for each in own if each.names == (test.name,)]
        return dict(tests)

    @property
    def declarations(self) -> list[DeclarationUses]:
        return [each for own in self.by_file.values() for each in own]

    def _go_files(self, folder: str) -> Iterator[Path]:
        return (path for path in self._layout.paths.absolute(folder).glob("*.go") if path.is_file())

    def _declarations(
        self, texts: Mapping[str, str], sources: Mapping[str, Source]
    ) -> dict[str, list[DeclarationUses]]:
        asked = [(printable(file), printable(texts[file])) for file in sources]
        answers = self._reader.extractor.usage(asked)
        return {
            file: list(self._resolved(file, sources[file], answer))
            for file, answer in zip(sources, answers, strict=True)
        }

    def _resolved(self, file: str, source: Source, answer: Json) -> Iterator[DeclarationUses]:
        layout, folder = self._layout, paths.folder_of(file)
        build = layout.build_of(file)
        places = {p: (build and layout.folder_for(p, build)) or p for p in source.header.imports}
        qualifiers: dict[str, str] = answer["imports"]
        for path, alias in source.imports:
            if not alias and places[path] in self._package_names:
                qualifiers[self._package_names[places[path]]] = path
        unqualified = [folder, *(places[path] for path in source.header.dotted)]

        def names(words: str) -> Iterator[Name]:
            for qualifier, dot, name in (word.rpartition(".") for word in words.split()):
                if not dot:
                    yield from (Name(place, name) for place in unqualified)
                elif qualifier in qualifiers:
                    yield Name(places[qualifiers[qualifier]], name)

        for found in answer["declarations"]:
            words = found.get("uses", "").split()
            imports = [qualifiers[word] for word in words if word in qualifiers]
            yield DeclarationUses(
                file=file,
                kind=found["kind"],
                names=tuple(found["names"]),
                receiver=found.get("receiver", ""),
                is_alias=found.get("alias", False),
                is_bodiless=found.get("bodiless", False),
                digest=(found["digest"], *imports),
                uses=frozenset(names(found.get("uses", ""))),
                assigns=frozenset(names(found.get("assigns", ""))),
                members=frozenset(word[1:] for word in words if word[0] == "."),
                imports=source.header.dotted.union(imports),
                start=_start(file, found),
            )


def _built(sources: Mapping[str, Source]) -> dict[str, Source]:
    return {f: source for f, source in sources.items() if source.header.active or source.refusals}


def _start(file: str, found: Json) -> Start:
    if not file.endswith("_test.go"):
        return Start.ALL if found.get("starts") else Start.NONE
    return Start.OWN if found.get("starts") or found["names"] == ["TestMain"] else Start.NONE
