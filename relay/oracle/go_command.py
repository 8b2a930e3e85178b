"""Running go under one setup and some overlays, and reading what it says as diagnostics."""

import contextlib
import os
import posixpath
import re
import shutil
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import CompletedProcess

from relay.base.budget import Budget
from relay.base.children import scratch
from relay.base.logs import log
from relay.base.model import Diagnostic, Overlays, Position
from relay.go import output, programs, tool
from relay.go.graph import Part
from relay.go.layout import Build
from relay.go.paths import folder_of
from relay.go.plan import Setup
from relay.go.shadow import shadow_work_file
from relay.go.text import from_bytes, line_at, position_at
from relay.go.tree import Tree
from relay.oracle.diagnostics import error_at, lines_of

# go gives this error no place.
_EXCLUDED = re.compile(r"(\S+)(?: \(test\))?\n\timports (\S+): (build constraints exclude .*)")
_NO_FOLDER = re.compile(r"(?m)^.*\bvet(?:\.exe)?: chdir (.*): .*$")
_OFFLINE = {"GOPROXY": "off", "GONOPROXY": "none", "GOSUMDB": "off"}

# Lets other queries use the session for as long as go runs.
Aside = Callable[[], AbstractContextManager[object]]


@dataclass
class Said:
    """What one command said."""

    diagnostics: list[Diagnostic] = field(default_factory=list)
    # Why it failed, where no error has a place.
    complaint: str = ""
    # Folders that exist only in the overlays. vet runs inside a package's folder, so not on these.
    unvetted: set[str] = field(default_factory=set)

    @property
    def failed(self) -> bool:
        return bool(self.complaint) or any(d.is_error for d in self.diagnostics)


@dataclass(frozen=True)
class GoRunner:
    """How go is to be run. Work `ahead` has a low priority, and downloads nothing."""

    tree: Tree
    budget: Budget
    aside: Aside = nullcontext
    ahead: bool = False

    @contextlib.contextmanager
    def under(self, setup: Setup, overlays: Overlays) -> Iterator["GoCommand"]:
        with scratch() as folder:
            yield GoCommand(self, setup, overlays, folder)


