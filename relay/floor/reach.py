"""Which packages a change can reach, and whose tests it has touched."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from relay.discipline.project import Project
from relay.floor.records import Records, is_test_data
from relay.floor.revision import Revision
from relay.floor.toolbox import Toolbox
from relay.go import paths


@dataclass(frozen=True)
class Reach:
    folders: set[str] | None  # whose tests may end differently; None for all
    compiled: set[str] | None  # those of them whose code, or what it imports, has changed
    # The changed files that belong to tests and not to the code, and the folders that read them.
    test_inputs: set[str] = field(default_factory=set)
    touched: set[str] = field(default_factory=set)
    # Those of `folders` that it reaches in a way that no Go declaration shows; None for all.
    whole: set[str] | None = None


def focus(revision: Revision, tools: Toolbox) -> set[str]:
    """Tell the tools what counts. Returns the folders of which git knows no earlier version.

    Code that git ignores is the project's if other code imports it, and else foreign.
    """
    packages = tools.packages
    tools.reached = packages.reach(set(map(paths.folder_of, revision.changed)))
    unknown, tools.foreign = packages.sort_ignored(revision.ignored)
    return unknown | {
        f for f in packages.folders for top in revision.unknown if paths.is_in(f, top)
    }


def of(
    revision: Revision,
    changed: Collection[str],
    unknown: Collection[str],
    tools: Toolbox,
    records: Records,
    *,
    trusts_passes: bool = False,
) -> Reach:
    """`unknown` are the folders of code that may have changed, for all that git knows.

    If it `trusts_passes`, a package is in doubt over a data file only until it has passed with it.
    """
    packages = tools.packages
    files = {*changed, *packages.links_to(changed)}
    tests = {f for f in files if f.endswith("_test.go") and not is_test_data(f)}
    sources = {f for f in files - tests if f.endswith((".go", *paths.NATIVE_FILES))}
    embedders = {file: packages.embedders(file) for file in files}
    code_embedders = {f: {e for e in own if e[-8:] != "_test.go"} for f, own in embedders.items()}
    built = set(map(paths.folder_of, sources.union(*code_embedders.values())))
    touched = set(map(paths.folder_of, tests))
    compiled = packages.reach(built.union(unknown)) | touched
    compiled.update(paths.folder_of(each) for own in embedders.values() for each in own)
    data = {f for f in files - tests if f not in sources or is_test_data(f)}
    readers = records.readers(files, revision.listings(files))
    if built:
        readers |= records.running_go
    if data:
        passed = records.passed_with_present_data() if trusts_passes else set()
        readers |= records.unsure(data) - passed
    if sources or tests:
        readers |= records.unsure_of_sources()
    test_data = {file for file in data if is_test_data(file) and not code_embedders[file]}
    if test_data:
        # With the same code and the revision's data, the revision's tests end as they did.
        known = records.readers(test_data, revision.listings(test_data))
        touched |= compiled & (known | records.unsure(test_data))
    if any(_reaches_all(file, tools) for file in changed):
        return Reach(
            None, None, tests | test_data, touched | (packages.tested if test_data else set())
        )
    unparsed = {file for file in sources if file not in changed or not file.endswith(".go")}
    unparsed.update(*embedders.values(), tests.difference(changed))
    whole = readers | packages.reach({*map(paths.folder_of, unparsed), *unknown})
    return Reach(readers | compiled, compiled, tests | test_data, touched, whole)


def switches(changed: Collection[str], now: Project, then: Project) -> set[str] | None:
    """The folders in which a switch may have come to lack a case; None for all that are reached.

    exhaustive keeps no cache, and reads all that a package imports, so it is worth sparing.
    """
    files = [file for file in changed if file.endswith(".go")]
    surveys = [(project, project.surveys(files)) for project in (now, then)]

    def parts(file: str) -> Iterator[tuple[str, list[str]]]:
        """On each side, the text without its functions' bodies, and the bodies with a switch."""
        for project, found in surveys:
            rest = project.tree.text(file) or ""
            functions = found[file]["functions"] if file in found else []
            for each in functions:
                rest = rest.replace(f"{each['signature']} {each['body']}", each["signature"], 1)
            yield rest, [each["body"] for each in functions if "switch" in each["body"]]

    folders = set()
    for file in files:
        new, old = parts(file)
        if new[0] != old[0] and not file.endswith("_test.go"):
            return None
        if new != old:
            folders.add(paths.folder_of(file))
    return folders


def _reaches_all(file: str, tools: Toolbox) -> bool:
    """What changes the dependencies: a module's files, vendored code, or a whole checkout."""
    is_vendored = "/vendor/" in f"/{file}" and file.endswith(paths.BUILD_FILES)
    return not is_test_data(file) and (
        paths.is_module_file(file) or is_vendored or (tools.root / file).is_dir()
    )
