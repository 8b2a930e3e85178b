"""The package graph: the packages, their files and what they import.

It is read from the files alone, so gopls's picture can be checked against it. A package goes by its
folder.
"""

import enum
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from relay.base.closure import closure
from relay.go.layout import Build, Layout
from relay.go.paths import folder_of
from relay.go.source import Header


class Part(enum.Enum):
    """The three sets of files that a package's folder holds."""

    CODE = enum.auto()
    TESTS = enum.auto()
    EXTERNAL_TESTS = enum.auto()


@dataclass(frozen=True)
class PackageIndex:
    """The headers of all Go files, by folder. An edit that alters no header leaves it as it is."""

    layout: Layout
    # folder -> file -> its header
    folders: Mapping[str, Mapping[str, Header]]
    _graphs: dict[Build, "Graph"] = field(default_factory=dict, compare=False)

    def header(self, file: str) -> Header | None:
        return self.folders.get(folder_of(file), {}).get(file)

    def headers(self, folders: Iterable[str] | None = None) -> dict[str, Header]:
        chosen = self.folders if folders is None else folders
        return {f: header for each in chosen for f, header in self.folders.get(each, {}).items()}

    @cached_property
    def embedding(self) -> list[str]:
        """The files that have a //go:embed."""
        return [file for file, header in self.headers().items() if header.embeds]

    def tagged_out(self, files: Iterable[str]) -> list[str]:
        """Under a go.work that includes other platforms' files: the build that gopls would make
        for one takes the place of the usual build."""
        work = any(build.work_file for build in self.layout.builds)
        headers = ((file, self.header(file) or Header()) for file in files)
        return [f for f, h in headers if h.tagged_out or (work and h.constraint and not h.active)]

    def revised(self, headers: Mapping[str, Header | None]) -> "PackageIndex":
        """None stands for a file that is gone."""
        changed = {file: header for file, header in headers.items() if header != self.header(file)}
        if not changed:
            return self
        touched = {name: dict(self.folders.get(name, {})) for name in map(folder_of, changed)}
        for file, header in changed.items():
            if header:
                touched[folder_of(file)][file] = header
            else:
                del touched[folder_of(file)][file]
        folders = {**self.folders, **touched}
        return PackageIndex(self.layout, {name: files for name, files in folders.items() if files})

    def differing(self, other: "PackageIndex") -> set[str]:
        names = self.folders.keys() | other.folders.keys()
        changed = [name for name in names if self.folders.get(name) != other.folders.get(name)]
        return {file for file, _ in self.headers(changed).items() ^ other.headers(changed).items()}

    def graph(self, build: Build) -> "Graph":
        if build not in self._graphs:
            self._graphs[build] = Graph(self, build)
        return self._graphs[build]


