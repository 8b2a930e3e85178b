"""Results as text, for a terminal and for a model, and the exit code that goes with them."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

LONGEST_CLEAN_TEXT = 240
_PROBLEMS_SHOWN = 10
_NAMES_SHOWN = 60
_LONGEST_MESSAGE = 1000
_EXIT_CODES = {"pass": 0, "fail": 1, "unknown": 2}
# Source text must not steer a terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Json = Mapping[str, Any]


def exit_code(result: Json) -> int:
    return _EXIT_CODES[result.get("verdict", "pass")]


def render(op: str, file: str, result: Json) -> str:
    if op == "validate":
        text = _validate(file, result)
    elif op == "type":
        parts = (result["display"] or "no name at that place", result["documentation"])
        text = _cut("\n\n".join(filter(None, parts)), 4 * _LONGEST_MESSAGE)
    else:
        text = "\n".join(_lookup(result))
    return plain(text)


def plain(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def problem(file: str, found: Json) -> str:
    """One diagnostic: its place, message, source line and fix."""
    old = "" if found["introduced"] else " (there before)"
    message = _cut(found["message"], _LONGEST_MESSAGE).replace("\n\t", "\n").replace("\n", "\n    ")
    lines = [f"{_place(found.get('file', file), found)}: {found['category']}{old}: {message}"]
    if source := found["source_line"].strip():
        lines.append(f"  | {source}")
    lines += [
        f"  see {_place(other['file'], other)}: {other['message'].strip()}"
        for other in found["related"][:3]
    ]
    return "\n".join([*lines, f"  fix: {found['fix']}"])


def finding(file: str, found: Json) -> str:
    return f"{file}:{found['line']}: {found['rule']}: {found['message']}"


def listed(items: Sequence[Any], show: Callable[[Any], str], most: int, more: int = 0) -> list[str]:
    """The first `most` items, then a count of the rest."""
    more += len(items[most:])
    return [*map(show, items[:most]), *([f"... and {more} more"] if more else [])]


def _validate(file: str, result: Json) -> str:
    problems = [*result["diagnostics"], *result["elsewhere"]]
    problems.sort(key=lambda d: (d["category"] != "error", not d["introduced"]))
    findings = [f for f in result["conform_findings"] if not f["baselined"]]
    errors = sum(d["category"] == "error" for d in problems)
    counts = {"error": errors, "warning": len(problems) - errors, "finding": len(findings)}
    summary = ", ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)
    calm = "no problems" if result["verdict"] == "pass" else "not fully checked"
    lines = [f"{result['verdict']}: {summary or calm}"]
    lines += listed(problems, lambda d: problem(file, d), _PROBLEMS_SHOWN)
    lines += listed(findings, lambda f: finding(file, f), _PROBLEMS_SHOWN)
    lines += listed(result["advice"], "advice: {}".format, _PROBLEMS_SHOWN)
    text = "\n".join(lines + _skipped(result))
    if result["verdict"] == "pass" and not summary and len(text) > LONGEST_CLEAN_TEXT:
        checks = ", ".join(dict.fromkeys(entry["check"] for entry in result["skipped"]))
        reasons = "; ".join(entry["reason"] for entry in result["skipped"])
        return _cut(f"{lines[0]}\nnot checked ({checks}): {reasons}", LONGEST_CLEAN_TEXT)
    return text


def _lookup(result: Json) -> list[str]:
    def entry(item: Json) -> str:
        banned = f"  BANNED: {item['reason']}" if item["unsafe"] else ""
        return _cut(f"{item['name']} {item['type_text']}".strip(), 200) + banned

    lines = []
    if "cell" in result:
        lines.append(f"cell: {result['cell']}; seams: {result['seam_file']}")
        imports = result.get("imports", {})
        for label, names in [
            ("branded types", [brand["name"] for brand in result["branded"]]),
            ("may import", imports.get("allowed")),
            ("may not import", imports.get("banned")),
        ]:
            if names:
                lines.append(f"{label}: {', '.join(listed(names, str, _PROBLEMS_SHOWN))}")
    names = result.get("symbols", result.get("entries"))
    lines += listed(names, entry, _NAMES_SHOWN, result["omitted"]) or ["no names at that place"]
    return lines + _skipped(result)


def _skipped(result: Json) -> list[str]:
    show = "not checked ({0[check]}): {0[reason]}".format
    return listed(result.get("skipped", ()), show, _PROBLEMS_SHOWN)


def _place(file: str, found: Json) -> str:
    """Columns count from 1 in text, as the compiler's and editors' do."""
    return f"{file}:{found['line']}:{found['character'] + 1}"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
