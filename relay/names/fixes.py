"""The `fix` of each error: find what may have been meant, try it, and say how sure that is."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from relay.base.model import Candidate, Change, Diagnostic, Overlays, Position
from relay.go.paths import folder_of
from relay.go.text import line_at
from relay.names import ways_out
from relay.names.candidates import MOST, Finder
from relay.names.imports import usual_name
from relay.names.origins import Origins
from relay.names.packages import PackageFinder
from relay.names.slips import Slip, repaired, slip_of
from relay.names.symbols import Symbol
from relay.oracle.advisor import Probe

# Each of these costs a question to gopls.
_MOST_CAUSES, _MOST_TRIALS = 10, 3
_MOST_LISTED = 12


@dataclass(eq=False)
class _Cause:
    """The slips of one file that have one cure."""

    packages: PackageFinder
    slips: list[Slip]
    candidates: list[Candidate] = field(default_factory=list)
    # Those that a trial has not ruled out.
    untried: list[Candidate] = field(default_factory=list)
    tried: bool = False
    # Whether the first candidate is an import that the change itself removes.
    restores: bool = False
    dropped: Sequence[str] = ()
    otherwise: str = ""

    @property
    def file(self) -> str:
        return self.slips[0].error.file


class FixFinder:
    def __init__(
        self,
        change: Change,
        probe: Probe,
        packages: Callable[[str], PackageFinder | None],
        banned: Callable[[str], Collection[str]],
    ) -> None:
        self._change, self._probe = change, probe
        self._packages, self._banned = functools.cache(packages), banned

    def suggest_fixes(self, errors: Sequence[Diagnostic]) -> Mapping[Diagnostic, Diagnostic]:
        """Those that there is something to say about."""
        fixed, causes = dict[Diagnostic, Diagnostic](), dict[object, _Cause]()
        methods = ways_out.missing_methods(errors, self._packages)
        for error in errors:
            if not error.file.endswith(".go") or not (packages := self._packages(error.file)):
                continue
            text = packages.text(error.file)
            fix = ways_out.regenerate(error.file, packages) or methods.get(error, "")
            if not fix and (path := ways_out.refused_path(error, packages)):
                fix, paths = ways_out.for_import(path, error.file, packages)
                start = line_at(text, error.start.line).find(path, error.start.character)
                if paths and start >= 0:
                    slip = Slip(error, "path", path, Position(error.start.line, start))
                    causes[error] = _Cause(packages, [slip], paths, paths.copy())
            elif not fix and (slip_ := slip_of(error, text)):
                key = error.file, slip_.kind, slip_.owner, slip_.word, slip_.member
                causes.setdefault(key, _Cause(packages, [])).slips.append(slip_)
            if fix:
                fixed[error] = replace(error, fix=fix)
        self._find([cause for cause in causes.values() if not cause.candidates], errors)
        self._try([cause for cause in causes.values() if cause.untried])
        for cause in causes.values():
            fix, candidates = _words(cause), tuple(cause.candidates)
            for error in (slip.error for slip in cause.slips):
                fixed[error] = replace(error, fix=fix, candidates=candidates, tried=cause.tried)
        return fixed

    def _find(self, causes: Iterable[_Cause], errors: Sequence[Diagnostic]) -> None:
        @functools.cache
        def finder(packages: PackageFinder, file: str) -> Finder:
            origins = Origins(packages, self._change, file, self._banned(file))
            visible = functools.partial(self._probe.names, self._change, file)
            return Finder(packages, origins, file, errors, visible)

        asked = 0
        for cause in causes:
            slip, packages, file = cause.slips[0], cause.packages, cause.file
            if self._change.named and file not in self._change.named:
                cause.candidates = self._renamed(cause)
            elif fix := _not_vendored(slip, packages):
                cause.otherwise = fix
            elif (asked := asked + 1) <= _MOST_CAUSES:
                cause.candidates = self._renamed(cause) or finder(packages, file).candidates(slip)
                cause.restores = self._restores(cause)
                cause.untried = [] if cause.restores else cause.candidates.copy()
                if slip.kind != "name" and not cause.candidates:
                    names = [entry.name for entry in finder(packages, file).visible(slip.at)]
                    cause.otherwise = _what_it_has(slip.owner, sorted(names))

    def _restores(self, cause: _Cause) -> bool:
        """That needs no trial, which would cost one `go list` now and one for the next edit."""
        slip, earlier = cause.slips[0], cause.packages.tree.source(cause.file, self._change.before)
        if not (cause.candidates and earlier and self._change.edited):
            return False
        first = cause.candidates[0]
        is_only_import = first.name == f"{slip.word}.{slip.member}"
        return is_only_import and first.needs in earlier.header.imports

    def _renamed(self, cause: _Cause) -> list[Candidate]:
        """Where the change took the name away: what it declared of the same kind."""
        change, slip, packages = self._change, cause.slips[0], cause.packages
        prefix = f"{slip.owner}." if slip.kind == "exported" else ""

        def declared(side: Overlays) -> dict[tuple[str, str, str, str], Symbol]:
            found = {}
            for file in change.edited:
                if file.endswith(".go") and (text := side[file]):
                    package = packages.tree.reader.source(file, text).header.package
                    for symbol in packages.tables.of_text(file, text).symbols:
                        found[folder_of(file), package, symbol.owner, symbol.name] = symbol
            return found

        old, new = declared(change.before), declared(change.after)

        def is_like(one: Symbol, other: Symbol) -> bool:
            return (one.kind, one.type_text) == (other.kind, other.type_text)

        return [
            Candidate(prefix + now.name, now.type_text)
            for was in sorted(old.keys() - new.keys())
            if was[3] == slip.word and bool(was[2]) == (slip.kind == "member")
            for key, now in new.items()
            if key not in old and key[:3] == was[:3] and is_like(old[was], now)
        ][:MOST]

    def _try(self, causes: list[_Cause]) -> None:
        """All first choices at once. Where that adds an error, the causes take turns."""
        together = True
        for _ in range(_MOST_TRIALS):
            waiting = [cause for cause in causes if cause.untried and not cause.tried]
            if not (group := waiting if together else waiting[:1]):
                return
            after, dropped = self._with([*group, *(cause for cause in causes if cause.tried)])
            left = self._probe.errors(after)
            if left is None:
                return
            if any(error.introduced for error in left) and len(group) > 1:
                together = False
                continue
            stay = {(error.file, error.start.line, error.message) for error in left}
            for cause in group:
                choice = cause.untried.pop(0)
                own = {(cause.file, slip.at.line, slip.error.message) for slip in cause.slips}
                if not (own & stay or any(error.introduced for error in left)):
                    cause.tried, cause.dropped = True, dropped[cause]
                    cause.untried = [choice]
                    cause.candidates.sort(key=choice.__ne__)

    def _with(self, causes: Sequence[_Cause]) -> tuple[Change, Mapping[_Cause, Sequence[str]]]:
        """The first choices as a further change, and the imports that go with each."""
        by_file, before, after = defaultdict(list), dict(self._change.after), {}
        dropped: dict[_Cause, Sequence[str]] = {}
        for cause in causes:
            by_file[cause.file].append(cause)
        for file, own in by_file.items():
            packages = own[0].packages
            before[file] = text = packages.text(file)
            repairs = [(slip, cause.untried[0]) for cause in own for slip in cause.slips]
            after[file], gone = repaired(file, text, repairs, packages.tree.reader)
            dropped |= {cause: gone if cause.slips[0].kind == "exported" else [] for cause in own}
        named = tuple(dict.fromkeys([*self._change.named, *after]))
        return Change(named[0], before, before | after, named), dropped


def _not_vendored(slip: Slip, packages: PackageFinder) -> str:
    """The name is in the module's own folder, and not yet in the copy under vendor."""
    if slip.kind != "exported" or not packages.outside.vendor:
        return ""
    package = packages.imported_as(slip.owner, packages.source(slip.error.file))
    folder = package and packages.tree.layout.folder_for(package.path, packages.graph.build)
    files = packages.index.headers([folder]) if package and folder and not package.folder else {}
    is_there = any(packages.source(file).declares(slip.word) for file in files)
    return "the vendored copy lacks it: run `go mod vendor`" if is_there else ""


