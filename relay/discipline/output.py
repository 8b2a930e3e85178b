"""Findings as text, for `relay check` and the floor."""

import re
import textwrap
from collections import Counter

from relay.base.model import Finding
from relay.discipline.check import Report
from relay.discipline.findings import why

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def plain(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


def finding_text(finding: Finding) -> str:
    lines = [f"{finding.place}: {finding.rule}: {finding.problem}"]
    if finding.detail:
        lines.append(textwrap.indent(finding.detail.rstrip("\n"), "    | ", lambda _: True))
    return "\n".join([*lines, f"    why: {why(finding)}", f"    fix: {finding.fix}"])


def check_text(report: Report) -> str:
    lines = [finding_text(finding) for finding in report.new]
    lines += [
        f"{f.place}: acknowledged: {f.rule}: {f.problem}; reason: {f.reason}"
        for f in report.findings
        if f.status == "acknowledged"
    ]
    lines += [f"stale: {entry}; `relay freeze` drops it" for entry in report.stale]
    lines += [f"warning: {warning}" for warning in report.warnings]
    lines += [f"error: {error}" for error in report.errors]
    statuses = Counter(finding.status for finding in report.findings)
    lines.append(
        f"{report.verdict}: {count(statuses['new'], 'new finding')}, {statuses['frozen']} frozen, "
        f"{statuses['acknowledged']} acknowledged, in {count(report.files, 'file')}"
    )
    return plain("\n".join(lines))
