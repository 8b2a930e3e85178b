"""The packages as one query sees them, under its overlays."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from relay.base.model import Overlays
from relay.go.layout import Build
from relay.go.outline import package_of
from relay.go.paths import folder_of
from relay.go.tree import Tree
from relay.names.catalog import Dependencies, parent_of_internal, standard
from relay.names.imports import imports_in, usual_name
from relay.names.symbols import Symbol, is_exported, symbols_of

_DEEPEST_EMBEDDING = 8


class Found(NamedTuple):
    package: "Package"
    file: str
    symbol: Symbol

    @property
    def text(self) -> str:
        return self.package.texts[self.file]

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.symbol.span.start) + 1


@dataclass(eq=False)
class Package:
    path: str
    # None for a package of another module.
    folder: str | None
    _read: Callable[[], Mapping[str, str]]

    @functools.cached_property
    def texts(self) -> Mapping[str, str]:
        return self._read()

    @property
    def is_standard(self) -> bool:
        return self.folder is None and self.path in standard()

    @functools.cached_property
    def name(self) -> str:
        texts = () if self.is_standard else self.texts.values()
        return next(map(package_of, texts), usual_name(self.path))

    def declared(self, word: str = "") -> Iterator[Found]:
        """Members too. Only the files that hold the word are read closely."""
        for file, text in self.texts.items():
            if word in text:
                yield from (Found(self, file, symbol) for symbol in symbols_of(text))

    def find(self, name: str) -> Found | None:
        found = self.declared(name)
        return next((f for f in found if f.symbol.name == name and not f.symbol.owner), None)

    def exports(self, name: str) -> bool:
        if self.is_standard:
            return name in standard()[self.path]
        return is_exported(name) and self.find(name) is not None


class Packages:
    def __init__(self, tree: Tree, overlays: Overlays, build: Build, outside: Dependencies) -> None:
        self.tree, self.overlays, self.outside = tree, overlays, outside
        self.account = tree.account(overlays)
        self.graph = self.account.graph(build)
        self.at = functools.cache(self._at)

    def text(self, file: str) -> str:
        return self.tree.text(file, self.overlays) or ""

    @functools.cached_property
    def own(self) -> list[Package]:
        """Those of the project."""
        paths = (self.tree.layout.import_path(folder) for folder in sorted(self.graph.listed))
        return [self.at(path) for path in paths if path]

    @functools.cached_property
    def uses(self) -> Counter[str]:
        """How many of the project's files import each path."""
        return Counter(path for head in self.account.heads().values() for path in head.imports)

    def around(self, file: str, *, only: bool = False) -> Package:
        """The package of a file, with its tests; or only the file's part of it."""
        folder, name = folder_of(file), package_of(self.text(file))
        files = [f for f, head in self.account.heads([folder]).items() if head.package == name]
        path = self.tree.layout.import_path(folder) or ""
        return Package(
            path, folder, lambda: {f: self.text(f) for f in ([file] if only else sorted(files))}
        )

    def imported_as(self, qualifier: str, text: str) -> Package | None:
        specs = sorted(imports_in(text), key=lambda spec: qualifier not in spec.path)
        named = (s for s in specs if (s.alias or self.at(s.path).name) == qualifier)
        return next((self.at(spec.path) for spec in named), None)

    def may_import(self, file: str, package: Package) -> bool:
        own, parent = self.around(file), parent_of_internal(package.path)
        if parent is not None and not f"{own.path}/".startswith(f"{parent}/"):
            return False
        if package.folder is None:
            return True
        if package.name == "main":
            return False
        is_apart = file.endswith("_test.go") and package_of(self.text(file)).endswith("_test")
        return is_apart or own.folder not in self.graph.needs([package.folder], tests=False)

    def resolve(self, written: str, package: Package, text: str) -> Found | None:
        """What `name` or `pkg.Name` means in a file of that package."""
        qualifier, _, name = written.rpartition(".")
        home = self.imported_as(qualifier, text) if qualifier else package
        return home.find(name) if home else None

    def members(self, of: Found, through: Collection[Found] = ()) -> list[Found]:
        """Of a type: its own, then those that it gets from others."""
        name = of.symbol.name
        found = {f.symbol.name: f for f in of.package.declared(name) if f.symbol.owner == name}
        for written in of.symbol.bases if len(through) < _DEEPEST_EMBEDDING else ():
            base = self.resolve(written, of.package, of.text)
            if base is None or base == of or base in through:
                continue
            # `type A B` takes B's fields, and leaves the methods that were declared on B.
            shape = of.symbol.type_text
            is_defined = "=" not in shape and not shape.endswith(("struct", "interface"))
            for member in self.members(base, [*through, of]):
                is_declared = member.text.startswith("func", member.symbol.span.start)
                if not (is_defined and is_declared and member.symbol.owner == base.symbol.name):
                    found.setdefault(member.symbol.name, member)
        return list(found.values())

    def _at(self, path: str) -> Package:
        folder = self.tree.layout.folder_for(path, self.graph.build)
        is_vendored = self.outside.module_of(path) and self.outside.vendor
        if folder is None or is_vendored:

            def read() -> Mapping[str, str]:
                place = self.outside.folder_of(path)
                return self.outside.texts(place) if place else {}

            return Package(path, None, read)
        heads = self.account.heads([folder]).items()
        files = sorted(f for f, head in heads if head.active and not f.endswith("_test.go"))
        return Package(path, folder, lambda: {file: self.text(file) for file in files})
