"""`go build` and `go vet` on a proposed change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from relay.base.model import Diagnostic, Overlays
from relay.go import listing
from relay.go.layout import Build
from relay.go.paths import folder_of
from relay.go.plan import Setup
from relay.go.target import Target
from relay.oracle.go_command import GoCommand, GoRunner, Said
from relay.oracle.silent import has_main


@dataclass(frozen=True)
class CompileJob:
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
class CompileOutcome:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # What go said, with no place, when it failed.
    complaints: list[str] = field(default_factory=list)
    # The job's files that are in no package under its target.
    unbuilt: list[str] = field(default_factory=list)
    # Folders that exist only in the overlays, and so could not be vetted.
    unvetted: set[str] = field(default_factory=set)
    # Whether the job's own packages compiled.
    own_built: bool = True


def run_job(
    runner: GoRunner, job: CompileJob, overlays: Overlays, *, brief: bool = False
) -> CompileOutcome:
    """With `brief`, stop at the first command that fails."""
    with runner.under(Setup(job.build, job.target), overlays) as go:
        return _Run(runner, go, job, overlays).all(brief=brief)


class _Run:
    def __init__(
        self, runner: GoRunner, go: GoCommand, job: CompileJob, overlays: Overlays
    ) -> None:
        self._tree, self._go, self._job, self._overlays = runner.tree, go, job, overlays
        self._outcome = CompileOutcome()

    def all(self, *, brief: bool) -> CompileOutcome:
        go, job, outcome = self._go, self._job, self._outcome
        built, vetted = self._own_packages()
        self._script()
        self._passes(go.build(job.imported))
        if job.wide:
            # With no module at all, it is for go to say what is wrong.
            whole = [f"{go.pattern(m)}/..." for m in job.build.modules or [job.build.folder]]
            index = self._tree.index(self._overlays)
            listed = self._tree.graph_for(index, job.build, job.target).listed
            # Nothing fails in the usual case, and then two commands say all that four would.
            passed = self._build(built, whole) and self._vet(vetted, whole, listed)
            if passed or brief:
                outcome.own_built = passed
                return outcome
        outcome.own_built = self._build(built)
        if outcome.own_built or not brief:
            outcome.own_built &= self._vet(vetted)
        if outcome.own_built:
            outcome.own_built = self._compile_tests()
        if job.wide:
            if not self._build([], whole) and not vetted:
                outcome.own_built = False
            self._vet([], whole, listed)
        return outcome

    def _script(self) -> None:
        tree, files = self._tree, self._job.script
        sources = list(filter(None, (tree.source(file, self._overlays) for file in files)))
        patterns = list(map(self._go.pattern, files))
        if any(map(has_main, sources)):
            self._passes(self._go.build([p for p in patterns if not p.endswith("_test.go")]))
        paths = (path for source in sources for path in source.header.imports)
        imported = set(filter(None, (tree.layout.folder_for(p, self._job.build) for p in paths)))
        self._passes(self._go.vet(patterns, imported))

    def _own_packages(self) -> tuple[list[str], list[str]]:
        """The folders of the job's files: those with something to build, and all with a package."""
        present = [f for f in self._job.files if self._tree.text(f, self._overlays) is not None]
        folders = sorted(set(map(folder_of, self._job.files)))
        if not folders:
            return [], []
        done = self._go.run("list", ["-find", *listing.ARGUMENTS, *map(self._go.pattern, folders)])
        if done.returncode:  # the module does not load; the build will say why
            return folders, []
        listed = [p for p in listing.read(done.stdout, self._tree.paths) if p.files]
        members = {file for package in listed for file in package.files}
        self._outcome.unbuilt = [f for f in present if f.endswith(".go") and f not in members]
        return sorted(p.folder for p in listed if p.has_code), sorted(p.folder for p in listed)

    def _build(self, folders: Sequence[str], more: Sequence[str] = ()) -> bool:
        return self._passes(self._go.build([*map(self._go.pattern, folders), *more]))

    def _vet(
        self, folders: Sequence[str], more: Sequence[str] = (), matched: Collection[str] = ()
    ) -> bool:
        """`matched` are the folders that the patterns in `more` stand for."""
        patterns = [*map(self._go.pattern, folders), *more]
        return self._passes(self._go.vet(patterns, {*folders, *matched})) and (
            not more or self._compile_tests()
        )

    def _compile_tests(self) -> bool:
        """vet only type-checks a test file."""
        tests = (file for file in self._job.files if file.endswith("_test.go"))
        sources = {file: self._tree.source(file, self._overlays) for file in tests}
        folders = {folder_of(f) for f, s in sources.items() if s and s.needs_the_compiler}
        return self._passes(self._go.compile_tests(list(map(self._go.pattern, sorted(folders)))))

    def _passes(self, said: Said) -> bool:
        outcome = self._outcome
        seen = {(d.file, d.start.line, d.is_error) for d in outcome.diagnostics}
        outcome.diagnostics += (
            d for d in said.diagnostics if (d.file, d.start.line, d.is_error) not in seen
        )
        outcome.unvetted |= said.unvetted
        if said.complaint and said.complaint not in outcome.complaints:
            outcome.complaints.append(said.complaint)
        return not said.failed
