"""Which packages a change can reach, and whose tests it has touched."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from relay.base.schema import Json
from relay.discipline.project import Project
from relay.floor.toolbox import Toolbox
from relay.go import paths

_TEST_DATA = ("testdata", "fixtures")
_TEST_IMPORTS = ("TestImports", "XTestImports")
_TEST_FILES = ("TestGoFiles", "XTestGoFiles")
_EMBEDS = ("EmbedFiles", "TestEmbedFiles", "XTestEmbedFiles")
_FIELDS = ",".join(("Dir", "Imports", *_TEST_IMPORTS, *_TEST_FILES, *_EMBEDS))


@dataclass(frozen=True)
class Reach:
    folders: set[str] | None  # whose tests may end differently; None for all
    compiled: set[str] | None  # those of them whose code, or what it imports, has changed
    test_inputs: set[str]  # the changed files that belong to tests and not to the code
    touched: set[str]  # the folders whose tests read those
    embedded: set[str]


def of(changed: Collection[str], project: Project, tools: Toolbox) -> Reach:
    packages = dict(_packages(tools))

    def files(folder: str, *fields: str) -> list[str]:
        return [paths.inside(folder, f) for key in fields for f in packages[folder].get(key, ())]

    def imports(folder: str, *fields: str) -> set[str | None]:
        file = paths.inside(folder, "-")
        return {
            project.folder_for(p, file) for key in fields for p in packages[folder].get(key, ())
        }

    def readers(file: str) -> set[str]:
        """The package above a data file, and those whose tests name it or its folder."""
        above = [folder for folder in packages if paths.is_in(file, folder)]
        folder = paths.base_name(paths.folder_of(file))
        words = [paths.base_name(file), *([f"{folder}/", f'{folder}"'] if folder != "." else [])]
        naming = {f for f, text in test_texts.items() if any(word in text for word in words)}
        return naming | set(sorted(above, key=lambda f: len(f.removeprefix(".")))[-1:])

    embedders = defaultdict(set)
    for folder in packages:
        for file in files(folder, "EmbedFiles"):
            embedders[file].add(folder)
    is_source = {f: f.endswith((".go", *paths.NATIVE_FILES)) for f in changed}
    test_texts = {
        folder: "".join(map(tools.places().text, files(folder, *_TEST_FILES)))
        for folder in packages
        if not all(is_source[f] and not _is_test_data(f) for f in changed)
    }
    built: set[str | None] = set()
    edited = {paths.folder_of(file) for file in changed if is_source[file]}
    reached, test_inputs, touched = set(), set(), set()
    for file in changed:
        own = {paths.folder_of(file)} if is_source[file] else set()
        if file.endswith("_test.go") and not _is_test_data(file):
            test_inputs.add(file)
            touched |= own
            continue
        built |= own | embedders[file]
        if _is_test_data(file) and not embedders[file]:
            test_inputs.add(file)
            touched |= readers(file)
        elif not own:
            reached |= readers(file)
            if not (tools.root / file).exists():  # a pattern of go:embed may have matched it
                built |= readers(file)
    edges = {folder: imports(folder, "Imports") for folder in packages}
    while more := {folder for folder, needs in edges.items() if needs & built} - built:
        built |= more
    compiled = {f for f in packages if imports(f, *_TEST_IMPORTS) & built}
    compiled |= edited | {folder for folder in built if folder}
    embedded = {file for folder in packages for file in files(folder, *_EMBEDS)}
    if any(_reaches_all(file, tools) for file in changed):
        return Reach(None, None, test_inputs, touched, embedded)
    return Reach(reached | touched | compiled, compiled, test_inputs, touched, embedded)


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


def _is_test_data(file: str) -> bool:
    return any(part in _TEST_DATA for part in file.split("/")[:-1])


def _reaches_all(file: str, tools: Toolbox) -> bool:
    """What changes the dependencies: a module's files, a submodule, or code that is not listed."""
    is_foreign = file.startswith("../") or "/vendor/" in f"/{file}"
    return not _is_test_data(file) and (
        paths.is_module_file(file)
        or (is_foreign and file.endswith(paths.BUILD_FILES))
        or (tools.root / file).is_dir()
    )


def _packages(tools: Toolbox) -> Iterator[tuple[str, Json]]:
    for module in tools.modules():
        run = tools.run("go", ["list", "-e", f"-json={_FIELDS}", "./..."], module.places.folder)
        if run.returncode != 0:
            raise tools.listing_error(run, module.places)
        for entry in json.loads("[" + run.stdout.replace("\n}\n{", "},{") + "]"):
            yield module.places.file(entry["Dir"]), entry
