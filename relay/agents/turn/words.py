"""What to say in a turn, given what has been said. Pure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from relay.agents import text
from relay.agents.hook.report import LONGEST_TEXT, Report
from relay.agents.turn import triage
from relay.base.model import Diagnostic, Skip
from relay.oracle.fixes import fix_for

_IN_FULL, _IN_BRIEF = 10, 30


def news(
    memory: triage.Memory,
    standing: Mapping[triage.Key, Diagnostic],
    edited: Sequence[str],
    extra: Sequence[Diagnostic],
    skipped: Sequence[Skip],
) -> list[Report]:
    """After an edit. `standing` are all the turn's errors; `extra` is said, and not followed."""
    repaired = set()
    if not any(d.is_syntax for d in standing.values()):  # which hides others, and cures none
        repaired = memory.told - standing.keys()
        memory.told -= repaired
        memory.when = {key: memory.when[key] for key in standing}
    due = triage.due(memory, standing, edited)
    if memory.told:  # what did not fit in a list waits until that has been worked through
        due = [key for key in due if key not in memory.listed]

    def of(*whens: triage.When) -> list[Diagnostic]:
        return [standing[key] for key in due if memory.when[key] in whens]

    reports = [
        *errors("this change introduces {}", [*of("now"), *extra]),
        *_callers(of("caller")),
        *errors("earlier edits left {}", of("file", "package", "turn")),
    ]
    shown = [d for each in reports for d in each.problems]
    memory.told |= {key for key in due if standing[key] in shown}
    memory.listed = {*memory.listed, *due} - memory.told
    left = [d for key, d in standing.items() if key in memory.told or key in memory.listed]
    if repaired and any(d not in shown for d in left):
        reports.append(Report("progress", f"{count(left)} left to repair"))
    # A minor note only rides on other words.
    notes = [
        s for s in skipped if (s.vital or shown) and memory.is_first(s if s.vital else s.check)
    ]
    return [*reports, *(Report("note", line) for line in text.not_checked(notes))]


def count(problems: Sequence[Diagnostic]) -> str:
    findings = sum(d.source == "discipline" for d in problems)
    errors = sum(d.is_error for d in problems) - findings
    return text.counted(error=errors, warning=len(problems) - errors - findings, finding=findings)


def errors(headline: str, problems: Sequence[Diagnostic]) -> list[Report]:
    """`headline` has a place for their count."""

    def in_full(d: Diagnostic) -> str:
        is_rule = d.source == "discipline"
        return text.problem(
            replace(d, introduced=True, fix=d.fix if is_rule else fix_for(d, d.file))
        )

    return _paragraph("errors", headline.format(count(problems)), problems, in_full, _IN_FULL)


def _callers(problems: Sequence[Diagnostic]) -> list[Report]:
    def in_brief(d: Diagnostic) -> str:
        return text.brief(replace(d, introduced=True))

    headline = f"this change breaks code that uses it; {count(problems)} to work through"
    return _paragraph("callers", headline, problems, in_brief, _IN_BRIEF)


def _paragraph(
    kind: str,
    headline: str,
    problems: Sequence[Diagnostic],
    show: Callable[[Diagnostic], str],
    most: int,
) -> list[Report]:
    shown = list(problems[:most])
    while shown[1:] and sum(len(show(d)) for d in shown) > LONGEST_TEXT // 3:
        shown.pop()
    lines = [headline, *text.listed(problems, show, len(shown))]
    return [Report(kind, "\n".join(lines), shown)] if problems else []