class GoCommand:
    """All that go writes goes to its cache, or to the temporary folder `scratch`."""

    def __init__(self, runner: GoRunner, setup: Setup, overlays: Overlays, scratch: Path) -> None:
        self._runner, self._setup, self._overlays = runner, setup, overlays
        self._tree, self._scratch = runner.tree, scratch
        tree, (build, target) = runner.tree, setup
        self._folder = tree.paths.absolute(build.folder)
        # The path of each temporary copy, with the name of the file that it stands for.
        self._originals: dict[str, str] = {}
        self._flags = [self._write_overlays()] if overlays else []
        self._still: list[str] = []
        if target.tags or tree.home.tags:
            self._flags.append(f"-tags={','.join(sorted(target.tags))}")
        # With PWD left as it was, go would print paths through the links that it names.
        self._env = {**tree.env, "TMPDIR": str(scratch), "GOWORK": "off", "PWD": str(self._folder)}
        if target.variables != tree.home.variables:
            self._env |= target.variables
        if runner.ahead:
            self._env |= _OFFLINE
        if work := build.work_file:
            self._env["GOWORK"] = shadow = str(shadow_work_file(work, tree, overlays, scratch))
            self._originals[shadow] = tree.paths.name(work)

    def hold_still(self, files: Collection[str]) -> None:
        """Have go compile copies of these files, since the agent may write them meanwhile.

        go reads a file twice, for its cache key and to compile it. A write between the two leaves
        the wrong code under that key, for the user's own builds too. A copy has the same key.
        """
        copies, folder = {}, self._scratch / "still"
        folder.mkdir()
        for index, file in enumerate(sorted(files)):
            path, copy = self._tree.paths.absolute(file), folder / f"{index}.go"
            with contextlib.suppress(OSError):  # go will say what is wrong with it
                copies[path] = shutil.copyfile(path, copy)
                self._originals[str(copy)] = file
        self._still = [tool.overlay_flag(folder, copies)]

    def pattern(self, name: str) -> str:
        """A file or a folder of the project, as go is to be given it."""
        relative = os.path.relpath(self._tree.paths.absolute(name), self._folder)
        return "./" + relative.replace(os.sep, "/")

    def run(self, verb: str, args: Sequence[str]) -> CompletedProcess[str]:
        runner = self._runner
        if not runner.budget.left():
            raise runner.budget.failure(f"go {verb}")
        log.debug("go %s %s", verb, " ".join(args))
        # vet would cache its findings with the paths of the copies.
        still = [] if verb == "vet" or self._overlays else self._still
        argv = [str(tool.require_go(self._env)), verb, *self._flags, *still, *args]
        with runner.aside():
            return tool.run(argv, self._folder, self._env, runner.budget, is_low=runner.ahead)

    def build(self, patterns: Sequence[str]) -> Said:
        """Compile, and link each program."""
        if not patterns:
            return Said()
        return self._said(
            "build", self.run("build", ["-o", os.devnull, "-buildvcs=false", *patterns])
        )

    def compile_tests(self, patterns: Sequence[str]) -> Said:
        flags = ["-export", "-test", "-buildvcs=false", "-f", "{{``}}"]
        return self._said("build", self.run("list", [*flags, *patterns])) if patterns else Said()

    def link_tests(self, folder: str) -> None:
        """Keep a package's test program for `relay test`."""
        with programs.borrowed(self._tree.paths.absolute(folder), self._env) as loan:
            done = self.run("test", ["-c", "-vet=off", *loan.flags, self.pattern(folder)])
            if done.returncode == 0:
                loan.keep()

    def vet(self, patterns: Sequence[str], folders: Collection[str]) -> Said:
        """`folders` are the project's packages that the patterns name, or that a script imports.

        go 1.26 caches a package that it vetted only as a dependency as one with no findings. So the
        relay has cache keys of its own, through a flag that changes nothing else, and names the
        project's packages among the dependencies too, so that each is vetted in earnest.
        """
        if not patterns:
            return Said()
        flags = vet_flags(self._setup.build, self._env)
        if patterns[0].endswith(".go"):  # go takes no packages beside files
            self.vet([self.pattern(folder) for folder in sorted(folders)], folders)
            folders = ()
        others = self._dependencies(folders)
        while True:
            named = [*patterns, *map(self.pattern, sorted(others))]
            said = self._said("vet", self.run("vet", [*flags, *named]))
            theirs = [d for d in said.diagnostics if folder_of(d.file) in others]
            # One of their own tests may keep go from loading anything.
            broken = {
                folder_of(d.file) for d in theirs if d.is_error and d.file.endswith("_test.go")
            }
            if not (broken or (said.complaint and others)):
                kept = [d for d in said.diagnostics if d.is_error or d not in theirs]
                return replace(said, diagnostics=kept)
            others = others - broken if broken else set()

    def read(self, verb: str, text: str) -> tuple[list[Diagnostic], str]:
        """The problems in some output that have a place, and the rest of it."""
        problems, rest = output.parse(text)
        problems += (p for words in _EXCLUDED.findall(rest) for p in self._at_import(*words))
        found: dict[object, Diagnostic] = {}
        for d in (self._diagnostic(problem, verb) for problem in problems):
            found.setdefault((d.identity, d.is_error), d)
        return list(found.values()), self._readable(rest)

    def _dependencies(self, folders: Collection[str]) -> set[str]:
        """One that has tests of its own is vetted with those, under another key."""
        tree, (build, target) = self._tree, self._setup
        graph = tree.graph_for(tree.index(self._overlays), build, target, roots=folders)
        return {
            folder
            for folder in graph.needs(folders).difference(folders) & graph.files.keys()
            if tree.layout.module_at(folder) in build.modules and not graph.part(folder, Part.TESTS)
        }

    def _said(self, verb: str, done: CompletedProcess[str]) -> Said:
        folders = _NO_FOLDER.findall(done.stderr)
        found, rest = self.read(verb, f"{_NO_FOLDER.sub('', done.stderr)}\n{done.stdout}")
        said = Said(found, unvetted={self._name(folder) for folder in folders})
        is_harmless = rest == "no packages to vet" or (folders and not rest)
        if done.returncode and not said.failed and not is_harmless:
            said.complaint = rest or f"go {verb} ended with status {done.returncode}"
        return said

    def _write_overlays(self) -> str:
        replacements = {}
        for index, (file, text) in enumerate(self._overlays.items()):
            copy = self._scratch / str(index) / posixpath.basename(file)
            if text is not None:
                copy.parent.mkdir()
                text = self._tree.reader.source(file, text).without_line_directives(text)
                if file.endswith((".go", ".s")):
                    # go caches vet's findings by content, with the path of the copy in them. This
                    # keeps them from a later run, and from the user's own once the edit is written.
                    text += f" // {self._scratch.name}"
                copy.write_bytes(text.encode("utf-8", "surrogateescape"))
                self._originals[str(copy)] = file
            replacements[self._tree.paths.absolute(file)] = None if text is None else copy
        return tool.overlay_flag(self._scratch, replacements)

    def _at_import(self, importer: str, path: str, message: str) -> Iterator[output.Problem]:
        tree, (build, target) = self._tree, self._setup
        folder = tree.layout.folder_for(importer, build) or ""
        for file, header in tree.index(self._overlays).headers([folder]).items():
            if path in header.imports and tree.reader.satisfies(target, header.constraint):
                text = tree.text(file, self._overlays) or ""
                line, column = position_at(text, text.find(path) - 1)
                yield output.Problem(self.pattern(file), line, column + 1, message)

    def _diagnostic(self, problem: output.Problem, verb: str) -> Diagnostic:
        file, target = self._name(problem.path), self._setup.target
        text = "\n".join(lines_of(self._tree, file, self._overlays))
        start = Position(problem.line, from_bytes(line_at(text, problem.line), problem.column - 1))
        source = problem.analyzer or f"go {verb}"
        return replace(
            error_at(file, text, start, source, source, self._readable(problem.message)),
            category="warning" if problem.analyzer else "error",
            build="" if target == self._tree.home else target.label,
        )

    def _name(self, printed: str) -> str:
        path = os.path.normpath(self._folder / printed)
        return self._originals.get(path) or self._tree.paths.name(path)

    def _readable(self, message: str) -> str:
        """The message with each temporary copy called by the name of the file it stands for."""
        for copy, file in self._originals.items():
            message = message.replace(os.path.relpath(copy, self._folder), file).replace(copy, file)
        return self._tree.paths.shorten(message)


