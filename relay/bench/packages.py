"""The packages of a project, and which of them an edit can bear on."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from relay.bench.scratch import Scratch
from relay.bench.truth import Toolchain
from relay.errors import RelayError
from relay.workspace.layout import Layout
from relay.workspace.paths import Paths, inside
from relay.workspace.tree import Overlays

_SOURCES = ("GoFiles", "CgoFiles", "TestGoFiles", "XTestGoFiles")
_FIELDS = ",".join(("ImportPath", "Dir", "Deps", "TestImports", "XTestImports", *_SOURCES))


@dataclass(frozen=True)
class Package:
    path: str
    folder: str
    files: tuple[str, ...]
    # All that it imports, directly or not, and what its tests import directly.
    needs: frozenset[str]

    def builds(self, texts: Overlays) -> bool:
        """Whether more than tests is left after an edit. `go build` refuses to be asked if not."""
        return any(texts.get(f, "") is not None and not f.endswith("_test.go") for f in self.files)


def patterns(copy: Scratch) -> list[str]:
    """What stands for every package of the copy: `./...`, for each module of a workspace."""
    build = Layout(Paths(copy.root), copy.env, []).home
    return [os.path.join(".", module, "...") for module in (build.modules if build else ())]  # noqa: PTH118  # Path drops the dot


def list_packages(toolchain: Toolchain, everything: Sequence[str]) -> list[Package]:
    status, listing, said = toolchain.go("list", "-e", f"-json={_FIELDS}", *everything)
    if status:
        raise RelayError(
            "workspace-unloadable", f"{said.strip()}; repair that, so that `go list ./...` works"
        )
    packages = []
    for entry in _objects(listing):
        folder = toolchain.paths.name(entry.get("Dir", ""))
        files = sorted(inside(folder, name) for key in _SOURCES for name in entry.get(key, ()))
        needs = (
            path for key in ("Deps", "TestImports", "XTestImports") for path in entry.get(key, ())
        )
        if files:
            packages.append(Package(entry["ImportPath"], folder, tuple(files), frozenset(needs)))
    return packages


def affected(packages: Collection[Package], edited: Package) -> list[Package]:
    """The edited package and each that depends on it, through its tests too."""
    found = {edited.path}
    while more := {p.path for p in packages if not found.isdisjoint(p.needs)} - found:
        found |= more
    return [package for package in packages if package.path in found]


def _objects(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    start = text.find("{")
    while start >= 0:
        value, end = decoder.raw_decode(text, start)
        yield value
        start = text.find("{", end)
