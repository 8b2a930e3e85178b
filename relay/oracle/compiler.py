"""Asking the toolchain itself: `go build` and `go vet` on overlays, in a temporary folder."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import CompletedProcess

from relay.base.budget import Budget
from relay.base.children import scratch
from relay.base.logs import log
from relay.base.model import Diagnostic, Overlays, Position
from relay.go import listing, output, tool
from relay.go.layout import Build
from relay.go.paths import folder_of
from relay.go.shadow import shadow_work_file
from relay.go.target import Target
from relay.go.text import from_bytes, line_at, position_at
from relay.go.tree import Tree
from relay.oracle.diagnostics import error_at
from relay.oracle.silent import has_main

# go gives this error no place.
_EXCLUDED = re.compile(r"(\S+)(?: \(test\))?\n\timports (\S+): (build constraints exclude .*)")
_NO_FOLDER = re.compile(r"(?m)^.*\bvet(?:\.exe)?: chdir (.*): .*$")

# Lets other queries use the session for as long as go runs.
Aside = Callable[[], AbstractContextManager[object]]


@dataclass(frozen=True)
class Job:
    """The packages of some files, in one configuration; with `wide`, the whole build too."""

    build: Build
    target: Target
    files: tuple[str, ...]
    wide: bool
    # The workspace that had this module before the change, where the change takes it out.
    former: Build | None = None
    # The files of a program that is run by naming them.
    script: tuple[str, ...] = ()
    # Packages to build as an importer would, by import path.
    imported: tuple[str, ...] = ()


@dataclass
class Outcome:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # What go said, with no place, when it failed.
    complaints: list[str] = field(default_factory=list)
    # The job's files that are in no package under its target.
    unbuilt: list[str] = field(default_factory=list)
    # Folders that exist only in the overlays. vet runs inside a package's folder, so not on these.
    unvetted: set[str] = field(default_factory=set)
    # Whether the job's own packages compiled.
    own_built: bool = True


@dataclass(frozen=True)
class Compiler:
    tree: Tree
    env: Mapping[str, str]
    budget: Budget
    aside: Aside = nullcontext

    def run(self, job: Job, overlays: Overlays, *, brief: bool = False) -> Outcome:
        """With `brief`, stop at the first command that fails."""
        with scratch() as folder:
            return _Run(self, job, overlays, folder).all(brief=brief)

    def list(self, job: Job, args: Sequence[str]) -> str:
        """What `go list -e` prints of the files on disk, in the job's build and configuration."""
        with scratch() as folder:
            return _Run(self, job, {}, folder).go_list(["-e", *args]).stdout


