"""The changes that gopls cannot clear, and why."""

import re
from collections.abc import Iterator
from dataclasses import replace

from relay.base.model import Change, Overlays
from relay.go import embeds
from relay.go.paths import folder_of, is_in, is_module_file
from relay.go.plan import NEVER_BUILT
from relay.go.source import NOTHING, Source, same_outside_bodies
from relay.go.tree import Tree
from relay.oracle import stale
from relay.oracle.silent import has_native_files, imports_from_wasm, linked_names

_PLAIN_FOLDER = re.compile(r"(?i)(?!(?:con|prn|aux|nul|com\d|lpt\d)\b)\w[\w.-]*(?<!\.)", re.ASCII)
_NOT_FOR_THE_COMPILER = ("//go:generate", "//go:fix")
_RISKS = {
    "large_array": "gopls does not know the compiler's limits on the size of the arrays in {}",
    "unnamed_interface": "gopls does not look for cycles through the unnamed interfaces of {}",
    "unfinished_call": "gopls blames a go or defer statement where {} breaks off inside it",
}


def stays_in_bodies(change: Change, tree: Tree) -> bool:
    """Whether the change alters nothing that another file can see."""
    return all(
        same_outside_bodies(tree.source(file, change.before), tree.source(file, change.after))
        for file in change.edited
    )


def doubt(change: Change, tree: Tree, *, saved_too: bool = False) -> str:
    """Why only the compiler can clear this change; empty where gopls can.

    With `saved_too`, a file that is asked about as it stands is taken as newly written.
    """
    if saved_too and not change.edited:
        change = replace(change, before={**change.before, **dict.fromkeys(change.named)})
    reasons = (reason for file in change.named for reason in _doubts(file, change, tree))
    return next(reasons, "")


def _doubts(file: str, change: Change, tree: Tree) -> Iterator[str]:
    if not file.endswith(".go"):
        yield f"gopls does not see what {file} does to a build"
        return
    old, new = (tree.source(file, side) or NOTHING for side in (change.before, change.after))
    if _directives(old) != _directives(new):
        yield f"gopls does not check the //go: directives of {file}"
    patterns = embeds.matched(new.header, tree.paths.absolute(file).parent).embeds
    if not all(matches for _, matches in patterns):
        yield f"a //go:embed pattern of {file} may match no file"
    is_deleted = new is NOTHING and old is not NOTHING
    if is_deleted and any(is_in(file, folder_of(f)) for f in tree.index(change.after).embedding):
        yield f"a //go:embed pattern may need {file}"
    if old is NOTHING and _odd_folder(file, change.after, tree):
        yield f"gopls does not check that go accepts {folder_of(file)} in an import path"
    for risk in sorted(set(new.risks) - set(old.risks)):
        if risk.kind in _RISKS:
            yield _RISKS[risk.kind].format(file)
        elif risk.kind == "channel_of_named_type" and _sees_a_large_array(file, change, tree):
            yield f"gopls does not know the compiler's limit on the elements of a channel in {file}"
    if old.shape == new.shape or not new.is_whole:
        return
    gone, come = old.lacking_in(new), new.lacking_in(old)
    linked = linked_names(file, change.after, tree)
    if any(linked.intersection(d.names) for d in gone + come):
        yield f"gopls does not check that the //go:linkname directives about {file} still hold"
    is_bodiless = any(d.kind == "func" and not d.body_line for d in gone + come)
    if is_bodiless and (imports_from_wasm(new) or has_native_files(file, change.after, tree)):
        yield f"gopls does not check that the functions of {file} have a body elsewhere"
    yield from stale.doubts(file, gone, come, change, tree)
    if constants := {name for d in gone if d.kind == "const" for name in d.names}:
        yield from _doubts_about_lengths(file, constants, change, tree)
    if any(d.kind == "type" for d in gone + come):
        yield from _doubts_about_types(file, change.after, tree, {*old.shadows, *new.shadows})


def _sees_a_large_array(file: str, change: Change, tree: Tree) -> bool:
    """Whether its package, or one that it needs, has an array that may be large."""
    states = (tree.state(build, change.after) for build in tree.layout.affected_by([file]))
    return any(
        state.source(other).has_risk("large_array")
        for state in states
        for folder in state.graph.needs([folder_of(file)])
        for other in state.graph.files.get(folder, ())
    )


