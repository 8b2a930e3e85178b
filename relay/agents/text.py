"""Results as text, for a terminal and for a model, and the exit code that goes with them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from relay.agents.causes import grouped
from relay.base.model import Completion, Diagnostic, Entry, Hover, Result, Scope, Skip, Verdict
from relay.discipline.output import plain
from relay.go.paths import BUILD_FILES

LONGEST_CLEAN_TEXT = 240
_PROBLEMS_SHOWN = 10
_NAMES_SHOWN = 60
_PLACES_SHOWN = 100
_LONGEST_ENTRY = 300
_LONGEST_DOC = 4000
_RAISE_MAX = "; raise max to see them"
_LONGEST_MESSAGE = 1000
_EXIT_CODES = {"pass": 0, "fail": 1, "unknown": 2}


def exit_code(result: Result) -> int:
    return _EXIT_CODES[result.outcome] if isinstance(result, Verdict) else 0


def render(result: Result) -> str:
    match result:
        case Verdict():
            return plain(_validate(result))
        case Completion():
            return plain("\n".join(_lookup(result)))
        case Hover():
            return plain(_hover(result))
    return ""


def summary(verdict: Verdict) -> str:
    """How many errors, warnings and new findings there are; empty for none."""
    errors = sum(d.is_error for d in verdict.problems)
    findings = sum(not f.baselined for f in verdict.findings)
    return counted(error=errors, warning=len(verdict.problems) - errors, finding=findings)


def counted(**counts: int) -> str:
    return ", ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)


def details(verdict: Verdict, most: int = _PROBLEMS_SHOWN) -> list[str]:
    """`most` causes are given in full, and each further one in a line."""
    problems = sorted(verdict.problems, key=lambda d: (not d.is_error, not d.introduced))
    findings = [f for f in verdict.findings if not f.baselined]
    shown = problems[: verdict.most or _PLACES_SHOWN]
    finding = "{0.file}:{0.line}: {0.rule}: {0.message}".format
    return [
        *by_cause(shown, most),
        *left_out(len(problems) - len(shown), _RAISE_MAX),
        *listed(findings, finding, verdict.most or most, rest=_RAISE_MAX),
        *listed(
            verdict.advice, "advice: {}".format, verdict.most or _PROBLEMS_SHOWN, rest=_RAISE_MAX
        ),
        *not_checked(verdict.skipped),
    ]


def by_cause(problems: Sequence[Diagnostic], in_full: int) -> list[str]:
    return [_cause(group, in_full=n < in_full) for n, group in enumerate(grouped(problems))]


def _cause(group: Sequence[Diagnostic], *, in_full: bool) -> str:
    """The message at the first place, then each place's source line, then the fixes."""
    first = group[0]
    lines = [brief(first)]
    if first.source_line.strip():
        lines.append(f" {_quoted(first)}")
    lines += [
        f"  see {_place(*at[:3])}: {at.message.strip()}" for at in first.related[:3] if in_full
    ]
    places = {(d.file, d.start.line): f"  and {d.file}:{d.start.line}{_quoted(d)}" for d in group}
    lines += list(places.values())[1:]
    sure = {found.candidates for found in group if found.tried}
    fixes = dict.fromkeys(d.fix for d in group if d.fix and (d.tried or d.candidates not in sure))
    return "\n".join([*lines, *(f"  fix: {fix}" for fix in fixes)])


def _quoted(found: Diagnostic) -> str:
    """With these, an edit of the line needs no search."""
    within = f" in {found.within}" if found.within else ""
    if found.call:
        return f"{within} from line {found.call[0]} | {found.call[1].strip()}"
    return f"{within} | {found.source_line.strip()}"


def brief(found: Diagnostic) -> str:
    notes = [] if found.introduced else ["not from this change"]
    notes += [f"in the build for {found.build}"] if found.build else []
    old = f" ({', '.join(notes)})" if notes else ""
    message = _cut(found.message, _LONGEST_MESSAGE).replace("\n\t", "\n").replace("\n", "\n    ")
    return f"{_place(found.file, *found.start)}: {found.category}{old}: {message}"


def listed(
    items: Sequence[Any], show: Callable[[Any], str], most: int, rest: str = ""
) -> list[str]:
    """The first `most` items, then a count of the others, and how to get the `rest`."""
    return [*map(show, items[:most]), *left_out(len(items[most:]), rest)]


def left_out(count: int, rest: str) -> list[str]:
    return [f"... and {count} more{rest}"] if count else []


def _hover(found: Hover) -> str:
    others = ", ".join(found.others)
    if not found.display:
        return f"no such name; near: {others}" if others else "no such name"
    parts = [
        (f"{found.file}:{found.line}\n" if found.file else "")
        + _start_of(found.display, "`complete`"),
        _start_of(found.documentation, "the JSON result"),
        others and f"also: {others}",
    ]
    return "\n\n".join(filter(None, parts))


def _start_of(text: str, whole: str) -> str:
    kept = text[:_LONGEST_DOC].rpartition("\n" if "\n" in text[200:_LONGEST_DOC] else " ")[0]
    more = f"\n... and {len(text) - len(kept)} more characters, which {whole} has"
    return text if len(text) <= _LONGEST_DOC else kept + more


def _validate(verdict: Verdict) -> str:
    counts, outcome = summary(verdict), verdict.outcome
    first = f"{outcome}: {counts or ('no problems' if outcome == 'pass' else 'not fully checked')}"
    if outcome == "pass" and verdict.broken:
        files = _cut(" ".join(listed(verdict.broken, str, 2)), 100)
        first += f" here, but other code does not build: {files}"
    is_folder = not verdict.file.endswith(BUILD_FILES)
    if not verdict.is_of_change:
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
        return _cut(f"{item.name} {item.type_text}".strip(), _LONGEST_ENTRY) + banned

    is_scope = isinstance(result, Scope)
    in_full = result.entries[:_NAMES_SHOWN] if is_scope else result.entries
    names = list(map(entry, in_full))
    if further := result.entries[len(in_full) :]:
        names += [entry(item) for item in further if item.banned]
        names.append("also: " + " ".join(item.name for item in further if not item.banned))
    hint = "; give a prefix" if is_scope else "; give a prefix, or raise max"
    names += left_out(result.omitted, hint)
    names = (
        ["nothing fits; near:", *names] if result.near and names else names or ["no names there"]
    )
    if not isinstance(result, Scope):
        return names
    lines = [f"cell: {result.cell}; seams: {result.seam_file}"] if result.cell else []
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
