"""The rule lint-suppression-needs-reason, which reads other tools' SARIF reports. No I/O."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from relay.base.errors import ProjectError
from relay.base.model import Finding, Identity
from relay.discipline import spelling
from relay.discipline.documents import parse_json
from relay.go import paths

RULE = "lint-suppression-needs-reason"
_WHY = "discipline://org.vibevm.ai-native/core-ai-native/mechanisms/ENGINE-CONFORM-v0.1#rules"


class Suppressed(NamedTuple):
    file: str
    line: int
    check: str  # tool:ruleId
    message: str
    justification: str


def parse(report: str, text: str, root: str) -> list[Suppressed]:
    """The suppressed results of one report. `root` turns absolute URIs into paths."""
    fix = "write it again with its tool"
    document = parse_json(report, text, fix)
    try:
        return [
            _suppressed(report, run["tool"]["driver"]["name"], result, root)
            for run in document["runs"]
            for result in run.get("results") or ()
            if result.get("suppressions")
        ]
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ProjectError(f"{report} is not a SARIF 2.1.0 report; {fix}") from None


def findings(results: Iterable[Suppressed]) -> Iterator[Finding]:
    ordinals: Counter[tuple[str, str]] = Counter()
    for file, line, check, message, justification in sorted(set(results)):
        yield Finding(
            RULE,
            file,
            line,
            f"{check} is suppressed{'' if justification else ' with no reason'}: {message}",
            _WHY,
            "fix what the tool reports, or justify the suppression",
            identity=Identity(RULE, file, check, code=message),
            fingerprint=f"{RULE}|{file}|{check}#{ordinals[file, check]}",
            reason=justification,
            status="acknowledged" if justification else "new",
        )
        ordinals[file, check] += 1


def _suppressed(report: str, tool: str, result: Any, root: str) -> Suppressed:
    place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
    uri = place.get("artifactLocation", {}).get("uri") or report
    path = spelling.clean(unquote(uri.removeprefix("file://")))
    reasons = [(entry.get("justification") or "").strip() for entry in result["suppressions"]]
    return Suppressed(
        paths.below(path.lstrip("/"), root.lstrip("/")) or path,
        max(int(place.get("region", {}).get("startLine", 1)), 1),
        f"{tool}:{result.get('ruleId') or result.get('rule', {}).get('id', '')}",
        str(result.get("message", {}).get("text", "")),
        next(filter(None, reasons), ""),
    )