def _doubts_about_lengths(
    file: str, constants: set[str], change: Change, tree: Tree
) -> Iterator[str]:
    """A constant that has changed may be the length of an array in any file that sees it."""
    folder = folder_of(file)
    for build in tree.layout.affected_by([file]):
        state = tree.state(build, change.after)
        names = stale.with_dependent_constants(state, folder, constants)
        for user in sorted({*state.graph.files.get(folder, ()), *state.graph.importers(folder)}):
            lengths = (r.mentions for r in state.source(user).risks if r.kind == "large_array")
            if any(word.rpartition(".")[2] in names for each in lengths for word in each.split()):
                yield _RISKS["large_array"].format(user)


def _doubts_about_types(
    file: str, overlays: Overlays, tree: Tree, shadows: set[str]
) -> Iterator[str]:
    """A construct that only the compiler can judge may stand in another file than the types."""
    index, folder = tree.index(overlays), folder_of(file)

    def has_risk(name: str, kind: str) -> bool:
        return (tree.source(name, overlays) or NOTHING).has_risk(kind)

    if any(has_risk(name, "unnamed_interface") for name in index.headers([folder])):
        yield _RISKS["unnamed_interface"].format(folder)
    for name in index.embedding:
        if has_risk(name, "embed_into_named_type"):
            graphs = map(index.graph, tree.layout.affected_by([file]))
            is_touched = any(folder_of(name) in graph.reach([folder]) for graph in graphs)
        else:  # its variables are spelt with predeclared names
            is_touched = folder_of(name) == folder and bool(shadows)
        if is_touched:
            yield f"gopls does not check that the types of {file} still suit a //go:embed"


def _directives(source: Source) -> list[object]:
    """All that the compiler's judgement of a file's directives depends on."""
    found = [d for d in source.details.directives if not d.text.startswith(_NOT_FOR_THE_COMPILER)]
    return [*found, source.header.imports & {"embed", "unsafe"}] if found else []


def left_out(change: Change, tree: Tree, *, wide: bool) -> list[str]:
    """The other builds, and the programs outside `./...`, that the change may break unseen.

    One that is not `wide` stays inside function bodies, and so in its own packages.
    """
    folders, index = {folder_of(file) for file in change.edited}, tree.index(change.after)
    imports = set(map(tree.layout.import_path, folders)) if wide else set()
    graphs = [index.graph(build) for build in tree.layout.affected_by(change.edited)]
    found: dict[str, str] = {}
    for file, header in sorted(index.headers(None if wide else folders).items()):
        is_user = folder_of(file) in folders or imports & header.imports
        if not is_user or file in change.named or tree.layout.is_excluded(folder_of(file)):
            continue
        if header.target and header.target != tree.home:
            if not (header.target.tags - tree.home.tags) & NEVER_BUILT:
                found.setdefault(header.target.label, f"{header.target.label} ({file})")
        elif header.constraint == "ignore" and imports & header.imports:
            found[file] = file
        elif header.active and not any(file in graph.headers for graph in graphs):
            found |= {} if header.listed else {folder_of(file): folder_of(file)}
    return list(found.values())


def _odd_folder(file: str, overlays: Overlays, tree: Tree) -> bool:
    """Whether the file's folder has a name that go may refuse, or another's in another case."""
    folder = tree.paths.absolute(folder_of(file))
    top = tree.paths.absolute(tree.layout.module_of(file) or ".")
    unwritten = [path for name in overlays for path in tree.paths.absolute(name).parents]
    return any(
        not _PLAIN_FOLDER.fullmatch(part.name)
        or any(
            str(other) != str(part) and str(other).lower() == str(part).lower()
            for other in [*part.parent.glob("*/"), *unwritten]
        )
        for part in (folder, *folder.parents)
        if top in part.parents
    )


def beyond_gopls(change: Change, tree: Tree) -> dict[str, str]:
    """Every file of the change with a reason, where gopls's answer about it would mislead."""
    reasons = [
        f"gopls does not follow an unwritten {file}"
        for file, text in change.after.items()
        if is_module_file(file) and (file in change.named or text != tree.text(file))
    ]
    for file in change.named:
        sides = (tree.source(file, side) or NOTHING for side in (change.before, change.after))
        if any(source.header.uses_cgo for source in sides):
            reasons.append(f"gopls does not run cgo on the new text of {file}")
        elif file.endswith(".go") and tree.layout.builds and not tree.is_listed(file):
            reasons.append(f"{file} is outside what gopls checks")
    return dict.fromkeys(change.named, reasons[0]) if reasons else {}
