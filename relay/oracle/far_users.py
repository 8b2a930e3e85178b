"""The packages that a changed declaration reaches only by way of two or more others.

gopls's key for a package always covers its imports, and what their exported declarations mention.
It covers what lies further only if it works out all the keys between in the same request. So these
are the packages for which it may use results from before the change.
"""

from collections.abc import Collection, Iterable, Iterator

from relay.base.closure import closure
from relay.go.graph import Part
from relay.go.paths import folder_of
from relay.go.source import Declaration, is_private
from relay.go.state import BuildState


def far_users(state: BuildState, folder: str, changed: Iterable[Declaration]) -> set[str]:
    """One file of each. Tests count as packages of their own."""
    graph = state.graph
    marked: dict[str, set[str]] = {}
    users, near = set[str](), set(graph.importers(folder))
    level, distance = {folder: _names(changed)}, 0
    while level:
        following: dict[str, set[str]] = {}
        for package, names in level.items():
            known = marked.setdefault(package, set())
            new = _with_dependents(state, package, names) - known
            known |= new
            exported = {name for name in new if not is_private(name)}
            importers = graph.importers(package) if exported else {}
            if distance == 1:
                near.update(importers)
            for file in importers:
                source = state.source(file)
                if exported.isdisjoint(source.words.split()):
                    continue
                users.add(file)
                if graph.part_of(file) is Part.CODE:
                    passing = _mentioning(source.details.declarations, exported)
                    following.setdefault(folder_of(file), set()).update(_names(passing))
        level, distance = following, distance + 1

    def package_of(file: str) -> tuple[str, Part]:
        return folder_of(file), graph.part_of(file)

    covered = set(map(package_of, near))
    first = {package_of(file): file for file in sorted(users, reverse=True)}
    return {file for package, file in first.items() if package not in covered}


def _with_dependents(state: BuildState, folder: str, names: set[str]) -> set[str]:
    """These names of a package, and those whose declarations lead to them."""
    code = state.graph.part(folder, Part.CODE)

    def users(name: str) -> Iterator[str]:
        for file in state.mentioning(code, name):
            yield from _names(_mentioning(state.source(file).details.declarations, {name}))

    return closure(names, users)


def _mentioning(declarations: Iterable[Declaration], names: Collection[str]) -> list[Declaration]:
    return [d for d in declarations if any(m.rpartition(".")[2] in names for m in d.mentions)]


def _names(declarations: Iterable[Declaration]) -> set[str]:
    """A method counts as its type."""
    names = {name for d in declarations for name in ([d.receiver] if d.receiver else d.names)}
    return names - {"_"}