def vet_flags(build: Build | None, env: Mapping[str, str]) -> list[str]:
    """See `GoCommand.vet`. A module that is replaced into a build is only a dependency there."""
    key = zlib.crc32(os.fsencode(build.folder)) if build and build.replacements else ""
    # Under -trimpath two worktrees share their cached findings, with the paths of the first.
    untrimmed = ["-trimpath=false"] if "-trimpath" in env.get("GOFLAGS", "") else []
    return ["-json", f"-printf.funcs=relay{key}", *untrimmed]


# Failures that say something about this machine, and nothing about the code.
_MACHINE_FAULTS: Mapping[str, str] = {
    "C compiler": "install one, or set CGO_ENABLED=0",
    "unsupported GOOS/GOARCH": "go cannot build for that platform",
    "requires external": "it needs a C toolchain for that platform",
    "no space left": "free some space",
    "signal: killed": "it may have run out of memory",
    "lookup disabled by GOPROXY=off": "run `go mod download`",
    "dial tcp": "run `go mod download` when the network is there",
}
FAILED_DOWNLOAD = re.compile(r'(?m)Get "https?://\S+": .*dial tcp|disabled by GOPROXY=off$')


def machine_fault(text: str) -> str:
    """What to do about it; empty if the text blames the code."""
    return next((fix for sign, fix in _MACHINE_FAULTS.items() if sign in text), "")
