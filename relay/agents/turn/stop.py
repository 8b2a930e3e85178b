"""The end of a turn: what it leaves, and the one policy by which an agent is sent back for that."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from relay.agents.hook.report import Paragraph
from relay.agents.text import listed
from relay.agents.turn import messages, triage
from relay.agents.turn.blame import Work, said_once
from relay.agents.turn.questions import Confirmed, Floor, Violations
from relay.agents.turn.snapshot import is_input
from relay.base.errors import RelayError
from relay.base.model import Diagnostic
from relay.go.paths import folder_of

MOST_STOPS_REFUSED = 3
_MOST_VIOLATIONS_SHOWN = 10
_FAILS = "the floor fails on what this turn changed"
_WAIVES = "this turn changes or removes what was checked before"

# What was wrong at each stop that was refused.
Stops = Sequence[frozenset[Hashable]]


@dataclass(frozen=True)
class Leftovers:
    """In one checkout."""

    work: Work
    memory: triage.Memory
    errors: Mapping[triage.Key, Diagnostic] = field(default_factory=dict)
    # The new ones of vet that the model has not heard.
    warnings: Sequence[Diagnostic] = ()
    violations: Violations | None = None
    # Why something was not checked.
    unchecked: Sequence[str] = ()
    # Whether that is a syntax error that another has made.
    is_hidden: bool = False
    # Whether go found an error where gopls had none, or the other way round.
    is_overruled: bool = False

    @property
    def has_unheard_waivers(self) -> bool:
        return bool(self.violations and self.violations.waivers.keys() - self.memory.waivers)


def faults(left: Sequence[Leftovers]) -> frozenset[Hashable]:
    errors = ((each.work.root, key) for each in left for key in each.errors)
    floors = ((each.work.root, each.violations) for each in left)
    return frozenset([*errors, *((root, v) for root, f in floors if f for v in f.found)])


def is_refused(left: Sequence[Leftovers], stops: Stops) -> bool:
    """An agent is sent back while it makes headway, and only so often."""
    is_unheard = any(each.warnings or each.has_unheard_waivers for each in left)
    has_news = is_unheard or (faults(left) and faults(left) not in stops)
    return bool(has_news) and len(stops) < MOST_STOPS_REFUSED


def check(left: Sequence[Leftovers], stops: Stops, *, build: bool, floor: bool) -> list[Leftovers]:
    """gopls answers first, go has the last word, and the floor judges only code that builds."""
    if build:
        left = [_by_gopls(each) for each in left]
        by_gopls = [bool(each.errors) for each in left]
        # An agent that is sent back anyway waits only for the packages that gopls blames.
        left = _counting([_by_go(each, only_blamed=True) for each in left])
        if not is_refused(left, stops):
            left = _counting([_by_go(each, only_blamed=False) for each in left])
        left = [
            replace(each, is_overruled=had != bool(each.errors))
            for each, had in zip(left, by_gopls, strict=True)
        ]
    if floor and not any(each.errors or each.warnings for each in left):
        left = [_by_floor(each) for each in left]
    return list(left)


def _counting(left: Sequence[Leftovers]) -> list[Leftovers]:
    errors = said_once(
        {
            each.work.root: {k: d for k, d in each.errors.items() if k not in each.memory.excused}
            for each in left
        }
    )
    return [replace(each, errors=errors[each.work.root]) for each in left]


def _by_gopls(left: Leftovers) -> Leftovers:
    work = left.work
    try:
        errors, unchecked = work.errors, [s.reason for s in work.verdict.skipped if s.vital]
    except RelayError as error:
        return replace(left, unchecked=[error.detail])
    folders = {folder_of(file) for file, _ in work.undo if is_input(file)}
    hiding = {d.file for d in work.others_errors if d.is_syntax and folder_of(d.file) in folders}
    unchecked += (
        f"an earlier syntax error in {f} hides its package's errors" for f in sorted(hiding)
    )
    return replace(left, errors=errors, unchecked=unchecked, is_hidden=bool(hiding))


def _by_go(left: Leftovers, *, only_blamed: bool) -> Leftovers:
    work = left.work
    blamed = frozenset(folder_of(d.file) for d in left.errors.values() if d.source == "compiler")
    if only_blamed and not blamed:
        return left
    try:
        only = blamed if only_blamed else frozenset()
        word = work.facts.get(Confirmed(work.root, work.undo, waits=True, only=only))
    except RelayError as error:
        return replace(left, unchecked=[*left.unchecked, error.detail])
    errors = {
        key: d
        for key, d in left.errors.items()
        if not (d.source == "compiler" and folder_of(d.file) in word.accepted)
    }
    if only_blamed:
        return replace(left, errors=errors)
    found = triage.beyond(word.problems, [*errors.values(), *_others_errors(work)])
    found = [d for d in found if not work.is_on_others_line(d)]
    return replace(
        left,
        errors=errors | triage.keyed(d for d in found if d.is_error),
        warnings=[d for d in found if not d.is_error and triage.gist(d) not in left.memory.notes],
        unchecked=[*left.unchecked, *(skip.reason for skip in word.skipped)],
    )


def _others_errors(work: Work) -> Sequence[Diagnostic]:
    """go is shown the tree without the agent's changes, which may break what others wrote since."""
    try:
        return work.others_errors if work.has_company else ()
    except RelayError:
        return ()


