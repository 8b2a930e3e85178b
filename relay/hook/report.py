"""What a write introduces, in words for the model. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relay.doors import text

# Hosts cut a hook's words, or move them to a file, at about 10,000 characters.
_LONGEST_TEXT = 8000
# In place of the fix that names a param of `validate`, which a host's own tools do not have.
_FIX_ELSEWHERE = "change this too, or keep the old declaration"


@dataclass(frozen=True)
class Report:
    text: str
    breaks: bool = False  # it brings in an error or a finding, which --block refuses
    outage: bool = False  # the oracle gave no answer, which the user should hear too


def judged(file: str, result: Mapping[str, Any]) -> Report | None:
    """None for a write that was checked and adds no problem."""
    here = [d for d in result["diagnostics"] if d["introduced"]]
    findings = [f for f in result["conform_findings"] if f["introduced"] and not f["baselined"]]
    problems = [*here, *result["elsewhere"]]
    breaks = bool(findings) or any(d["category"] == "error" for d in problems)
    # An old syntax error fails the file by itself, but also hides whatever the write adds.
    blind = result["degraded"] or any(entry["check"] == "types" for entry in result["skipped"])
    if not (problems or findings or blind):
        return None
    new = {
        **result,
        "verdict": "fail" if breaks else "unknown" if blind else "pass",
        "diagnostics": here,
        "elsewhere": [
            d | {"fix": _FIX_ELSEWHERE} if "`with`" in d["fix"] else d for d in result["elsewhere"]
        ],
        "conform_findings": findings,
        "advice": result["advice"] if breaks else [],
    }
    summary, _, details = text.render("validate", file, new).partition("\n")
    if problems or findings:
        return Report(f"this write introduces {summary.partition(': ')[2]}\n{details}", breaks)
    return Report(f"this write was not fully checked\n{details}")


def unanswered(reason: str, *, outage: bool) -> Report:
    hint = "\n`relay doctor` checks the tools." if outage and "relay doctor" not in reason else ""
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
