"""Whether one answer of the relay agrees with the toolchain: verdict, file, line and class."""

import functools
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from relay.base.errors import RelayError
from relay.base.model import Diagnostic, Skip, Verdict
from relay.base.query import Query
from relay.bench.truth import Complaint, Truth
from relay.oracle.core import Core

VERDICTS = ("error", "warning", "clean")
OUTCOMES = (
    "agree",
    "false_clean",
    "false_alarm",
    "wrong_place",
    "wrong_class",
    "missed_warning",
    "extra_warning",
    "unknown",
)


@dataclass(frozen=True)
class Agreement:
    toolchain: str  # one of VERDICTS
    relay: str  # one of VERDICTS, or unknown
    outcome: str  # one of OUTCOMES
    detail: str = ""


@functools.cache
def classes() -> Mapping[str, re.Pattern[str]]:
    """For each code of gopls, and for `placeless`, the toolchain's words for such an error."""
    table = tomllib.loads(Path(__file__).with_name("classes.toml").read_text("utf-8"))
    rows = table["codes"] | {"placeless": table["placeless"]}
    return {code: re.compile(words, re.DOTALL) for code, words in rows.items()}


def verdict_of(core: Core, query: Query) -> Verdict:
    """The relay's verdict, which is `unknown` where it gave none."""
    try:
        return cast(Verdict, core.call(query))
    except RelayError as error:
        if error.kind == "gopls-missing":
            raise
        return Verdict(query.writes[0].file, skipped=[Skip("types", str(error), vital=True)])


def compare(truth: Truth, verdict: Verdict) -> Agreement:
    """`truth` has only the findings that are new."""
    found = [d for d in verdict.problems if d.source != "discipline"]
    errors = [d for d in found if d.is_error]
    warnings = [d for d in found if not d.is_error]
    toolchain = "error" if truth.refused_by else "warning" if truth.findings else "clean"
    new = any(d.introduced for d in warnings)
    relay = "error" if errors else "unknown" if verdict.degraded else VERDICTS[1 if new else 2]

    if relay == "unknown":
        outcome, detail = "unknown", "; ".join(skip.reason for skip in verdict.skipped)
    elif toolchain == relay == "error":
        outcome, detail = _errors(truth.errors, errors)
    elif toolchain == "error":
        outcome, detail = "false_clean", f"{truth.refused_by}: {_said(truth.errors[0])}"
    elif relay == "error":
        outcome, detail = "false_alarm", f"relay: {_answered(errors[0])}"
    else:
        outcome, detail = _warnings(truth.findings, warnings)
    return Agreement(toolchain, relay, outcome, detail)


def _errors(said: Sequence[Complaint], errors: Sequence[Diagnostic]) -> tuple[str, str]:
    """Each of the toolchain's errors needs a counterpart. The relay may have more, since go stops
    at the first package that fails."""
    syntax = [problem for problem in said if classes()["syntax"].search(problem.message)]
    # After a syntax error each parser guesses in its own way, so only the first one counts.
    for problem in syntax[:1] or said:
        anywhere = not problem.file or classes()["placeless"].search(problem.message)
        there = [d for d in errors if anywhere or problem[:2] in _places(d)]
        if not any(_same_class(d, problem) for d in there):
            near = there or [d for d in errors if d.file == problem.file] or errors
            outcome = "wrong_class" if there else "wrong_place"
            return outcome, f"go: {_said(problem)}; relay: {_answered(near[0])}"
    return "agree", ""


def _warnings(said: Sequence[Complaint], warnings: Sequence[Diagnostic]) -> tuple[str, str]:
    given = Counter((d.file, d.start.line, d.source) for d in warnings)
    for finding in said:
        if (finding.file, finding.line, finding.code) not in given:
            return "missed_warning", f"go vet: {_said(finding)}"
    # Which of two like findings is the new one is a matter of taste, so lines are not compared.
    new = {(finding.file, finding.code) for finding in said}
    for d in warnings:
        if d.introduced and (d.file, d.source) not in new:
            return "extra_warning", f"relay: {_answered(d)}"
    return "agree", ""


def _places(error: Diagnostic) -> set[tuple[str, int]]:
    """The lines that an error points at. The compiler names an expression by its operator or its
    last bracket, and gopls by its whole range."""
    # The end of a file is after its last line to gopls, and on that line to vet.
    first = error.start.line - ("EOF" in error.message and not error.source_line)
    own = {(error.file, line) for line in range(first, error.end.line + 1)}
    return own | {(place.file, place.line) for place in error.related}


def _same_class(error: Diagnostic, problem: Complaint) -> bool:
    words = classes().get(error.code)
    if words and words.search(problem.message):
        return True
    return bool(error.message.partition("\n")[0] == problem.message.partition("\n")[0])


def _said(problem: Complaint) -> str:
    place = f"{problem.file}:{problem.line}: " if problem.file else ""
    return place + " ".join(problem.message.split())[:240]


def _answered(d: Diagnostic) -> str:
    return f"{_said(Complaint(d.file, d.start.line, d.message))} [{d.code}]"