class _Run:
    def __init__(self, compiler: Compiler, job: Job, overlays: Overlays, scratch: Path) -> None:
        self._tree = tree = compiler.tree
        self._budget, self._job, self._overlays = compiler.budget, job, overlays
        self._scratch, self._aside = scratch, compiler.aside
        self._env = {**compiler.env, "TMPDIR": str(scratch), "GOWORK": "off"}
        if replace(job.target, tags=tree.home.tags) != tree.home:
            self._env |= job.target.variables
        self._folder = tree.paths.absolute(job.build.folder)
        self._outcome = Outcome()
        self._originals: dict[str, str] = {}
        self._flags = [f"-overlay={self._write_overlays()}"]
        if work := job.build.work_file:
            self._env["GOWORK"] = shadow = str(shadow_work_file(work, tree, overlays, scratch))
            self._originals[shadow] = tree.paths.name(work)
        if job.target.tags:
            self._flags.append(f"-tags={','.join(sorted(job.target.tags))}")

    def all(self, *, brief: bool) -> Outcome:
        built, vetted = self._own_packages()
        script = list(map(self._pattern, self._job.script))
        if script and any(has_main(self._tree.source(f, self._overlays)) for f in self._job.script):
            self._go("build", [file for file in script if not file.endswith("_test.go")])
        self._go("vet", script)
        self._go("build", self._job.imported)
        steps = [("build", built, True), ("vet", vetted, True)]
        if self._job.wide:
            # With no module at all, it is for go to say what is wrong.
            modules = self._job.build.modules or [self._job.build.folder]
            everything = [self._pattern(module) + "/..." for module in modules]
            # Nothing fails in the usual case, and then two commands say all that four would.
            passed = self._go("build", built + everything) and self._go("vet", vetted + everything)
            if passed or brief:
                self._outcome.own_built = passed
                return self._outcome
            steps += [("build", everything, not vetted), ("vet", everything, False)]
        for verb, packages, own in steps:
            if not self._go(verb, packages) and own:
                self._outcome.own_built = False
                if brief:
                    break
        return self._outcome

    def go_list(self, args: Sequence[str]) -> CompletedProcess[str]:
        return self._run(["list", *self._flags, *args])

    def _run(self, args: Sequence[str]) -> CompletedProcess[str]:
        with self._aside():
            return tool.run_go(args, self._folder, self._env, self._budget)

    def _write_overlays(self) -> Path:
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
            replacements[str(self._tree.paths.absolute(file))] = "" if text is None else str(copy)
        table = self._scratch / "overlay.json"
        table.write_text(json.dumps({"Replace": replacements}), encoding="utf-8")
        return table

    def _own_packages(self) -> tuple[list[str], list[str]]:
        """The packages of the job's files: those with something to build, and all."""
        present = [f for f in self._job.files if self._tree.text(f, self._overlays) is not None]
        folders = sorted(set(map(folder_of, self._job.files)))
        if not folders:
            return [], []
        done = self.go_list(["-find", *listing.ARGUMENTS, *map(self._pattern, folders)])
        if done.returncode:  # the module does not load; the build will say why
            return sorted(map(self._pattern, folders)), []
        listed = [p for p in listing.read(done.stdout, self._tree.paths) if p.files]
        vetted = [self._pattern(package.folder) for package in listed]
        built = [self._pattern(package.folder) for package in listed if package.has_code]
        members = {file for package in listed for file in package.files}
        self._outcome.unbuilt = [f for f in present if f.endswith(".go") and f not in members]
        return sorted(built), sorted(vetted)

    def _pattern(self, name: str) -> str:
        relative = os.path.relpath(self._tree.paths.absolute(name), self._folder)
        return "./" + relative.replace(os.sep, "/")

    def _go(self, verb: str, packages: Sequence[str]) -> bool:
        if not packages:
            return True
        flags = ["-o", os.devnull, "-buildvcs=false"] if verb == "build" else ["-json"]
        args = [verb, *self._flags, *flags, *packages]
        log.debug("go %s %s", verb, " ".join(packages))
        done = self._run(args)
        folders = _NO_FOLDER.findall(done.stderr)
        self._outcome.unvetted |= {self._name(folder) for folder in folders}
        problems, rest = output.parse(f"{_NO_FOLDER.sub('', done.stderr)}\n{done.stdout}")
        problems += (p for words in _EXCLUDED.findall(rest) for p in self._at_import(*words))
        seen = {(d.file, d.start.line, d.is_error) for d in self._outcome.diagnostics}
        for found in (self._diagnostic(problem, verb) for problem in problems):
            if (found.file, found.start.line, found.is_error) not in seen:
                self._outcome.diagnostics.append(found)
        errors = any(not problem.analyzer for problem in problems)
        failed = done.returncode != 0 and bool(errors or rest or not folders)
        failed = failed and rest != "no packages to vet"  # the change deletes a module's last one
        if failed and not errors:
            complaint = self._readable(rest or f"go {verb} ended with status {done.returncode}")
            if complaint not in self._outcome.complaints:
                self._outcome.complaints.append(complaint)
        return not failed

    def _at_import(self, importer: str, path: str, message: str) -> Iterator[output.Problem]:
        folder = self._tree.layout.folder_for(importer, self._job.build) or ""
        for file, header in self._tree.account(self._overlays).headers([folder]).items():
            is_built = self._tree.reader.satisfies(self._job.target, header.constraint)
            if path in header.imports and is_built:
                text = self._tree.text(file, self._overlays) or ""
                line, column = position_at(text, text.find(path) - 1)
                yield output.Problem(self._pattern(file), line, column + 1, message)

    def _diagnostic(self, problem: output.Problem, verb: str) -> Diagnostic:
        file = self._name(problem.path)
        text = self._tree.text(file, self._overlays) or ""
        start = Position(problem.line, from_bytes(line_at(text, problem.line), problem.column - 1))
        source = problem.analyzer or f"go {verb}"
        found = error_at(file, text, start, source, source, self._readable(problem.message))
        return replace(found, category="warning") if problem.analyzer else found

    def _name(self, printed: str) -> str:
        path = os.path.normpath(self._folder / printed)
        return self._originals.get(path) or self._tree.paths.name(path)

    def _readable(self, message: str) -> str:
        """The message with each temporary copy called by the name of the file it stands for."""
        for copy, file in self._originals.items():
            message = message.replace(os.path.relpath(copy, self._folder), file).replace(copy, file)
        return self._tree.paths.shorten(message)
