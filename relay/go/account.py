"""The relay's own account of the build: the packages, their files and what they import.

It is read from the files alone, so gopls's picture can be held against it. A package goes by its
folder.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from relay.go.heads import Head
from relay.go.layout import Build, Layout
from relay.go.paths import folder_of


@dataclass(frozen=True)
class Account:
    """One state of the workspace. An edit that alters no file's head leaves it as it is."""

    layout: Layout
    # folder -> file -> its head
    folders: Mapping[str, Mapping[str, Head]]
    _graphs: dict[Build, "Graph"] = field(default_factory=dict, compare=False)

    def head(self, file: str) -> Head | None:
        return self.folders.get(folder_of(file), {}).get(file)

    def heads(self, folders: Iterable[str] | None = None) -> dict[str, Head]:
        chosen = self.folders if folders is None else folders
        return {f: head for each in chosen for f, head in self.folders.get(each, {}).items()}

    def tagged_out(self, files: Iterable[str]) -> list[str]:
        """Under a go.work that includes other platforms' files: the build that gopls would make
        for one takes the place of the usual build."""
        work = any(build.work_file for build in self.layout.builds)
        heads = ((file, self.head(file) or Head()) for file in files)
        return [f for f, h in heads if h.tagged_out or (work and h.constraint and not h.active)]

    def revised(self, heads: Mapping[str, Head | None]) -> "Account":
        """None stands for a file that is gone."""
        changed = {file: head for file, head in heads.items() if head != self.head(file)}
        if not changed:
            return self
        touched = {name: dict(self.folders.get(name, {})) for name in map(folder_of, changed)}
        for file, head in changed.items():
            if head:
                touched[folder_of(file)][file] = head
            else:
                del touched[folder_of(file)][file]
        folders = {**self.folders, **touched}
        return Account(self.layout, {name: files for name, files in folders.items() if files})

    def differing(self, other: "Account") -> set[str]:
        names = self.folders.keys() | other.folders.keys()
        changed = [name for name in names if self.folders.get(name) != other.folders.get(name)]
        return {file for file, _ in self.heads(changed).items() ^ other.heads(changed).items()}

    def graph(self, build: Build) -> "Graph":
        if build not in self._graphs:
            self._graphs[build] = Graph(self, build)
        return self._graphs[build]


class Graph:
    """The local packages of one build."""

    def __init__(self, account: Account, build: Build) -> None:
        self.build = build
        self.files: dict[str, dict[str, Head]] = {}
        # The paths that it imports from other modules.
        self.foreign: set[str] = set()
        self._importers: dict[str, dict[str, bool]] = defaultdict(dict)
        # Each local import path that is used, with its folder, whether or not a package is there.
        self.places: dict[str, str] = {}
        self._uses: dict[str, set[str]] = defaultdict(set)
        self._test_uses: dict[str, set[str]] = defaultdict(set)
        # What `./...` names. gopls reports on no others, though they are built once imported.
        self.listed = {
            folder
            for folder, heads in account.folders.items()
            if any(head.active and head.listed for head in heads.values())
            and account.layout.module_at(folder) in build.modules
        }

        def visit(folder: str) -> set[str]:
            for file, head in account.heads([folder]).items():
                is_test = file.endswith("_test.go")
                if head.active and (folder in self.listed or not is_test):
                    self.files.setdefault(folder, {})[file] = head
                    for path in head.imports:
                        if place := account.layout.folder_for(path, build):
                            self.places[path] = place
                            (self._test_uses if is_test else self._uses)[folder].add(place)
                            self._importers[place][file] = path in head.dotted
                        elif "." in path.partition("/")[0]:
                            self.foreign.add(path)
            return self._uses[folder] | self._test_uses[folder]

        _closure(self.listed, visit)
        self.unlisted = self.files.keys() - self.listed
        self.importable = {
            folder
            for folder, files in self.files.items()
            if not all(file.endswith("_test.go") for file in files)
        }
        # The files that name the build to gopls: first those that are in it on every platform.
        heads = (item for folder in self.listed for item in self.files[folder].items())
        self.anchor = min(heads, key=lambda e: (bool(e[1].constraint), e[0]), default=[None])[0]

    def needs(self, folders: Iterable[str], *, tests: bool = True) -> set[str]:
        """These packages and all that they are built from."""
        start = set(folders)
        start.update(*(self._test_uses[folder] for folder in start if tests))
        return _closure(start, self._uses.__getitem__)

    def reach(self, folders: Iterable[str]) -> set[str]:
        """These packages and all that a change of them can break."""
        users = defaultdict(set)
        for user, used in self._uses.items():
            for folder in used:
                users[folder].add(user)
        found = _closure(folders, users.__getitem__)
        return found | {user for user, used in self._test_uses.items() if used & found}

    def importers(self, folder: str) -> dict[str, bool]:
        """The files that import a package, and whether each does with a dot."""
        return self._importers[folder]

    def paths_of(self, folders: set[str]) -> tuple[str, ...]:
        return tuple(sorted(path for path, folder in self.places.items() if folder in folders))


def _closure(start: Iterable[str], step: Callable[[str], set[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        new = step(pending.pop()) - found
        found |= new
        pending += new
    return found
