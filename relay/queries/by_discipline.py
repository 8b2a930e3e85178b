"""The discipline's judgement of a change."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from relay.queries.change import Change
from relay.queries.diagnostics import Diagnostic
from relay.source.text import Position

if TYPE_CHECKING:
    from relay.discipline import Discipline, Review


@dataclass
class Enrichment:
    review: "Review | None" = None
    findings: list[dict[str, Any]] = field(default_factory=list)
    # New findings in the change's other files.
    elsewhere: list[Diagnostic] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    degraded: bool = False


def judge_by_discipline(change: Change, discipline: "Discipline") -> Enrichment:
    result = Enrichment()
    for file in change.named:
        text = change.after[file]
        if not file.endswith(".go"):
            continue
        review = discipline.review(file, change.after)
        result.skipped += (dict(entry) for entry in review.skipped if entry not in result.skipped)
        result.degraded |= review.degraded
        result.elsewhere += (
            found
            for found in _caused_elsewhere(file, review, change, discipline)
            if found not in result.elsewhere
        )
        if text is None:
            continue
        findings = _attributed(file, review, change, discipline)
        if file == change.file:
            result.review, result.findings = review, findings
            continue
        for finding in findings:
            if finding["introduced"] and not finding["baselined"]:
                start = Position(finding["line"], 0)
                found = Diagnostic.at(
                    file, text, start, "discipline", finding["rule"], finding["message"]
                )
                result.elsewhere.append(replace(found, introduced=True))
    return result


def _caused_elsewhere(
    file: str, review: "Review", change: Change, discipline: "Discipline"
) -> list[Diagnostic]:
    """A cell's lost assertion is reported at its first file, which the change may not name."""
    live = [f for f in review.elsewhere if not f["baselined"] and f["file"] not in change.named]
    if not live:
        return []
    earlier = discipline.review(file, change.before)
    old = {finding["id"] for finding in earlier.findings + earlier.elsewhere}
    return [
        replace(
            Diagnostic.at(
                f["file"], "", Position(f["line"], 0), "discipline", f["rule"], f["message"]
            ),
            introduced=True,
        )
        for f in live
        if f["id"] not in old
    ]


def _attributed(
    file: str, review: "Review", change: Change, discipline: "Discipline"
) -> list[dict[str, Any]]:
    if not change.edited or all(finding["baselined"] for finding in review.findings):
        return [{**finding, "introduced": False} for finding in review.findings]
    earlier = [] if change.before[file] is None else discipline.review(file, change.before).findings
    old = Counter((f["rule"], f["message"]) for f in earlier if not f["baselined"])
    old_lines = set((change.before[file] or "").split("\n"))
    lines = (change.after[file] or "").split("\n")
    marked = [{**finding, "introduced": False} for finding in review.findings]
    # Of two findings in the same words, the one on a line that was there before is the old one.
    for finding in sorted(
        marked, key=lambda f: not old_lines.issuperset(lines[f["line"] - 1 : f["line"]])
    ):
        if not finding["baselined"]:
            old[finding["rule"], finding["message"]] -= 1
            finding["introduced"] = old[finding["rule"], finding["message"]] < 0
    return marked
