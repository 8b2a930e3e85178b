"""What the hook has to say, and its words for the model. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from relay.agents import text
from relay.base.model import Diagnostic, Verdict
from relay.discipline.output import plain

# Hosts cut a hook's words, or move them to a file, at about 10,000 characters.
LONGEST_TEXT = 8000


@dataclass(frozen=True)
class Paragraph:
    """One paragraph. The user hears an `outage` too, and a `notice` alone."""

    kind: str  # introduction, errors, callers, progress, note, outage or notice
    text: str
    problems: Sequence[Diagnostic] = ()  # those that the text shows


@dataclass(frozen=True)
class HookAnswer:
    reports: Sequence[Paragraph] = ()
    closing: str = ""
    refuses: bool = False  # the write, or the stop

    @property
    def for_model(self) -> str:
        body = _joined([each for each in self.reports if each.kind != "notice"])
        return f"{body}\n{self.closing}" if self.closing else body

    @property
    def for_user(self) -> str:
        return _joined([each for each in self.reports if each.kind in ("outage", "notice")])


def judged(verdict: Verdict) -> list[Paragraph]:
    """Nothing for a write that was checked and adds no problem."""
    news = verdict.news()
    breaks, summary = news.outcome == "fail", text.summary(news)
    if not (summary or news.degraded):
        return []
    details = text.details(replace(news, advice=news.advice if breaks else ()))
    first = f"this write introduces {summary}" if summary else "this write was not fully checked"
    return [Paragraph("errors" if breaks else "note", "\n".join([first, *details]))]


def unanswered(what: str, reason: str, *, outage: bool) -> Paragraph:
    hint = "\n`relay doctor` checks the tools." if outage else ""
    return Paragraph("outage" if outage else "note", f"{what} unchecked: {reason}{hint}")


def _joined(reports: Sequence[Paragraph]) -> str:
    body = plain("\n".join(f"relay: {report.text}".rstrip() for report in reports))
    if len(body) > LONGEST_TEXT:
        return body[:LONGEST_TEXT] + "\n... (cut; `relay validate` shows all)"
    return body
