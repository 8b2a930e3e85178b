"""The working tree's packages, by the graph that `validate` uses, over all the project's builds."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from relay.floor.nearest.code import Code, DeclarationUses, Name, Start
from relay.floor.nearest.impact import Users
from relay.floor.places import Places
from relay.go import embeds, paths
from relay.go.graph import Graph, Part
from relay.go.plan import Plan, Setup
from relay.go.reader import Reader
from relay.go.source import Header, Source
from relay.go.tree import Tree

_READERS = ("os.", "ioutil.", "filepath.", "template.")
# In a file that starts programs.
_SIGNS_OF_GO = ('"go"', "GOROOT", '"go run', '"go build', '"go install')
_SIGNS_OF_A_SCRIPT = ('"make"', '"sh"', '"bash"', '/sh"', '/bash"', '.sh"', '("./', '("../')
_GO_FILE, _GO_FILE_ELSEWHERE = re.compile(r'\.go"'), re.compile(r'"\.\./[^"\n]*\.go"')
_READING_PACKAGES = frozenset(
    {"os", "io/fs", "io/ioutil", "path/filepath", "text/template", "html/template", "go/parser"}
)
# After a Chdir, the names in go's log no longer lead from the package's folder.
_READS = frozenset(
    {"Open", "OpenFile", "ReadFile", "ParseFiles", "ParseFile", "Stat", "Lstat", "Chdir"}
    | {"DirFS", "Glob", "ParseDir", "ParseGlob", "ReadDir", "Walk", "WalkDir"}
)
_STARTS = frozenset(
    {Name("os/exec", "Command"), Name("os/exec", "CommandContext"), Name("os", "StartProcess")}
)


class Packages:
    """It reads all at once, so any thread may ask it. Only the vet step uses `tree` after that."""

    def __init__(self, reader: Reader) -> None:
        self.tree = tree = Tree(reader, use_events=False)
        self._index, plan = tree.index({}), Plan(tree, {})
        self.headers = self._index.headers()
        self.folders = set(self._index.folders)
        self._usual = [self._index.graph(build) for build in tree.layout.builds]
        # With the files of every platform and tag, and the programs that `./...` leaves out.
        self._widest = [
            Graph(self._index, build, _is_in_some_build, plan.outside(build))
            for build in tree.layout.builds
        ]
        # Each package that has tests, with a digest of all that they are built from.
        self.digests = {
            folder: plan.whole_digest(Setup(graph.build, tree.home), folder).hex()
            for graph in self._usual
            for folder in graph.listed
            if any(file.endswith("_test.go") for file in graph.files[folder])
        }
        self.tested = set(self.digests)
        # A TestMain may read through another module, where no facts show it.
        self.with_early_tests = {
            folder
            for graph in self._usual
            for folder in self.tested & graph.listed
            if _starts_early({file: plan.source(file) for file in graph.files[folder]})
        }

    def reach(self, folders: Collection[str]) -> set[str]:
        """These packages and all that a change of them can break, in any build."""
        return set(folders).union(*(graph.reach(folders) for graph in self._widest))

    def running_go(self, idle: set[str]) -> set[str]:
        """The packages whose tests seem to build or run a program of the project.

        The `idle` ones have started none while go kept its log. They count only if they may start
        one before that begins.
        """
        found = set()
        for file, header in ((f, h) for f, h in self.headers.items() if "os/exec" in h.imports):
            is_test, folder = file.endswith("_test.go"), paths.folder_of(file)
            is_for_tests = is_test or "testing" in header.imports
            signs = _SIGNS_OF_GO + (_SIGNS_OF_A_SCRIPT if is_for_tests else ())
            # A TestMain may have another module build the program.
            is_early = is_test and folder in self.with_early_tests
            text = self._text(file)
            if is_early or any(sign in text for sign in signs):
                found |= {folder} if is_test else self.reach([folder])
        if idle := (found & idle) - self.with_early_tests:
            code = Code(self.tree.reader, self.tree.layout, found)
            idle -= self._run_early(code, lambda each: each.uses & _STARTS)
        return (found - idle) & self.tested

    def reading_sources(self, folders: Collection[str]) -> set[str]:
        """Those of these packages whose tests seem to read Go files."""
        found = set()
        for file, header in self._index.headers(folders).items():
            named = _GO_FILE if header.imports & _READING_PACKAGES else _GO_FILE_ELSEWHERE
            if file.endswith("_test.go") and (
                "go/parser" in header.imports or named.search(self._text(file))
            ):
                found.add(paths.folder_of(file))
        return found

    def can_start_programs(self, folder: str) -> bool:
        return any("os/exec" in each.imports for each in self._index.headers([folder]).values())

    def _text(self, file: str) -> str:
        return Places(self.tree.paths.root, self.tree.reader).text(file)

    def started_by(self, declarations: Collection[DeclarationUses]) -> set[str]:
        """The packages whose test programs run one of these before any test."""
        own = {each.folder for each in declarations if each.start is Start.OWN}
        return own | self.reach({each.folder for each in declarations if each.start is Start.ALL})

    @cached_property
    def reading_early(self) -> set[str]:
        """The packages whose tests may read a file, or start a program, before go's log begins."""

        def reads(each: DeclarationUses) -> object:
            is_reading = each.members & _READS and each.imports & _READING_PACKAGES
            return is_reading or each.uses & _STARTS

        needed = (graph.needs(self.tested & graph.listed) for graph in self._usual)
        code = Code(self.tree.reader, self.tree.layout, set[str]().union(*needed))
        return self.with_early_tests | self._run_early(code, reads)

    def _run_early(self, code: Code, is_wanted: Callable[[DeclarationUses], object]) -> set[str]:
        """The packages whose test programs get to such a declaration before any test."""
        declarations = code.declarations
        wanted = dict.fromkeys(filter(is_wanted, declarations), 0)
        return self.started_by(Users(declarations).distances(wanted)) & self.tested

    def imported_for_tests(self, folder: str, less: Mapping[str, frozenset[str]]) -> set[str]:
        """What the project's files in a test program import, `less` some paths of some files."""
        found = set[str]()
        for graph in (graph for graph in self._usual if folder in graph.listed):
            for own in graph.needs([folder]) & graph.files.keys():
                for file, header in graph.files[own].items():
                    if own == folder or not file.endswith("_test.go"):
                        found |= header.imports - less.get(file, frozenset())
        return found

    def vetted_with(self, folders: set[str]) -> set[str]:
        """The others of the project that vet reads for these, and would cache as having no
        findings. One that has tests of its own is vetted with those, under another key."""
        return {
            folder
            for graph in self._usual
            for folder in graph.needs(folders & graph.listed) & graph.listed - folders
            if not graph.part(folder, Part.TESTS)
        }

    def embedders(self, file: str) -> set[str]:
        """The Go files with a pattern that matches it, or would if it were there."""
        return {
            embedder
            for embedder in self._index.embedding
            if (name := paths.below(file, paths.folder_of(embedder)))
            if any(embeds.covers(pattern, name) for pattern, _ in self.headers[embedder].embeds)
        }

    def links_to(self, files: Iterable[str]) -> set[str]:
        """The sources that are one of these files under another name."""
        absolute = self.tree.paths.absolute
        targets = {os.path.realpath(absolute(file)) for file in files}
        return {file for file in self.headers if os.path.realpath(absolute(file)) in targets}

    def sort_ignored(self, ignored: Collection[str]) -> tuple[set[str], set[str]]:
        """Of the folders with code that git ignores: the project's own, and the foreign ones."""
        folders = {paths.folder_of(file) for file in self.headers if file in ignored}
        tracked = {paths.folder_of(file) for file in self.headers if file not in ignored}
        used = tracked.union(*(graph.needs(tracked & graph.listed) for graph in self._widest))
        return folders & used, folders - used


def _starts_early(sources: Mapping[str, Source]) -> bool:
    """Its tests have a TestMain or an init, or a variable that is set by code which can read."""
    declared = [(f, d) for f, source in sources.items() for d in source.details.declarations]
    functions = {name for _, d in declared if d.kind == "func" for name in d.names}
    return any(
        not {"TestMain", "init"}.isdisjoint(d.names)
        or (d.kind == "var" and any(w in functions or w.startswith(_READERS) for w in d.mentions))
        for file, d in declared
        if file.endswith("_test.go")
    )


def _is_in_some_build(file: str, _: Header) -> bool:
    return file.endswith(".go") and not paths.is_ignored_name(file)