def _by_floor(left: Leftovers) -> Leftovers:
    found = left.work.facts.get(Floor(left.work.root, left.work.undo))
    unchecked = [*left.unchecked, found.failure] if found.failure else left.unchecked
    return replace(left, violations=found, unchecked=unchecked)


def refusal(left: Leftovers) -> tuple[triage.Memory, list[Paragraph]]:
    errors, headline = list(left.errors.values()), "this turn leaves {} that it did not start with"
    reports = messages.errors(headline, errors, left.work.with_fixes)
    reports += messages.errors(headline, left.warnings)
    memory = left.memory.noting(map(triage.gist, [*errors, *left.warnings]))
    if floor := left.violations:
        reports += _listed("errors", _FAILS, floor.found, floor.revision)
        if left.has_unheard_waivers:
            headline = f"{_WAIVES}. Restore each check, unless the task asked for this"
            reports += _listed("errors", headline, floor.waivers, floor.revision)
        memory = replace(memory, waivers=memory.waivers.union(floor.waivers))
    shown = {d.identity for report in reports for d in report.problems}
    told = left.memory.told.union(key for key, d in left.errors.items() if d.identity in shown)
    return replace(memory, told=told), reports


def notices(left: Leftovers) -> list[Paragraph]:
    """For the user, of a turn that ends."""
    said = []
    if problems := [*left.errors.values(), *left.warnings]:
        said.append(f"this turn leaves {messages.count(problems)}; see `relay validate`")
    if left.unchecked:
        reasons = "; ".join(dict.fromkeys(left.unchecked))
        said.append(f"this turn ends not fully checked: {reasons}")
    reports = [Paragraph("notice", text) for text in said]
    if floor := left.violations:
        reports += _listed("notice", _FAILS, floor.found, floor.revision)
        # Each without its why and its fix.
        brief = {name: text.partition("; why: ")[0] for name, text in floor.waivers.items()}
        reports += _listed("notice", _WAIVES, brief, floor.revision)
    return reports


def _listed(
    kind: str, headline: str, violations: Mapping[str, str], revision: str
) -> list[Paragraph]:
    lines = list(dict.fromkeys(violations.values()))
    shown = listed(lines, str, _MOST_VIOLATIONS_SHOWN)
    text = "\n".join([f"{headline}; see `relay floor --since {revision}`", *shown])
    return [Paragraph(kind, text)] if lines else []
