"""The packages of other modules that a build uses, of which the index knows only the paths."""

from typing import NamedTuple

from relay.base.budget import Budget
from relay.go.graph import Graph
from relay.go.layout import Build
from relay.go.plan import Setup
from relay.go.target import Target
from relay.go.tree import Tree
from relay.oracle.go_command import GoRunner

_LINE = (
    "{{if not .Standard}}{{.ImportPath}}|{{.GoFiles}}{{.CgoFiles}}|{{join .Imports ` `}}|"
    "{{if .Error}}error{{end}}{{end}}"
)


class ForeignPackage(NamedTuple):
    files: str
    imports: tuple[str, ...]


class Outside:
    """What go has said of them. It holds until a go.mod or a vendored file changes."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: dict[tuple[Build, Target], dict[str, ForeignPackage]] = {}

    def may_import(self, folder: str, graph: Graph, budget: Budget) -> bool:
        packages = self._packages(graph, self._tree.home, budget)
        if packages is None:
            return True
        layout = self._tree.layout
        paths = {path for package in packages.values() for path in package.imports}
        return any(layout.folder_for(path, graph.build) == folder for path in paths)

    def may_differ(self, graph: Graph, target: Target, budget: Budget) -> bool:
        """Whether they have other files under this target than in the usual build."""
        there, here = (self._packages(graph, each, budget) for each in (target, self._tree.home))
        if there is None or here is None:
            return True
        return any(here.get(path, package) != package for path, package in there.items())

    def _packages(
        self, graph: Graph, target: Target, budget: Budget
    ) -> dict[str, ForeignPackage] | None:
        """None where go cannot tell."""
        tree = self._tree
        known = self._known.setdefault((graph.build, target), {})
        if missing := sorted(graph.foreign - known.keys()):
            with GoRunner(tree, budget).under(Setup(graph.build, target), {}) as go:
                printed = go.run("list", ["-e", "-deps", "-f", _LINE, *missing]).stdout
            rows = [line.split("|") for line in printed.splitlines()]
            if not rows or any(len(row) != 4 or row[3] for row in rows):
                return None
            for path, files, imports, _ in rows:
                if not tree.layout.folder_for(path, graph.build):
                    known[path] = ForeignPackage(files, tuple(imports.split()))
        return known
