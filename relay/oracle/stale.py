"""The edits after which gopls answers from its cache, for a package that it should check again.

gopls keys a package's results by the packages whose syntax it finds its types to depend on. It
misses the value of a constant that has a type or repeats another, and what a generic alias stands
for. That matters only two imports away from the edit, since a direct import always counts.

What it misses further away, `salts.py` takes care of.
"""

from collections.abc import Iterator, Sequence

from relay.base.closure import closure
from relay.base.model import Change
from relay.go.graph import Part
from relay.go.paths import folder_of
from relay.go.source import Declaration, is_private
from relay.go.state import BuildState
from relay.go.tree import Tree

_MEASURES = ("len", "cap", "Sizeof", "Alignof", "Offsetof")


def doubts(
    file: str,
    gone: Sequence[Declaration],
    come: Sequence[Declaration],
    change: Change,
    tree: Tree,
) -> Iterator[str]:
    """`gone` and `come` are the declarations that the edit of the file removes and adds."""
    if file.endswith("_test.go"):
        return
    folder = folder_of(file)
    changes_a_type = any(d.kind == "type" for d in gone) or any(d.receiver for d in (*gone, *come))
    changed = {name for d in gone if d.kind != "func" for name in d.names}
    for build in tree.layout.affected_by([file]) if changes_a_type or gone else ():
        state = tree.state(build, change.after)
        users = list(_files_with_constants_from(state, folder, changed))
        for package in sorted(state.graph.dependents([folder])):
            code = state.graph.files.get(package, ())
            if changes_a_type and any(state.source(f).has_risk("generic_alias") for f in code):
                through = f"a generic alias in {package}"
                yield f"gopls may not follow the types of {file} through {through}"
            measuring = [f for f in code if state.source(f).has_risk("measured_constant")]
            users += _files_with_measures_from(
                state, package, measuring, is_edited=package == folder
            )
        for user in users:
            if state.graph.importers(folder_of(user)):
                yield f"gopls may not follow the constants of {file} through {user}"


def _files_with_measures_from(
    state: BuildState, folder: str, files: Sequence[str], *, is_edited: bool
) -> list[str]:
    """A constant such as `len(array)` may depend on any declaration, whatever it names itself."""
    names = {
        name
        for file in files
        if not file.endswith("_test.go")
        for d in state.source(file).details.declarations
        if d.kind == "const" and any(word.rpartition(".")[2] in _MEASURES for word in d.mentions)
        for name in d.names
    }
    if is_edited:
        return list(_files_with_constants_from(state, folder, names)) if names else []
    is_exported = not all(map(is_private, with_dependent_constants(state, folder, names)))
    return list(files[:1]) if is_exported else []


def _files_with_constants_from(state: BuildState, folder: str, changed: set[str]) -> Iterator[str]:
    """The importers that declare a constant by one of these names, or by one that follows them."""
    importers = [file for file in state.graph.importers(folder) if not file.endswith("_test.go")]
    names = with_dependent_constants(state, folder, changed) if importers else set()
    exported = {name for name in names if not is_private(name)}
    for file in sorted(importers) if exported else ():
        source = state.source(file)
        if not exported.isdisjoint(source.words.split()):
            constants = (d for d in source.details.declarations if d.kind == "const")
            if any(word.rpartition(".")[2] in exported for d in constants for word in d.mentions):
                yield file


def with_dependent_constants(state: BuildState, folder: str, names: set[str]) -> set[str]:
    code = state.graph.part(folder, Part.CODE)

    def users(name: str) -> Iterator[str]:
        for file in state.mentioning(code, name):
            for d in state.source(file).details.declarations:
                yield from d.names if d.kind == "const" and name in d.mentions else ()

    return closure(names, users)
