"""Showing that gopls holds the packages that the package graph has.

gopls is silent about a package that it has lost or never found. So once a file's header changes,
each package within its reach is in doubt until gopls has named the imports of each variant, and
they are those of the graph. Asking makes gopls load a package that it lacks. Where the two still
differ, gopls loads everything again, and where they differ even then, the package is unproven.
"""

from collections.abc import Collection, Mapping, Sequence

from relay.base.budget import Budget
from relay.base.logs import log
from relay.go.graph import Graph, PackageIndex, Part
from relay.go.layout import Build
from relay.go.paths import folder_of
from relay.go.source import Header
from relay.gopls.session import Session

# folder -> each import on which gopls and the graph differ; a file that is in no package
Mismatches = dict[str, set[str]]


class Proof:
    def __init__(self, session: Session, index: PackageIndex) -> None:
        self._session = session
        self.index = index
        self._doubted: set[str] = set()
        self._touched: set[str] = set()
        # The folders in which something has changed that gopls learns only by loading everything.
        self._stale: set[str] = set()
        self._vanished: set[str] = set()
        self._loaded: set[Build] = set()
        self._incurable: Mismatches = {}
        self.may_retry = True
        # Under a go.work, an open file that is in no build makes gopls answer from a second copy
        # of the workspace, which shows nothing about the first.
        self._aside = False

    def follow(self, new: PackageIndex, shown: Collection[str]) -> None:
        """Take in the state that gopls has just been told of, with the files that it holds open."""
        old, self.index = self.index, new
        outside = [header for header in map(new.header, shown) if not (header and header.active)]
        self._aside = bool(outside) and any(build.work_file for build in new.layout.builds)
        if new == old:
            return
        files = old.differing(new)
        folders = set(map(folder_of, files))
        self._touched |= files
        self.may_retry = True
        self._stale |= {folder_of(f) for f in files if _outdates(old.header(f), new.header(f), new)}
        for build in set(new.layout.builds) & set(old.layout.builds):
            before, after = old.graph(build), new.graph(build)
            self._doubted |= (reach := after.reach(folders))
            self._incurable = {f: how for f, how in self._incurable.items() if f not in reach}
            self._vanished |= before.importable - after.importable
            # No file can be asked about an unlisted package's links, or another platform's build.
            come_or_gone = (before.importable ^ after.importable) & folders
            self._stale |= come_or_gone & after.needs(after.unlisted)
            self._stale |= after.listed - before.listed if any(outside) else set()

    def doubt_all(self) -> None:
        self._doubted.update(self.index.folders)

    def reload(self, why: str) -> None:
        log.debug("gopls loads the workspace again: %s", why)
        self._session.reload()
        self.doubt_all()
        self._stale.clear()
        self._incurable.clear()

    def retries(self) -> bool:
        """Reload if a load has failed, once for each state: gopls drops what it was loading."""
        if not (self.may_retry and (self._session.load_failed or self._session.load_error)):
            return False
        self.may_retry = False
        self.reload("go list has failed")
        return True

    def establish(
        self, builds: Sequence[Build], files: Collection[str], budget: Budget, *, whole: bool
    ) -> set[str]:
        """The packages that stay unproven: of the builds, or only of those that `files` need."""
        index = self.index
        graphs = [index.graph(build) for build in builds]
        # An open file shows by itself that its build has loaded.
        self._loaded.update(filter(None, map(index.layout.build_of, files)))
        for build, graph in zip(builds, graphs, strict=True):
            if whole and build not in self._loaded and graph.anchor:
                self._doubted.add(folder_of(graph.anchor))
                self._loaded.add(build)
        if not (self._doubted or self._stale):
            return set()
        every = set[str]().union(*(graph.files for graph in graphs))
        scope = every if whole else set().union(*(g.needs(map(folder_of, files)) for g in graphs))
        if stale := self._stale - (every - scope):
            self.reload(f"it does not follow what changed in {min(stale)}")

        def compare(*, together: bool) -> Mismatches:
            asked = {f: g for g in graphs for f in sorted(g.listed & self._doubted & scope)}
            if together and len(asked) > 1:  # a sweep loads them all, and a question only one
                self._session.sweep([], [graph.anchor for graph in graphs if graph.anchor], budget)
            elif self._session.pulls and any(g.part(f, Part.TESTS) for f, g in asked.items()):
                # A question about a test file loads the package with its tests alone. gopls then
                # answers for the code from that variant, in which the tests' names are declared.
                self._session.finish_loads(budget)
            wrong = self._compare(asked, budget) if asked else {}
            self._doubted -= set() if self._aside else asked.keys() - wrong.keys()
            return wrong

        wrong = compare(together=whole or bool(stale))
        # gopls cuts an import cycle where it likes, and would do so again.
        curable = [
            folder
            for folder, paths in wrong.items()
            if paths != self._incurable.get(folder)
            and not any(_are_cuts(g, folder, paths) for g in graphs)
        ]
        if curable:
            known = self._incurable.copy()
            self.reload(f"it is wrong about {min(wrong[curable[0]])} in {curable[0]}")
            wrong = compare(together=True)
            self._incurable = known | wrong
        # A folder that is no listed package cannot be asked about, until a change makes it one.
        self._doubted &= set[str]().union(*(index.graph(b).listed for b in index.layout.builds))
        self._touched = {file for file in self._touched if folder_of(file) in self._doubted}
        return set(wrong)

    def _compare(self, asked: Mapping[str, Graph], budget: Budget) -> Mismatches:
        expected = {
            file: imports
            for folder, graph in asked.items()
            for file, imports in _witnesses(graph, folder, self._touched).items()
        }
        log.debug("asking gopls for the imports of %d files", len(expected))
        named = self._session.imports(expected, budget)
        wrong: Mismatches = {}
        for file, imports in expected.items():
            graph = asked[folder_of(file)]
            local = {path: graph.places[path] for path in imports & graph.places.keys()}
            there = {path for path, place in local.items() if place in graph.importable}
            # Another module may provide a path that looks local, but not one that was local.
            gone = {path for path, place in local.items() if place in self._vanished} - there
            got = named.get(file)
            if differing := {file} if got is None else (there - got) | (gone & got):
                wrong.setdefault(folder_of(file), set()).update(differing)
        return wrong


def _witnesses(graph: Graph, folder: str, touched: Collection[str]) -> dict[str, set[str]]:
    """A file of each variant of a package, and each touched one, with the variant's imports."""
    files = graph.files[folder]
    portable_first = sorted(files, key=lambda file: (bool(files[file].constraint), file))
    variants = [
        [file for file in portable_first if files[file].package and graph.part_of(file) is part]
        for part in (Part.CODE, Part.TESTS, Part.EXTERNAL_TESTS)
    ]
    code, tests, external = (set[str]().union(*(files[f].imports for f in v)) for v in variants)
    return {
        file: imports
        for variant, imports in zip(variants, (code, code | tests, external), strict=True)
        for file in variant
        if file == variant[0] or file in touched
    }


def _are_cuts(graph: Graph, folder: str, paths: set[str]) -> bool:
    places = (graph.places.get(path) for path in paths)
    return all(place and folder in graph.needs([place], tests=False) for place in places)


def _outdates(old: Header | None, new: Header | None, index: PackageIndex) -> bool:
    """Whether cgo's output, or go's word on an embed pattern, no longer holds."""
    old, new = old or Header(), new or Header()
    flipped = any((pattern, not found) in old.embeds for pattern, found in new.embeds)
    if flipped or old.native == new.native:
        return flipped
    return any(header.uses_cgo for header in index.headers().values())
