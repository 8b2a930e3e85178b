"""What to say in a turn, given what has been said. Pure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from relay.agents import text
from relay.agents.causes import grouped
from relay.agents.hook.report import LONGEST_TEXT, HookAnswer, Paragraph
from relay.agents.turn import triage
from relay.base.model import Diagnostic, Skip

_TESTS = "`relay test` runs those that reach your change, and shows the first failure at once"
_IN_FULL, _MOST_PLACES = 10, 60
# Gives errors their fixes, which takes time, so only those about to be said get one.
AddFixes = Callable[[Sequence[Diagnostic]], Sequence[Diagnostic]]


def introduction(sends_back: bool) -> HookAnswer:
    """So that the model can read the hook's silence."""
    line = (
        "each write to Go code is type-checked, and you are told what it breaks; a half-finished "
        "edit is not reported until you move on"
    )
    if sends_back:
        line += ". When you stop, go build and go vet confirm the turn, so you need not run them"
    return HookAnswer([Paragraph("introduction", f"{line}. It runs no tests: {_TESTS}.")])


def news(
    memory: triage.Memory,
    standing: Mapping[triage.Key, Diagnostic],
    edited: Sequence[str],
    extra: Sequence[Diagnostic],
    skipped: Sequence[Skip],
    add_fixes: AddFixes = list,
    *,
    by_go: Sequence[Diagnostic] = (),
    is_hidden: bool = False,
) -> tuple[triage.Memory, list[Paragraph]]:
    """After an edit. `standing` are all the turn's errors; `extra` is said, and not followed.

    So is `by_go`, which go has found in the background: any edit of the turn may be its cause.
    `is_hidden`: there is a syntax error, which hides other errors and cures none.
    """
    memory, extra = _unsaid(memory, extra)
    memory, by_go = _unsaid(memory, by_go)
    repaired: frozenset[triage.Key] = frozenset()
    if not is_hidden:
        repaired = memory.told.difference(standing)
        when = {key: memory.when[key] for key in standing}
        memory = replace(memory, when=when, told=memory.told - repaired)
    due = triage.due(memory, standing, edited)
    if memory.told:  # what did not fit in a list waits until that has been worked through
        due = [key for key in due if key not in memory.listed]

    def of(*whens: triage.When) -> list[Diagnostic]:
        return [standing[key] for key in due if memory.when[key] in whens]

    reports = [
        *errors("this change introduces {}", [*of("now"), *extra], add_fixes),
        *_callers(of("caller"), add_fixes),
        *errors("earlier edits left {}", of("file", "package", "turn"), add_fixes),
        *errors("go finds {} in this turn's edits", by_go, add_fixes),
    ]
    shown = {d.identity for each in reports for d in each.problems}
    told = memory.told.union(key for key in due if standing[key].identity in shown)
    memory = replace(memory, told=told, listed=memory.listed.union(due) - told)
    left = [d for key, d in standing.items() if key in memory.told or key in memory.listed]
    if repaired and any(d.identity not in shown for d in left):
        reports.append(Paragraph("progress", f"{count(left)} left to repair"))
    # A minor note only rides on other words.
    notes = {s if s.vital else s.check: s for s in reversed(skipped) if s.vital or shown}
    unsaid = [notes[key] for key in reversed(notes) if key not in memory.notes]
    reports += (Paragraph("note", line) for line in text.not_checked(unsaid))
    return memory.noting(notes), reports


def _unsaid(
    memory: triage.Memory, problems: Sequence[Diagnostic]
) -> tuple[triage.Memory, list[Diagnostic]]:
    """Those that have not been said, and the memory once they are."""
    new = {triage.gist(d): d for d in problems if triage.gist(d) not in memory.notes}
    return memory.noting(new), list(new.values())


def count(problems: Sequence[Diagnostic]) -> str:
    findings = sum(d.source == "discipline" for d in problems)
    errors = sum(d.is_error for d in problems) - findings
    return text.counted(error=errors, warning=len(problems) - errors - findings, finding=findings)


def errors(
    headline: str, problems: Sequence[Diagnostic], add_fixes: AddFixes = list
) -> list[Paragraph]:
    """`headline` has a place for their count."""
    return _paragraph("errors", headline.format(count(problems)), add_fixes(problems), _IN_FULL)


def _callers(problems: Sequence[Diagnostic], add_fixes: AddFixes) -> list[Paragraph]:
    """The agent knows what it has renamed, but not which types a grown interface leaves behind."""
    lacking = {
        d.identity: d for d in add_fixes([d for d in problems if "(missing method" in d.message])
    }
    problems = [lacking.get(d.identity, d) for d in problems]
    headline = f"this change breaks code that uses it; {count(problems)} to work through"
    return _paragraph("callers", headline, problems, 0)


def _paragraph(
    kind: str, headline: str, problems: Sequence[Diagnostic], full: int
) -> list[Paragraph]:
    def lines(shown: Sequence[Diagnostic]) -> list[str]:
        return text.by_cause([replace(d, introduced=True) for d in shown], full)

    shown = [d for group in grouped(problems) for d in group][:_MOST_PLACES]
    while shown[1:] and sum(map(len, lines(shown))) > LONGEST_TEXT * 2 // 3:
        shown.pop()
    rest = text.left_out(len(problems) - len(shown), "; `relay validate` lists all")
    return [Paragraph(kind, "\n".join([headline, *lines(shown), *rest]), shown)] if problems else []