def _what_it_has(owner: str, names: Sequence[str]) -> str:
    """Where no name is near. The start of a long list would be no suggestion."""
    if len(names) > _MOST_LISTED:
        return f"none of the {len(names)} names of {owner or 'it'} is near; `complete` lists them"
    return f"{owner or 'it'} has only {', '.join(names)}" if names else ""


def _words(cause: _Cause) -> str:
    if not cause.candidates:
        return cause.otherwise
    slip, first = cause.slips[0], cause.candidates[0]

    def spec(candidate: Candidate) -> str:
        name = candidate.name.partition(".")[0]
        return (
            f'import {"" if name == usual_name(candidate.needs) else f"{name} "}"{candidate.needs}"'
        )

    def phrase(candidate: Candidate) -> str:
        if slip.kind == "path":
            return f'"{candidate.name}"'
        if candidate.needs and candidate.name == f"{slip.word}.{slip.member}":
            return spec(candidate)
        named = f"`{candidate.name}`"
        if candidate.type_text:
            named += f", of type {candidate.type_text[:200]}"
        return f"{named}, with {spec(candidate)}" if candidate.needs else named

    phrases = list(map(phrase, cause.candidates))
    if cause.restores:
        return f"keep {phrases[0]}, which this change removes"
    if not cause.tried:
        return f"perhaps {'; or '.join(phrases)}"
    verb = "add" if phrases[0] == spec(first) else "write"
    gone = "".join(f', and drop import "{path}"' for path in cause.dropped)
    others = f"; also near: {'; '.join(phrases[1:])}" if phrases[1:] else ""
    return f"{verb} {phrases[0]}{gone} (tried){others}"
