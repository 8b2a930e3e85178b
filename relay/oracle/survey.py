"""The diagnostics of a whole workspace under given overlays, at the least cost.

A sweep costs several times what the pull of one file does. So recent results are kept, and a new
state that differs from a kept one only inside function bodies is answered by pulling the files
that differ. That is sound: a body is no part of a package's API, so other packages cannot see it,
and the pull type-checks the whole of its own package. The only errors that a body causes in
another file are cycles (of initialisation or instantiation), and gopls repeats those in the file
that was pulled. Such a repeat, or a syntax error, brings the sweep back.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from relay.base.budget import Budget
from relay.base.model import Diagnostic, Overlays
from relay.base.settings import Settings
from relay.go.constraints import constraint
from relay.go.layout import Build
from relay.go.outline import outline, same_outside_bodies
from relay.go.paths import BUILD_FILES, folder_of
from relay.go.tree import Tree
from relay.gopls.session import Answer, Session
from relay.oracle.diagnostics import from_lsp
from relay.oracle.imports import ImportGraph, is_broken_import

_SURVEYS_KEPT = 6
_MOST_PULLS = 3
_OTHER_BUILDS_KEPT = 4
# How a deleted file is shown to gopls: as one that is in no build.
_DELETED = "//go:build deleted_by_the_change\n\npackage {}\n"


@dataclass(frozen=True, eq=False)
class Survey:
    overlays: Overlays
    diagnostics: Sequence[Diagnostic]
    # The files for which vet's analyzers were asked too.
    analysed: frozenset[str]
    unchecked: Mapping[str, str]
    # The builds and platforms covered; None where only the analysed files were looked at.
    reach: frozenset[object] | None
    # Whether it comes straight from a sweep, which vets the whole package of each analysed file.
    swept: bool


class Surveyor:
    """Belongs to one session, and is told of every change on disk."""

    def __init__(self, session: Session, tree: Tree, settings: Settings) -> None:
        self.session = session
        self.tree = tree
        self._settings = settings
        self._surveys: list[Survey] = []
        self._other_builds: list[Build] = []
        self._warm: set[str] = set()
        self._imports = ImportGraph()

    def disk_changed(self, files: Collection[str]) -> None:
        """Forget the surveys that read one of these files from disk."""
        read = {file for file in files if file.endswith(BUILD_FILES)}
        self._surveys = [survey for survey in self._surveys if read <= survey.overlays.keys()]
        held = self.session.held
        if any(file not in held for file in read):
            self._imports.distrust()

    def forget(self) -> None:
        self._surveys = []

    def recheck_imports(self, file: str) -> None:
        """Ask afresh next time about this file's broken imports: fetching a module repairs them,
        and changes no file that is watched."""
        self._imports.distrust()
        self._surveys = [
            survey
            for survey in self._surveys
            if not any(d.file == file and is_broken_import(d) for d in survey.diagnostics)
        ]

    def show(self, overlays: Overlays, builds: Sequence[Build]) -> None:
        """Have gopls hold these overlays. It drops a build that has no open file, so recently used
        builds other than the root's own keep one open."""
        others = [build for build in builds if build != self.tree.layout.home]
        older = [b for b in self._other_builds if b not in others and b in self.tree.layout.builds]
        self._other_builds = others + older[:_OTHER_BUILDS_KEPT]
        texts = {}
        for file in [*self._anchors(self._other_builds), *overlays]:
            text = self.tree.text(file, overlays)
            if text is None and (deleted := self.tree.text(file)) is not None:
                found = outline(deleted)
                text = _DELETED.format(found.package if found and found.package else "_")
            if text is not None and file.endswith(".go"):
                texts[file] = text
        held = self.session.held
        self._imports.note(
            {
                file: (self.tree.text(file, held), self.tree.text(file, texts))
                for file in held.keys() | texts.keys()
            }
        )
        self.session.hold(texts)

    def local(
        self, overlays: Overlays, files: Collection[str], builds: Sequence[Build], budget: Budget
    ) -> Survey:
        """A survey that covers at least `files`, each of which is in `overlays`."""
        for survey in self._surveys:
            if survey.analysed.issuperset(files) and not self._differing(survey, overlays):
                return self._keep(survey)
        if not self.session.pulls:
            return self._sweep(overlays, files, builds, budget)
        return self._keep(self._pull(overlays, files, builds, budget))

    def whole(
        self, overlays: Overlays, files: Collection[str], builds: Sequence[Build], budget: Budget
    ) -> Survey:
        """A survey of the builds. Where one of `files` does not parse, it may be only local."""
        reach = self._reach(overlays, builds)
        options = [
            (self._differing(survey, overlays) | (set(files) - survey.analysed), survey)
            for survey in reversed(self._surveys)  # on a tie the older: it is nearer to the disk
            if survey.reach == reach and not survey.unchecked
        ]
        for stale, base in sorted(options, key=lambda option: len(option[0])):
            if not stale:
                return self._keep(base)
            if (
                self.session.pulls
                and len(stale) <= _MOST_PULLS
                and self._near(base, overlays, stale)
            ):
                pulled = self._pull(overlays, stale | set(files), builds, budget)
                if any(d.is_syntax and d.file in files for d in pulled.diagnostics):
                    return self._keep(pulled)
                if pulled.unchecked or not _self_contained(pulled.diagnostics, pulled.analysed):
                    break
                self._keep(base)
                rest = [d for d in base.diagnostics if d.file not in pulled.analysed]
                return self._keep(
                    replace(pulled, diagnostics=[*rest, *pulled.diagnostics], reach=reach)
                )
        return self._sweep(overlays, files, builds, budget)

    def _near(self, base: Survey, overlays: Overlays, stale: set[str]) -> bool:
        return _self_contained(base.diagnostics, stale) and all(
            file.endswith(".go")
            and same_outside_bodies(
                self.tree.text(file, base.overlays), self.tree.text(file, overlays)
            )
            for file in stale
        )

    def _pull(
        self, overlays: Overlays, files: Collection[str], builds: Sequence[Build], budget: Budget
    ) -> Survey:
        self.show(overlays, builds)
        return self._survey(
            lambda: self.session.pull(files, self._pace(files, budget)), overlays, files, None
        )

    def _sweep(
        self, overlays: Overlays, files: Collection[str], builds: Sequence[Build], budget: Budget
    ) -> Survey:
        def ask() -> Answer:
            answer = self.session.sweep(files, self._anchors(builds), budget)
            # What gopls last published about other builds and about go.mod is not of this sweep.
            reports = {
                file: items
                for file, items in answer.reports.items()
                if file.endswith((".go", ".s"))
                and self.tree.layout.build_of(file) in builds
                and overlays.get(file, "") is not None
                and file not in answer.unchecked
            }
            return replace(answer, reports=reports)

        self.show(overlays, builds)
        return self._keep(self._survey(ask, overlays, files, self._reach(overlays, builds)))

    def _survey(
        self,
        ask: Callable[[], Answer],
        overlays: Overlays,
        files: Collection[str],
        reach: frozenset[object] | None,
    ) -> Survey:
        answer = ask()
        found = from_lsp(
            answer.reports,
            lambda file: self.tree.text(file, overlays),
            self.session.name,
            self.tree.paths.shorten,
        )
        if self._imports.doubts(found):
            self.session.reload()
            self._imports.loaded()
            self._warm.clear()
            return self._survey(ask, overlays, files, reach)
        self._warm.update(map(folder_of, files))
        # Notes about a file that is in no build arrive whenever gopls gets round to them.
        found = [d for d in found if d.is_error or d.source != "go list"]
        return Survey(overlays, found, frozenset(files), answer.unchecked, reach, reach is not None)

    def _pace(self, files: Collection[str], budget: Budget) -> Budget:
        """The first look at a package may have to read all its dependencies; later ones do not."""
        return (
            self._settings.settling(budget) if self._warm >= set(map(folder_of, files)) else budget
        )

    def _keep(self, survey: Survey) -> Survey:
        # Local surveys are cheap to make again, so they never push a whole one out.
        kept = [survey, *(other for other in self._surveys if other is not survey)]
        whole = [other for other in kept if other.reach is not None][:_SURVEYS_KEPT]
        self._surveys = whole + [other for other in kept if other.reach is None][:2]
        return survey

    def _differing(self, survey: Survey, overlays: Overlays) -> set[str]:
        return {
            file
            for file in survey.overlays.keys() | overlays.keys()
            if self.tree.text(file, survey.overlays) != self.tree.text(file, overlays)
        }

    def _reach(self, overlays: Overlays, builds: Sequence[Build]) -> frozenset[object]:
        # To check an open file of another platform, gopls checks that platform's whole build.
        platforms = {constraint(file, text) for file, text in overlays.items() if text}
        return frozenset({*builds, *platforms} - {""})

    def _anchors(self, builds: Sequence[Build]) -> list[str]:
        return [anchor for build in builds if (anchor := self.tree.anchor(build))]


def _self_contained(found: Sequence[Diagnostic], files: Collection[str]) -> bool:
    """Whether the problems of these files can have no bearing on those of others."""
    return not any(
        d.is_syntax or (d.is_error and any(place.file != d.file for place in d.related))
        for d in found
        if d.file in files
    )
