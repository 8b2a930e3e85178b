"""What a write introduces, in words for the model. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from relay.agents import text
from relay.base.model import Verdict

# Hosts cut a hook's words, or move them to a file, at about 10,000 characters.
_LONGEST_TEXT = 8000
# In place of the fix that names a param of `validate`, which a host's own tools do not have.
_FIX_ELSEWHERE = "change this too, or keep the old declaration"


@dataclass(frozen=True)
class Report:
    text: str
    breaks: bool = False  # it brings in an error or a finding, which --block refuses
    outage: bool = False  # the oracle gave no answer, which the user should hear too


def judged(verdict: Verdict) -> Report | None:
    """None for a write that was checked and adds no problem."""
    news = verdict.news()
    breaks, summary = news.outcome == "fail", text.summary(news)
    if not (summary or news.degraded):
        return None
    problems = [
        d if d.file == news.file or d.source == "discipline" else replace(d, fix=_FIX_ELSEWHERE)
        for d in news.problems
    ]
    details = text.details(replace(news, problems=problems, advice=news.advice if breaks else ()))
    first = f"this write introduces {summary}" if summary else "this write was not fully checked"
    return Report(text.plain("\n".join([first, *details])), breaks)


def unanswered(reason: str, *, outage: bool) -> Report:
    hint = "\n`relay doctor` checks the tools." if outage else ""
    return Report(f"this write goes ahead unchecked: {text.plain(reason)}{hint}", outage=outage)


def words(reports: Sequence[Report], *, refused: bool) -> str:
    body = "\n".join(f"relay: {report.text}".rstrip() for report in reports)
    if len(body) > _LONGEST_TEXT:
        body = body[:_LONGEST_TEXT] + "\n... (cut; `relay validate` shows all)"
    if refused:
        return (
            f"{body}\nNothing was written. Correct the edit, or order the steps so each compiles."
        )
    if any(report.breaks for report in reports):
        return f"{body}\nThe write was not stopped. Fix these unless your next edits already do."
    return body
