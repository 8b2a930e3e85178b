"""Which package a file means by a name that it does not import, and which others have a member."""

import functools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from relay.base.model import Change
from relay.go.paths import folder_of
from relay.go.source import NOTHING
from relay.names.catalog import standard
from relay.names.imports import usual_name
from relay.names.nearness import words_of
from relay.names.packages import Package, PackageFinder

_MOST_READ = 12


class Origins:
    """For one file of a change."""

    def __init__(self, packages: PackageFinder, change: Change, file: str, banned: Collection[str]):
        self._packages, self._file, self._banned = packages, file, banned
        earlier = packages.tree.source(file, change.before) if file in change.before else None
        self._earlier = earlier or NOTHING

    @functools.cached_property
    def beside(self) -> Counter[str]:
        """How many files of its folder import each path."""
        headers = self._packages.index.headers([folder_of(self._file)]).values()
        return Counter(path for header in headers for path in header.imports)

    def called(self, qualifier: str, members: Collection[str]) -> list[Package]:
        """Those that have all the members and may go by that name, the likeliest first."""
        taken = {spec.path for spec in self._packages.source(self._file).imports}
        for paths in self._circles(qualifier):
            allowed = self._allowed(path for path in dict.fromkeys(paths) if path not in taken)
            if found := [p for p in allowed[:_MOST_READ] if all(map(p.exports, members))]:
                return found
        return []

    def having(self, member: str) -> list[Package]:
        """Of the project, the standard library and what its folder imports; the most used first."""
        packages = self._packages
        paths = {*(p.path for p in packages.own), *standard(), *self.beside}
        return self._allowed(self._by_use(p for p in paths if packages.at(p).exports(member)))

    def name_for(self, package: Package) -> str:
        """What the files of its folder call it."""
        packages = self._packages
        files = packages.index.headers([folder_of(self._file)])
        specs = (spec for file in files for spec in packages.source(file).imports)
        aliases = (spec.alias for spec in specs if spec.path == package.path)
        return next((alias for alias in aliases if alias not in "_."), package.name)

    def _circles(self, qualifier: str) -> Iterator[list[str]]:
        """Ever wider. Each takes more time to go through."""
        packages, votes = self._packages, self._votes(qualifier)
        yield sorted(votes, key=lambda path: (-votes[path], path))
        own = [package.path for package in packages.own if package.name == qualifier]
        yield self._by_use([*own, *(p for p in standard() if usual_name(p) == qualifier)])
        known = {*packages.uses, *(package.path for package in packages.own), *standard()}
        yield self._like(qualifier, known)
        yield self._like(qualifier, packages.outside.paths())

    def _votes(self, qualifier: str) -> Counter[str]:
        """What the name means in the project's files. The nearer a file, the more it counts."""
        packages, weights = self._packages, Counter(dict.fromkeys(self._earlier.imports, 1 << 20))
        for file in packages.index.headers():
            weight = 1 << 10 if folder_of(file) == folder_of(self._file) else 1
            for spec in packages.source(file).imports:
                weights[spec] += weight
        votes = Counter[str]()
        for spec, weight in weights.items():
            package = packages.at(spec.path)
            name = package.name if package.folder else usual_name(spec.path)
            if qualifier in ([spec.alias] if spec.alias else [name, spec.path.split("/")[-1]]):
                votes[spec.path] += weight
        return votes

    def _like(self, qualifier: str, paths: Iterable[str]) -> list[str]:
        """An alias is mostly made of parts of the path: corev1, ghAuth, config_util."""
        folded, words = qualifier.casefold(), [word.casefold() for word in words_of(qualifier)]

        def likeness(path: str) -> int:
            name, last = usual_name(path), path.rpartition("/")[2]
            if not (name in folded or last in folded or folded.replace("_", "") in name):
                return 0
            parts = {name, *path.casefold().split("/")}
            shared = sum(len(part) for part in parts if part in folded)
            return shared + sum(word in path for word in words) + 100 * (name == qualifier)

        scores = {path: score for path in paths if (score := likeness(path))}
        return sorted(self._by_use(scores), key=lambda path: -scores[path])

    def _by_use(self, paths: Iterable[str]) -> list[str]:
        uses = self._packages.uses
        return sorted(paths, key=lambda p: (-self.beside[p], -uses[p], p.count("/"), len(p), p))

    def _allowed(self, paths: Iterable[str]) -> list[Package]:
        found = (self._packages.at(path) for path in paths if path not in self._banned)
        return [package for package in found if self._packages.may_import(self._file, package)]
