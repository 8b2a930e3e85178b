"""Results as text, for a terminal and for a model, and the exit code that goes with them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from relay.base.model import Completion, Diagnostic, Entry, Hover, Result, Scope, Skip, Verdict
from relay.go.paths import BUILD_FILES

LONGEST_CLEAN_TEXT = 240
_PROBLEMS_SHOWN = 10
_NAMES_SHOWN = 60
_LONGEST_MESSAGE = 1000
_EXIT_CODES = {"pass": 0, "fail": 1, "unknown": 2}
# Source text must not steer a terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def exit_code(result: Result) -> int:
    return _EXIT_CODES[result.outcome] if isinstance(result, Verdict) else 0


def render(result: Result) -> str:
    match result:
        case Verdict():
            return plain(_validate(result))
        case Completion():
            return plain("\n".join(_lookup(result)))
        case Hover():
            parts = (result.display or "no name at that place", result.documentation)
            return plain(_cut("\n\n".join(filter(None, parts)), 4 * _LONGEST_MESSAGE))
    return ""


def plain(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def summary(verdict: Verdict) -> str:
    """How many errors, warnings and new findings there are; empty for none."""
    errors = sum(d.is_error for d in verdict.problems)
    findings = sum(not f.baselined for f in verdict.findings)
    return counted(error=errors, warning=len(verdict.problems) - errors, finding=findings)


def counted(**counts: int) -> str:
    return ", ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)


def details(verdict: Verdict, most: int = _PROBLEMS_SHOWN) -> list[str]:
    problems = sorted(verdict.problems, key=lambda d: (not d.is_error, not d.introduced))
    findings = [f for f in verdict.findings if not f.baselined]
    return [
        *listed(problems, problem, most),
        *listed(findings, "{0.file}:{0.line}: {0.rule}: {0.message}".format, most),
        *listed(verdict.advice, "advice: {}".format, _PROBLEMS_SHOWN),
        *not_checked(verdict.skipped),
    ]


def problem(found: Diagnostic) -> str:
    """One diagnostic: its place, message, source line and fix."""
    lines = [brief(found)]
    if source := found.source_line.strip():
        lines.append(f"  | {source}")
    lines += [f"  see {_place(*other[:3])}: {other.message.strip()}" for other in found.related[:3]]
    return "\n".join([*lines, f"  fix: {found.fix}"])


def brief(found: Diagnostic) -> str:
    old = "" if found.introduced else " (there before)"
    message = _cut(found.message, _LONGEST_MESSAGE).replace("\n\t", "\n").replace("\n", "\n    ")
    return f"{_place(found.file, *found.start)}: {found.category}{old}: {message}"


def listed(items: Sequence[Any], show: Callable[[Any], str], most: int, more: int = 0) -> list[str]:
    """The first `most` items, then a count of the rest."""
    more += len(items[most:])
    return [*map(show, items[:most]), *([f"... and {more} more"] if more else [])]


def _validate(verdict: Verdict) -> str:
    counts, outcome = summary(verdict), verdict.outcome
    first = f"{outcome}: {counts or ('no problems' if outcome == 'pass' else 'not fully checked')}"
    if outcome == "pass" and verdict.broken:
        files = _cut(" ".join(listed(verdict.broken, str, 2)), 100)
        first += f" here, but other code does not build: {files}"
    is_folder = not verdict.file.endswith(BUILD_FILES)
    if is_folder:  # there is no change to tell old errors from
        verdict = replace(verdict, problems=[replace(d, introduced=True) for d in verdict.problems])
    text = "\n".join([first, *details(verdict, _NAMES_SHOWN if is_folder else _PROBLEMS_SHOWN)])
    if outcome == "pass" and not counts and len(text) > LONGEST_CLEAN_TEXT:
        checks = ", ".join(dict.fromkeys(skip.check for skip in verdict.skipped))
        reasons = "; ".join(skip.reason for skip in verdict.skipped)
        return _cut(f"{first}\nnot checked ({checks}): {reasons}", LONGEST_CLEAN_TEXT)
    return text


def _lookup(result: Completion) -> list[str]:
    def entry(item: Entry) -> str:
        banned = f"  BANNED: {item.banned}" if item.banned else ""
        return _cut(f"{item.name} {item.type_text}".strip(), 200) + banned

    names = listed(result.entries, entry, _NAMES_SHOWN, result.omitted)
    names = names or ["no names at that place"]
    if not isinstance(result, Scope):
        return names
    lines = [f"cell: {result.cell}; seams: {result.seam_file}"]
    for label, items in [
        ("branded types", [name for name, _ in result.branded]),
        ("may import", result.allowed),
        ("may not import", result.banned),
    ]:
        if items:
            lines.append(f"{label}: {', '.join(listed(items, str, _PROBLEMS_SHOWN))}")
    return lines + names + not_checked(result.skipped)


def not_checked(skipped: Sequence[Skip]) -> list[str]:
    return listed(skipped, "not checked ({0.check}): {0.reason}".format, _PROBLEMS_SHOWN)


def _place(file: str, line: int, character: int) -> str:
    """Columns count from 1 in text, as the compiler's and editors' do."""
    return f"{file}:{line}:{character + 1}"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
