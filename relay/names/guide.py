"""The names' part of each query."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from relay.base.errors import RelayError
from relay.base.model import Change, Completion, Diagnostic, Entry, Hover, Overlays, Position
from relay.go.text import line_at
from relay.go.tree import Tree
from relay.names import lookup
from relay.names.catalog import dependencies_of, standard
from relay.names.fixes import FixFinder
from relay.names.nearness import nearest
from relay.names.origins import Origins
from relay.names.packages import PackageFinder
from relay.names.symbols import Tables
from relay.oracle.advisor import Names, Probe

_WORD_AT_END = re.compile(r"(?:(?<![\w.])(\w+)\.)?(\w*)$")


class Guide(Names):
    """`banned` gives the import paths that the project's rules keep from a change's file."""

    def __init__(self, tree: Tree, banned: Callable[[Change], Sequence[str]]) -> None:
        self._tree, self._banned = tree, banned
        self._dependencies = dependencies_of(tree)
        self._tables = Tables(tree.reader)

    def suggest_fixes(
        self, change: Change, errors: Sequence[Diagnostic], probe: Probe
    ) -> Mapping[Diagnostic, Diagnostic]:
        def banned(file: str) -> Sequence[str]:
            return self._banned(replace(change, file=file))

        return FixFinder(change, probe, self._packages(change.after), banned).suggest_fixes(errors)

    def describe(self, name: str, change: Change) -> Hover:
        return self._look_up(name, change).hover()

    def members(self, name: str, change: Change) -> Completion:
        return self._look_up(name, change).completion()

    def nearest(self, word: str, entries: Sequence[Entry]) -> Sequence[Entry]:
        named = {entry.name: entry for entry in entries}
        return [named[name] for name in nearest(word, named)]

    def unimported(self, change: Change, position: Position) -> Sequence[Entry]:
        before = line_at(change.text, position.line)[: position.character]
        written, packages = _WORD_AT_END.search(before), self._packages(change.after)(change.file)
        if not (written and written[1] and packages):
            return []
        if packages.imported_as(written[1], packages.source(change.file)):
            return []
        origins = Origins(packages, change, change.file, ())
        for package in origins.called(written[1], ())[:1]:
            names = sorted(standard().get(package.path, ()))
            entries = lookup.api(package) or [Entry(name, 1, "") for name in names]
            origin = f'(from "{package.path}")'
            return [replace(e, type_text=f"{e.type_text} {origin}".lstrip()) for e in entries]
        return []

    def refused(self, change: Change, paths: Sequence[str]) -> list[str]:
        """Those of the project's packages that go would not let the file import."""
        packages = self._packages(change.after)(change.file)
        return [
            p for p in paths if packages and not packages.may_import(change.file, packages.at(p))
        ]

    def _look_up(self, name: str, change: Change) -> lookup.Lookup:
        file = change.file if change.file.endswith(".go") else None
        packages = self._packages(change.after)(file or "go.mod")
        if packages is None:
            raise RelayError(
                "workspace-unloadable",
                f"there is no go.mod in or above {self._tree.paths.root}; "
                "give the module's folder as --root",
            )
        return lookup.Lookup(packages, name, file)

    def _packages(self, overlays: Overlays) -> Callable[[str], PackageFinder | None]:
        """For each file, those of its build."""
        tree, layout = self._tree, self._tree.layout
        of = functools.cache(
            lambda build: PackageFinder(
                tree, overlays, build, self._dependencies(build), self._tables
            )
        )

        def around(file: str) -> PackageFinder | None:
            build = layout.build_of(file) or layout.home or next(iter(layout.builds), None)
            return of(build) if build else None

        return around
