"""The diagnostics of a whole workspace under given overlays, at the least cost.

A sweep costs many times what the pull of one file does. So recent results are kept, also when files
change on disk, and a new state is answered by pulling the files that its difference from a kept one
can reach. An edit inside function bodies reaches only its own file: a body is no part of a
package's API. The only errors that it causes in another file are cycles (of initialisation or
instantiation), and gopls repeats those in the file that was pulled. Such a repeat, a syntax error
or any doubt about the reach brings the sweep back.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from relay.base.budget import Budget
from relay.base.logs import log
from relay.base.model import Diagnostic, Overlays
from relay.go.graph import PackageIndex
from relay.go.layout import Build
from relay.go.paths import NATIVE_FILES, folder_of, is_module_file
from relay.go.reach import BuildEdit, UnknownReachError, check_tests, reached
from relay.go.source import NOTHING, Source, same_outside_bodies
from relay.go.state import BuildState
from relay.go.tree import Tree
from relay.gopls.session import Diagnosis, Session
from relay.oracle.diagnostics import from_lsp
from relay.oracle.judgement import some
from relay.oracle.outside import Outside
from relay.oracle.proof import Proof
from relay.oracle.salts import Salts

_SURVEYS_KEPT = 6
_MOST_PULLS = 12
_MOST_SOURCES_KEPT = 256
_OTHER_BUILDS_KEPT = 4
# How a deleted file is shown to gopls: as one that is in no build.
_DELETED = "//go:build deleted_by_the_change\n\npackage {}\n"


class Look(NamedTuple):
    """What gopls is to look at: a state, the files of it that are asked about, and their builds."""

    overlays: Overlays
    files: Collection[str]
    builds: Sequence[Build]
    budget: Budget


@dataclass(frozen=True, eq=False)
class Survey:
    # What each file said that gopls held as an overlay, or that has changed on disk since.
    sources: Mapping[str, Source | None]
    index: PackageIndex
    diagnostics: Sequence[Diagnostic]
    # The files for which vet's analyzers were asked too.
    analysed: set[str]
    unchecked: list[str]
    # The packages that gopls was not shown to hold as the graph has them.
    unproven: set[str]
    # The builds and platforms covered; None where only the analysed files were looked at.
    reach: frozenset[object] | None
    # Whether it comes straight from a sweep, which vets the whole package of each analysed file.
    swept: bool
    # Whether it stays true of its texts once the disk has moved on.
    lasts: bool


class Surveyor:
    """Belongs to one session, and is told of every change on disk."""

    def __init__(self, session: Session, tree: Tree) -> None:
        self.session = session
        self.tree = tree
        self.surveys: list[Survey] = []
        self._other_builds: list[Build] = []
        self._shown: Overlays = {}
        self.proof = Proof(session, tree.index({}))
        self.outside = Outside(tree)
        self.salts = Salts(tree)
        self._rechecked: set[str] = set()

    def disk_changed(self, files: Collection[str]) -> None:
        """A survey that read one of these files from disk keeps its old facts, or is dropped."""
        self.salts.disk_changed(files)
        former = {f: was for f, was in self.tree.former.items() if f in files and f.endswith(".go")}
        if len(former) < len(files) or any("/vendor/" in f"/{file}" for file in files):
            self.outside, former = Outside(self.tree), {}
        self.surveys = [
            replace(kept, sources=sources)
            for kept in self.surveys
            for sources in [former | dict(kept.sources) if kept.lasts else kept.sources]
            if sources.keys() >= set(files) and len(sources) <= _MOST_SOURCES_KEPT
        ]
        self.proof.follow(self.tree.index(self._shown), self._shown)
        if modules := [file for file in files if is_module_file(file)]:
            self.proof.reload(f"{modules[0]} has changed")

    def recheck_imports(self, file: str) -> None:
        """Ask afresh next time about this file's broken imports: fetching a module repairs them,
        and changes no file that is watched."""
        self._rechecked = {file}
        self.surveys = [
            survey
            for survey in self.surveys
            if not any(d.file == file and d.is_broken_import for d in survey.diagnostics)
        ]

    def look(
        self, overlays: Overlays, named: Collection[str], builds: Sequence[Build], budget: Budget
    ) -> Look:
        """A file that is tagged out counts as deleted. If it is alone in its folder, gopls would
        make a package of it, and publish about that whenever it likes."""
        texts = {file: self.tree.text(file, overlays) for file in [*overlays, *named]}
        texts |= dict.fromkeys(self.tree.index(texts).tagged_out(texts))
        present = [file for file in named if texts[file] is not None and file.endswith(".go")]
        return Look(texts, present, builds, budget)

    def show(self, look: Look, *, whole: bool = False) -> set[str]:
        """Have gopls hold these overlays and the packages of the builds, or only those that the
        files need. Returns the packages that it cannot be shown to hold."""
        overlays, files, builds, budget = look
        # gopls drops a build that has no open file, so recently used ones keep one open.
        others = [build for build in builds if build != self.tree.layout.home]
        older = [b for b in self._other_builds if b not in others and b in self.tree.layout.builds]
        self._other_builds = others + older[:_OTHER_BUILDS_KEPT]
        index = self.tree.index(overlays)
        beside = index.headers(map(folder_of, files))
        misread = [
            file for file, header in beside.items() if header.active and header.has_line_directive
        ]
        salted = self.salts.files_to_open(overlays, builds)
        opened = [*self._anchors(overlays, self._other_builds), *misread, *salted, *overlays]
        self._shown = {f: self.tree.text(f, overlays) for f in opened if f.endswith(".go")}
        texts, salts = {}, self.salts.comments(self._shown)
        for file, text in self._shown.items():
            if text is not None:
                source = self.tree.source(file, self._shown) or NOTHING
                texts[file] = source.without_line_directives(text) + salts.get(file, "")
            elif deleted := self.tree.source(file):
                texts[file] = _DELETED.format(deleted.header.package or "_")
        self.session.hold(texts, self.salts.to_show_first(self._shown))
        if (shown := self.tree.index(self._shown)) != self.proof.index:
            self.session.call_off_loading()
        self.proof.follow(shown, self._shown)
        return self.proof.establish(builds, files, budget, whole=whole)

    def is_covered(self, file: str, overlays: Overlays) -> bool:
        """Whether a survey of the builds has a file's errors right, even if it was not open."""
        header = self.tree.index(overlays).header(file)
        is_usual = bool(header and header.active and not header.has_line_directive)
        return is_usual and self.tree.is_listed(file)

    def local(self, look: Look) -> Survey:
        """A survey that covers at least the files, each of which is among the overlays."""
        for survey in self._kept():
            if survey.index == self.tree.index(look.overlays) and not self._stale(survey, look):
                return self._keep(survey)
        states = [self.tree.state(build, look.overlays) for build in look.builds]
        is_altered = any(s.is_altered_by_tests(folder_of(f)) for s in states for f in look.files)
        return self._keep(self._survey(look, sweep=is_altered or not self.session.pulls))

    def whole(self, look: Look) -> Survey:
        """A survey of the builds. Where one of the files does not parse, it may be only local."""
        reach, index = self._reach(look), self.tree.index(look.overlays)
        options = [
            (self._stale(survey, look), survey)
            for survey in reversed(self._kept())  # on a tie the one nearer the disk
            if survey.reach == reach and not survey.unchecked
        ]
        plans = []
        for stale, base in sorted(options, key=lambda option: len(option[0])):
            if not stale and base.index == index:
                return self._keep(base)
            if self.session.pulls and (files := self._to_pull(base, look, stale)) is not None:
                plans.append((files, stale, base))
                if files <= stale.union(look.files):
                    break
        if plans:
            files, stale, base = min(plans, key=lambda plan: len(plan[0]))
            pulled = self._survey(look._replace(files=files), sweep=False)
            if any(d.is_syntax and d.file in look.files for d in pulled.diagnostics):
                return self._keep(pulled)
            if not pulled.unchecked and _self_contained(pulled.diagnostics, files):
                self._keep(base)
                rest = [d for d in base.diagnostics if d.file not in files | stale]
                joined = replace(pulled, diagnostics=[*rest, *pulled.diagnostics], reach=reach)
                lasts = base.lasts and pulled.lasts and self.tree.is_steady(stale)
                unproven = base.unproven | pulled.unproven
                return self._keep(replace(joined, unproven=unproven, lasts=lasts))
        return self._keep(self._survey(look, sweep=True))

    def _to_pull(self, base: Survey, look: Look, stale: set[str]) -> set[str] | None:
        """The files whose diagnostics would bring a survey up to date; None if it takes a sweep."""
        try:
            files = self._within_reach(base, look, stale).union(look.files)
        except UnknownReachError as doubt:
            log.debug("an earlier survey is of no use: %s", doubt)
            return None
        return files if _self_contained(base.diagnostics, files | stale) else None

    def _within_reach(self, base: Survey, look: Look, stale: set[str]) -> set[str]:
        tree, index = self.tree, self.tree.index(look.overlays)
        if len(stale) > _MOST_PULLS or not all(file.endswith(".go") for file in stale):
            raise UnknownReachError(f"{some(sorted(stale))} differ")
        edited = {file for file in stale if self._differs(file, base, look)}
        was = functools.partial(self._source_in, base)
        in_bodies = all(same_outside_bodies(was(f), tree.source(f, look.overlays)) for f in edited)
        states = [tree.state(build, look.overlays) for build in look.builds]
        if base.index == index and in_bodies:
            files = {f for f in edited if any(f in state.graph.headers for state in states)}
            if base.reach != frozenset(look.builds) and edited - files - set(look.files):
                raise UnknownReachError("a file of another platform differs")
            for state in states:
                check_tests(state, files)
        else:
            self._check_errors_known(base, look, edited)
            if base.index.layout is not index.layout or index.differing(base.index) - stale:
                raise UnknownReachError("more than texts differ")
            errors, files = defaultdict[str, list[int]](list), set()
            for d in (d for d in base.diagnostics if d.is_error):
                errors[d.file].append(d.start.line)
            for state in states:
                graph = state.graph
                used = functools.partial(self.outside.may_import, graph=graph, budget=look.budget)
                before = BuildState(base.index.graph(graph.build), was)
                files |= reached(BuildEdit(before, state, edited, errors, used), _MOST_PULLS)
        for state in states:
            check_tests(state, look.files)
        return {f for f in files if tree.is_listed(f) and tree.layout.build_of(f) in look.builds}

    def _check_errors_known(self, base: Survey, look: Look, files: Collection[str]) -> None:
        """The reach of an edit of these files is worked out from all the errors before it."""
        folders, graphs = set(map(folder_of, files)), list(map(base.index.graph, look.builds))
        if base.reach != frozenset(look.builds):
            raise UnknownReachError("a file of another platform is open")
        if base.unproven or any(d.is_broken_import for d in base.diagnostics):
            raise UnknownReachError("a package did not load")
        if any(d.is_syntax and folder_of(d.file) in folders for d in base.diagnostics):
            raise UnknownReachError("a syntax error hid the other errors of a package")
        if any(name.endswith(NATIVE_FILES) for f in files for name in self.tree.siblings(f, {})):
            raise UnknownReachError("a package has inputs that are not Go")
        colliding = {folder_of(d.file) for d in base.diagnostics if d.code == "DuplicateDecl"}
        for graph in graphs:
            if colliding and colliding & graph.reach(folders):
                raise UnknownReachError("two names collide, of which neither mentions the other")
            hidden = graph.unlisted.difference(*(each.listed for each in graphs))
            if hidden and hidden & graph.reach(folders):
                raise UnknownReachError("it reaches a package that gopls does not report on")

    def _survey(self, look: Look, *, sweep: bool) -> Survey:
        overlays, files, _, budget = look
        unproven = self.show(look, whole=sweep)
        answer = self._sweep(look) if sweep else self.session.pull(files, budget)
        found = from_lsp(answer.reports, self.tree, overlays, self.session.name)
        if again := any(d.file in self._rechecked and d.is_broken_import for d in found):
            self.proof.reload("a module that was missing may have been fetched")
        self._rechecked.clear()
        if again or self.proof.retries():
            return self._survey(look, sweep=sweep)
        # Notes about a file that is in no build arrive whenever gopls gets round to them.
        found = [d for d in found if d.is_error or d.source != "go list"]
        index, reach = self.tree.index(overlays), self._reach(look) if sweep else None
        # gopls may have read a file that was being written. A fetch repairs a broken import.
        lasts = self.tree.is_steady(None if sweep else ()) and not any(
            d.is_broken_import for d in found
        )
        return Survey(
            sources={file: self.tree.source(file, overlays) for file in overlays},
            index=index,
            diagnostics=found,
            analysed=set(files),
            unchecked=answer.unchecked,
            unproven=unproven,
            reach=reach,
            swept=sweep,
            lasts=lasts,
        )

    def _sweep(self, look: Look) -> Diagnosis:
        overlays, files, builds, budget = look
        answer = self.session.sweep(files, self._anchors(overlays, builds), budget)
        # What gopls last published about other builds and about go.mod is not of this sweep.
        reports = {
            file: items
            for file, items in answer.reports.items()
            if file.endswith((".go", ".s"))
            and self.tree.layout.build_of(file) in builds
            and (file in files or self.tree.is_listed(file))
            and overlays.get(file, "") is not None
            and not self.tree.index(overlays).tagged_out([file])
            and file not in answer.unchecked
        }
        return replace(answer, reports=reports)

    def _kept(self) -> list[Survey]:
        if self.proof.retries():  # word of a failed load may come after the answer that it spoilt
            self.surveys = []
        return self.surveys

    def _keep(self, survey: Survey) -> Survey:
        # Local surveys are cheap to make again, so they never push a whole one out.
        kept = [survey, *(other for other in self.surveys if other is not survey)]
        whole = [other for other in kept if other.reach is not None][:_SURVEYS_KEPT]
        self.surveys = whole + [other for other in kept if other.reach is None][:2]
        return survey

    def _stale(self, survey: Survey, look: Look) -> set[str]:
        """The files that would have to be pulled to bring a survey up to date."""
        return set(look.files) - survey.analysed | {
            file
            for file in survey.sources.keys() | look.overlays.keys()
            if self._differs(file, survey, look)
        }

    def _differs(self, file: str, survey: Survey, look: Look) -> bool:
        now = self.tree.source(file, look.overlays) or NOTHING
        return self._source_in(survey, file).digest != now.digest

    def _source_in(self, survey: Survey, file: str) -> Source:
        found = survey.sources[file] if file in survey.sources else self.tree.source(file)
        return found or NOTHING

    def _anchors(self, overlays: Overlays, builds: Sequence[Build]) -> list[str]:
        index = self.tree.index(overlays)
        return [anchor for build in builds if (anchor := index.graph(build).anchor)]

    def _reach(self, look: Look) -> frozenset[object]:
        # To check an open file of another platform, gopls checks that platform's whole build.
        headers = filter(None, map(self.tree.index(look.overlays).header, look.overlays))
        return frozenset({*look.builds, *(h.constraint for h in headers if not h.active)} - {""})


def _self_contained(found: Sequence[Diagnostic], files: Collection[str]) -> bool:
    """Whether the problems of these files can have no bearing on those of others."""
    return not any(
        d.is_syntax or (d.is_error and any(place.file != d.file for place in d.related))
        for d in found
        if d.file in files
    )
