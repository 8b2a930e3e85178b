"""Findings as text and as SARIF 2.1.0, for `relay check` and the floor."""

import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from urllib.parse import quote

from relay.base.model import Finding, Identity
from relay.base.schema import Json
from relay.discipline.check import Report

_SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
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
    return "\n".join([*lines, f"    why: {finding.why}", f"    fix: {finding.fix}"])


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


def sarif(
    findings: Sequence[Finding],
    rules: Mapping[str, str],
    errors: Sequence[str],
    warnings: Sequence[str],
) -> Json:
    """One run. What could not be checked makes its invocation unsuccessful."""
    described = {finding.rule: finding.why for finding in findings} | dict(rules)
    notifications = [
        {"level": level, "message": {"text": text}}
        for level, texts in (("error", errors), ("warning", warnings))
        for text in texts
    ]
    seen: Counter[Identity] = Counter()
    results = []
    for finding in findings:
        results.append(_result(finding, seen[finding.key]))
        seen[finding.key] += 1
    driver = {
        "name": "relay",
        "version": version("gopls-relay"),
        "rules": [{"id": r, "shortDescription": {"text": t}} for r, t in sorted(described.items())],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": not errors, "toolExecutionNotifications": notifications}
        ],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, ordinal: int) -> Json:
    region = {"startLine": finding.line} | (
        {"startColumn": finding.column} if finding.column else {}
    )
    location = {
        "artifactLocation": {"uri": quote(finding.file, errors="replace")},
        "region": region,
    }
    digest = hashlib.sha256(ascii((*finding.key, ordinal)).encode()).hexdigest()[:32]
    acknowledged = finding.status == "acknowledged"
    text = "\n".join(filter(None, [finding.message, finding.detail]))
    # In a SARIF message, [text](target) is a link unless its brackets are escaped.
    text = re.sub(r"\[([^\[\]]*)\]\(", r"\\[\1\\](", text)
    result: Json = {
        "ruleId": finding.rule,
        "level": "error",
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"relay/v2": digest},
        "baselineState": "new" if finding.status == "new" else "unchanged",
        "suppressions": [],
    }
    if finding.fingerprint:
        result["partialFingerprints"]["vibevmConform/v1"] = finding.fingerprint
        result["properties"] = {
            "vibevmConform/evidence": finding.key.code or finding.key.subject or finding.problem,
            "vibevmConform/status": "deviation-acknowledged" if acknowledged else "live",
        }
    if acknowledged:
        result["suppressions"] = [{"kind": "inSource", "justification": finding.reason}]
    return result