class Graph:
    """The local packages of one build.

    `is_built` chooses the files of another target than the usual one. `roots` are folders that
    count as listed though `./...` leaves them out.
    """

    def __init__(
        self,
        index: PackageIndex,
        build: Build,
        is_built: Callable[[str, Header], bool] = lambda _, header: header.active,
        roots: Collection[str] = (),
    ) -> None:
        self.build = build
        self.files: dict[str, dict[str, Header]] = {}
        # The paths that it imports from other modules.
        self.foreign: set[str] = set()
        self._importers: dict[str, dict[str, bool]] = defaultdict(dict)
        # Each local import path that is used, with its folder, whether or not a package is there.
        self.places: dict[str, str] = {}
        self._uses: dict[str, set[str]] = defaultdict(set)
        self._test_uses: dict[str, set[str]] = defaultdict(set)
        self._users: dict[str, set[str]] = defaultdict(set)
        self._names: dict[str, set[str]] = {}
        # What `./...` names. gopls reports on no others, though they are built once imported.
        self.listed = {
            folder
            for folder, headers in index.folders.items()
            if any(is_built(f, h) and (h.listed or folder in roots) for f, h in headers.items())
            and index.layout.module_at(folder) in build.modules
        }

        def visit(folder: str) -> set[str]:
            for file, header in index.headers([folder]).items():
                is_test = file.endswith("_test.go")
                if is_built(file, header) and (folder in self.listed or not is_test):
                    self.files.setdefault(folder, {})[file] = header
                    for path in header.imports:
                        if place := index.layout.folder_for(path, build):
                            self.places[path] = place
                            (self._test_uses if is_test else self._uses)[folder].add(place)
                            self._importers[place][file] = path in header.dotted
                        elif "." in path.partition("/")[0]:
                            self.foreign.add(path)
            return self._uses[folder] | self._test_uses[folder]

        closure(self.listed, visit)
        for user, used in self._uses.items():
            for folder in used:
                self._users[folder].add(user)
        self.unlisted = self.files.keys() - self.listed
        self.headers = {f: header for files in self.files.values() for f, header in files.items()}
        # The files whose imports are missing from this graph.
        self.unknown = {f for f, header in self.headers.items() if not header.imports_known}
        # The packages with a test file that may give their code another meaning.
        self.extended = {folder_of(f) for f, h in self.headers.items() if h.extends_package}
        self.importable = {
            folder
            for folder, files in self.files.items()
            if not all(file.endswith("_test.go") for file in files)
        }
        # The files that name the build to gopls: first those that are in it on every platform.
        headers = (item for folder in self.listed for item in self.files[folder].items())
        self.anchor = min(headers, key=lambda e: (bool(e[1].constraint), e[0]), default=[None])[0]

    def needs(self, folders: Iterable[str], *, tests: bool = True) -> set[str]:
        """These packages and all that they are built from."""
        start = set(folders)
        start.update(*(self._test_uses[folder] for folder in start if tests))
        return closure(start, self._uses.__getitem__)

    def far_below(self, folder: str) -> set[str]:
        """The packages that three or more imports in a row lead to, from this one or its tests."""
        level = self._uses[folder] | self._test_uses[folder]
        for _ in range(2):
            level = set[str]().union(*(self._uses[each] for each in level))
        return self.needs(level, tests=False)

    def dependents(self, folders: Iterable[str]) -> set[str]:
        """These packages and all whose code is built from them."""
        return closure(folders, self._users.__getitem__)

    def reach(self, folders: Iterable[str]) -> set[str]:
        """These packages and all that a change of them can break, if only in a test."""
        found = self.dependents(folders)
        return found | {user for user, used in self._test_uses.items() if used & found}

    def part_of(self, file: str) -> Part:
        """A test is external if its package is called x_test, unless that of the code is too."""
        if not file.endswith("_test.go"):
            return Part.CODE
        package = self.headers[file].package
        if not package.endswith("_test") or package in self._code_names(folder_of(file)):
            return Part.TESTS
        return Part.EXTERNAL_TESTS

    def part(self, folder: str, part: Part) -> list[str]:
        return [file for file in self.files.get(folder, ()) if self.part_of(file) is part]

    def seeing(self, folder: str, part: Part) -> list[str]:
        """The files that see the private names of a part."""
        tests = self.part(folder, Part.TESTS) if part is Part.CODE else []
        return self.part(folder, part) + tests

    def package_names(self, folder: str) -> set[str]:
        """What its files say that the package is called. go refuses more than one name."""
        return {
            header.package.removesuffix("_test")
            if self.part_of(file) is Part.EXTERNAL_TESTS
            else header.package
            for file, header in self.files.get(folder, {}).items()
        }

    def _code_names(self, folder: str) -> set[str]:
        if folder not in self._names:
            files = self.files[folder].items()
            self._names[folder] = {h.package for f, h in files if not f.endswith("_test.go")}
        return self._names[folder]

    def importers(self, folder: str) -> dict[str, bool]:
        """The files that import a package, and whether each does with a dot."""
        return self._importers[folder]

    def paths_of(self, folders: set[str]) -> tuple[str, ...]:
        return tuple(sorted(path for path, folder in self.places.items() if folder in folders))
