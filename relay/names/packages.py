"""The packages as one query sees them, under its overlays."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from relay.base.errors import RelayError
from relay.base.model import Overlays
from relay.go.layout import Build
from relay.go.paths import folder_of, is_in
from relay.go.source import NOTHING, Source
from relay.go.tree import Tree
from relay.names.catalog import Dependencies, parent_of_internal, standard
from relay.names.imports import usual_name
from relay.names.symbols import Symbol, SymbolTable, Tables, is_exported

_DEEPEST_EMBEDDING = 8


class Found(NamedTuple):
    package: "Package"
    file: str
    symbol: Symbol

    @property
    def text(self) -> str:
        return self.package.text(self.file)

    @property
    def source(self) -> Source:
        return self.package.sources[self.file]

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.symbol.start) + 1


@dataclass(eq=False)
class Package:
    path: str
    # None for a package of another module.
    folder: str | None
    text: Callable[[str], str]
    _read: Callable[[], Mapping[str, Source]]
    _tables: Tables

    @functools.cached_property
    def sources(self) -> Mapping[str, Source]:
        return self._read()

    def table(self, file: str) -> SymbolTable:
        return self._tables.of(self.sources[file], lambda: self.text(file))

    @property
    def is_standard(self) -> bool:
        return self.folder is None and self.path in standard()

    @functools.cached_property
    def name(self) -> str:
        sources = () if self.is_standard else self.sources.values()
        return next((source.header.package for source in sources), usual_name(self.path))

    def declared(self, word: str = "") -> Iterator[Found]:
        """Members too. Only the files that hold the word are read closely."""
        for file, source in self.sources.items():
            if not word or source.mentions(word):
                yield from (Found(self, file, symbol) for symbol in self.table(file).symbols)

    def find(self, name: str) -> Found | None:
        files = (file for file, source in self.sources.items() if source.declares(name))
        found = (Found(self, file, each) for file in files for each in self.table(file).symbols)
        return next((f for f in found if f.symbol.name == name and not f.symbol.owner), None)

    def exports(self, name: str) -> bool:
        if self.is_standard:
            return name in standard()[self.path]
        return is_exported(name) and any(each.declares(name) for each in self.sources.values())


class PackageFinder:
    def __init__(
        self, tree: Tree, overlays: Overlays, build: Build, outside: Dependencies, tables: Tables
    ) -> None:
        self.tree, self.overlays, self.outside, self.tables = tree, overlays, outside, tables
        self.index = tree.index(overlays)
        self.graph = self.index.graph(build)
        self.at = functools.cache(self._at)

    def text(self, file: str) -> str:
        try:
            return self.tree.text(file, self.overlays) or ""
        except RelayError:  # too large, or unreadable
            return ""

    def source(self, file: str) -> Source:
        return self.tree.source(file, self.overlays) or NOTHING

    @functools.cached_property
    def own(self) -> list[Package]:
        """Those of the project."""
        paths = (self.tree.layout.import_path(folder) for folder in sorted(self.graph.listed))
        return [self.at(path) for path in paths if path]

    @functools.cached_property
    def uses(self) -> Counter[str]:
        """How many of the project's files import each path."""
        return Counter(path for header in self.index.headers().values() for path in header.imports)

    def around(self, file: str, *, only: bool = False) -> Package:
        """The package of a file, with its tests; or only the file's part of it."""
        folder, name = folder_of(file), self.source(file).header.package
        files = [f for f, header in self.index.headers([folder]).items() if header.package == name]
        path = self.tree.layout.import_path(folder) or ""
        return self._local(path, folder, [file] if only else files)

    def imported_as(self, qualifier: str, source: Source) -> Package | None:
        specs = sorted(source.imports, key=lambda spec: qualifier not in spec.path)
        named = (s for s in specs if (s.alias or self.at(s.path).name) == qualifier)
        return next((self.at(spec.path) for spec in named), None)

    def may_import(self, file: str, package: Package) -> bool:
        own, parent = self.around(file), parent_of_internal(package.path)
        if parent is not None and not is_in(own.path, parent):
            return False
        if package.folder is None:
            return True
        if package.name == "main":
            return False
        is_apart = file.endswith("_test.go") and own.name.endswith("_test")
        return is_apart or own.folder not in self.graph.needs([package.folder], tests=False)

    def resolve(self, written: str, package: Package, source: Source) -> Found | None:
        """What `name` or `pkg.Name` means in a file of that package."""
        qualifier, _, name = written.rpartition(".")
        home = self.imported_as(qualifier, source) if qualifier else package
        return home.find(name) if home else None

    def members(self, of: Found, through: Collection[Found] = ()) -> list[Found]:
        """Of a type: its own, then those that it gets from others."""
        name = of.symbol.name
        found = {f.symbol.name: f for f in of.package.declared(name) if f.symbol.owner == name}
        for written in of.symbol.bases if len(through) < _DEEPEST_EMBEDDING else ():
            base = self.resolve(written, of.package, of.source)
            if base is None or base == of or base in through:
                continue
            # `type A B` takes B's fields, and leaves the methods that were declared on B.
            shape = of.symbol.type_text
            is_defined = "=" not in shape and not shape.endswith(("struct", "interface"))
            for member in self.members(base, [*through, of]):
                is_declared = member.text.startswith("func", member.symbol.start)
                if not (is_defined and is_declared and member.symbol.owner == base.symbol.name):
                    found.setdefault(member.symbol.name, member)
        return list(found.values())

    def _at(self, path: str) -> Package:
        folder = self.tree.layout.folder_for(path, self.graph.build)
        is_vendored = self.outside.module_of(path) and self.outside.vendor
        if folder is None or is_vendored:
            return self._foreign(path)
        headers = self.index.headers([folder]).items()
        files = [f for f, header in headers if header.active and not f.endswith("_test.go")]
        return self._local(path, folder, files)

    def _local(self, path: str, folder: str, files: Collection[str]) -> Package:
        def read() -> Mapping[str, Source]:
            return {file: self.source(file) for file in sorted(files)}

        return Package(path, folder, self.text, read, self.tables)

    def _foreign(self, path: str) -> Package:
        texts: dict[str, str] = {}

        def read() -> Mapping[str, Source]:
            if place := self.outside.folder_of(path):
                texts.update(self.outside.texts(place))
            found = self.tree.reader.sources(texts).items()
            return {f: each for f, each in found if each.header.active and each.header.package}

        return Package(path, None, texts.__getitem__, read, self.tables)
