"""The packages that a build can import: its own, its dependencies' and the standard library's."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from pathlib import Path

from relay.base.errors import RelayError
from relay.go import tool
from relay.go.layout import Build
from relay.go.paths import is_in
from relay.go.text import decode
from relay.go.tree import Tree

_NOT_IMPORTABLE = ("internal", "testdata", "vendor", "node_modules")


@functools.cache
def standard() -> Mapping[str, frozenset[str]]:
    """Each package of the standard library, with what it exports."""
    lines = resources.files(__package__).joinpath("standard.txt").read_text("utf-8").splitlines()
    return {path: frozenset(names) for path, *names in map(str.split, lines) if path != "#"}


def is_standard(path: str) -> bool:
    return "." not in path.partition("/")[0]


def parent_of_internal(path: str) -> str | None:
    """The path that an importer must be in or below; None where anyone may import this one."""
    parent, found, _ = f"/{path}/".rpartition("/internal/")
    return parent[1:] if found else None


class Dependencies:
    """Where the code of other modules is. It holds until a go.mod changes."""

    def __init__(self, tree: Tree, build: Build) -> None:
        self._tree, self._build = tree, build
        self.required = sorted(tree.layout.requirements([build]))
        self._folders: dict[str, Path] = {}
        self._paths: dict[Path, list[str]] = {}

    @property
    def vendor(self) -> Path | None:
        folder = self._tree.paths.absolute(self._build.folder) / "vendor"
        is_off = "-mod=" in self._tree.env.get("GOFLAGS", "").replace("-mod=vendor", "")
        return folder if not is_off and (folder / "modules.txt").is_file() else None

    def module_of(self, path: str) -> str:
        return max((m for m in self.required if is_in(path, m)), default="", key=len)

    def folder_of(self, path: str) -> Path | None:
        """None where its module is not on this machine."""
        if not (module := self.module_of(path)):
            source = self._tree.toolchain.installation.goroot / "src"
            return source / path if path in standard() and source.is_dir() else None
        top = self._top(module)
        return top and top / path[len(module) + 1 :]

    def paths(self) -> Iterator[str]:
        """Of the packages in the required modules."""
        for module in self.required:
            if top := self._top(module):
                if top not in self._paths or self.vendor:
                    self._paths[top] = list(_packages_below(top, module))
                yield from self._paths[top]

    def forget_missing(self) -> None:
        """A module that was missing may have been fetched."""
        if not all(folder.is_dir() for folder in self._folders.values()):
            self._folders = {}

    def texts(self, folder: Path) -> dict[str, str]:
        """The Go files of a folder, tests aside."""
        found: dict[str, str] = {}
        for file in sorted(folder.glob("*.go")):
            if not file.name.endswith("_test.go"):
                with contextlib.suppress(OSError):
                    found[file.as_posix()] = decode(file.read_bytes())
        return found

    def _top(self, module: str) -> Path | None:
        layout = self._tree.layout
        if vendor := self.vendor:
            return vendor / module
        if folder := layout.folder_for(module, self._build):
            return self._tree.paths.absolute(folder)
        if not self._folders:
            remote = [path for path in self.required if not layout.folder_for(path, self._build)]
            rows = self._go("list", "-m", "-e", "-f", "{{.Path}} {{.Dir}}", "--", *remote)
            known = dict(row.split(" ", 1) for row in rows if " " in row)
            self._folders = {path: Path(known.get(path) or os.devnull) for path in remote}
        return self._folders[module] if self._folders[module].is_dir() else None

    def _go(self, *args: str) -> list[str]:
        env, folder = self._tree.env, self._tree.paths.absolute(self._build.folder)
        try:
            budget = self._tree.toolchain.settings.budget("settle")
            return tool.run_go(args, folder, {**env, "GOPROXY": "off"}, budget).stdout.splitlines()
        except RelayError:
            return []


def dependencies_of(tree: Tree) -> Callable[[Build], Dependencies]:
    """Remembers them for as long as the tree's modules stay as they are."""
    kept = functools.lru_cache(8)(lambda _, build: Dependencies(tree, build))
    return lambda build: kept(tree.layout, build)


def _packages_below(top: Path, module: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(f for f in folders if f not in _NOT_IMPORTABLE and f[0] not in "._")
        if any(name.endswith(".go") and not name.endswith("_test.go") for name in files):
            yield module + folder[len(str(top)) :].replace(os.sep, "/")
