"""The rules: pure functions from facts to findings. A message never holds a line number."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from relay.base.model import Finding, Identity
from relay.base.schema import Json
from relay.discipline.cells import Cells
from relay.discipline.config import Config
from relay.discipline.facts import Record
from relay.go import paths

GUIDE = "discipline://go-ai-native-lang/guide"
_RUST = "discipline://rust-ai-native-lang"

SUMMARIES = (
    ("cell-name-is-computed", "A cell's type is named after its variant and its seam."),
    ("declared-test-matrices", "Test cases are declared in a table, not swept by loops."),
    ("file-length", "A file stays within max_file_lines."),
    ("go-cell-isolation", "A cell does not import another cell."),
    ("go-conformance-assertion", "A gated cell asserts its seam at compile time."),
    ("go-flag-sites", "Only the registry imports cells."),
    ("go-seam-error-cites-req", "An error type holds and cites the requirement that was broken."),
    ("go-unsafe-in-domain", "Code avoids ambient state and the other banned constructs."),
    ("invariant-comment-position", "An invariant is not buried in the middle of a long file."),
    ("lint-suppression-needs-reason", "A suppressed lint result has a justification."),
)


class _Ban(NamedTuple):
    where: str  # cells, tests or everywhere
    anchor: str
    problem: str
    fix: str


def _ban(kind: str, detail: str) -> _Ban | None:
    register = "wire it explicitly in the composition root"
    match kind:
        case "init_decl":
            return _Ban("cells", "cells", "an init function runs on import", register)
        case "blank_import":
            problem = f"the blank import of {detail} is there for its side effects"
            return _Ban("cells", "cells", problem, register)
        case "ambient_call":
            fix = "take it as a seam through the cell's New"
            return _Ban("cells", "cells", f"{detail} reaches ambient state", fix)
        case "naked_go":
            fix = "give it an owner that waits for it (errgroup or sync.WaitGroup) and a context"
            return _Ban("cells", "errors", "nothing waits for this goroutine", fix)
        case "error_string_match":
            fix = "match its type with errors.As and compare its Code"
            return _Ban("everywhere", "errors", "an error is matched by its text", fix)
        case "reasonless_suppression":
            fix = f"restructure the code, or write {_with_reason(detail)}"
            return _Ban("everywhere", "bans", f"{detail} gives no reason", fix)
        case "t_skip":
            fix = "let it run, and record it in discipline/registry/tests-baseline.json"
            return _Ban("tests", "replacement", "a test is skipped", fix)
    return None


def _with_reason(directive: str) -> str:
    forms = {
        "//lint:ignore": "`//lint:ignore <check> <reason>`",
        "//nolint": "`//nolint:<linter> // <reason>`",
    }
    return forms.get(directive, "`// reason: <text>` on the line above it")


def enabled(config: Config) -> dict[str, str]:
    """The rules that a configuration turns on, each with its summary."""
    off = set()
    if config.cells_dir is None:
        off |= {"go-cell-isolation", "go-conformance-assertion", "go-flag-sites"}
    if config.registry_pkg is None:
        off.add("go-flag-sites")
    return {rule: summary for rule, summary in SUMMARIES if rule not in off}


def is_cell_code(file: str, config: Config) -> bool:
    return paths.is_in(file, config.cells_dir) and not file.endswith("_test.go")


def of_file(record: Record, cells: Cells) -> list[Finding]:
    """The findings of every rule that needs one file only."""
    return [
        *_unsafe_in_domain(record, cells.config),
        *_seam_errors(record),
        *_cell_imports(record, cells),
        *_cell_names(record),
        *_file_length(record, cells.config),
        *_invariant_positions(record, cells.config),
        *_test_matrices(record),
    ]


def of_cell(cell: str, records: Sequence[Record]) -> list[Finding]:
    """The findings about a gated cell as a whole, given all of its files."""
    if not records or any(record.of("go_conformance") for record in records):
        return []
    rule = "go-conformance-assertion"
    finding = Finding(
        rule,
        min(record.file for record in records),
        1,
        f"cell {cell} does not assert the seam that it implements",
        f"{GUIDE}#conformance-is-made-loud",
        "add `var _ seams.Seam = (*Impl)(nil)` to one of its files",
        identity=Identity(rule, "", cell),
        fingerprint=f"{rule}|{cell}",
    )
    return [finding]


def _at(
    rule: str,
    record: Record,
    fact: Json,
    *,
    problem: str,
    why: str,
    fix: str,
    subject: str,
    fingerprint: str,
    reason: str = "",
) -> Finding:
    within = fact.get("within", "")
    return Finding(
        rule,
        record.file,
        fact["line"],
        problem + (f" (in {within})" if within else ""),
        why,
        fix,
        identity=Identity(rule, record.file, subject, within, fact.get("evidence", "")),
        fingerprint=fingerprint,
        reason=reason,
        status="acknowledged" if reason else "new",
    )


def _unsafe_in_domain(record: Record, config: Config) -> Iterator[Finding]:
    rule = "go-unsafe-in-domain"
    applies = {"cells": is_cell_code(record.file, config), "tests": record.in_test}
    for fact in record.of("go_unsafe"):
        kind, detail = fact["kind"], fact.get("detail", "")
        reason = "" if kind == "reasonless_suppression" else fact.get("reason", "")
        ban = _ban(kind, detail)
        if ban and (reason or applies.get(ban.where, True)):
            yield _at(
                rule,
                record,
                fact,
                problem=f"{kind}: {ban.problem}",
                why=f"{GUIDE}#{'bans' if reason else ban.anchor}",
                fix=ban.fix,
                subject=f"{kind}:{detail}" if detail else kind,
                fingerprint=f"{rule}|{record.file}|{kind}#{fact['line']}",
                reason=reason,
            )


def _seam_errors(record: Record) -> Iterator[Finding]:
    rule = "go-seam-error-cites-req"
    halves = {
        "seam_error_missing_req": (
            "structure",
            "{} has no Spec field to hold the requirement that was broken",
            "give it the fields Code, Spec and Err",
        ),
        "seam_error_message_no_req": (
            "message",
            "the message of {} cites no requirement",
            'have Error render "violates REQ " and the spec:// URI',
        ),
    }
    for fact in record.of("go_unsafe"):
        reason = fact.get("reason", "")
        if fact["kind"] in halves and (reason or not record.in_test):
            half, problem, fix = halves[fact["kind"]]
            yield _at(
                rule,
                record,
                {**fact, "within": ""},
                problem=problem.format(fact["detail"]),
                why=f"{GUIDE}#errors",
                fix=fix,
                subject=f"{half}:{fact['detail']}",
                fingerprint=f"{rule}-{half}|{record.file}|{fact['line']}",
                reason=reason,
            )


def _cell_imports(record: Record, cells: Cells) -> Iterator[Finding]:
    for fact in record.of("import"):
        path = fact.get("to_path", "")
        cell = cells.imported_cell(path)
        if cell is None or (rule := cells.rule_against(record.file, cell)) is None:
            continue
        if rule == "go-cell-isolation":
            problem = f"cell {cells.config.cell_of(record.file)} imports cell {cell} ({path})"
            anchor, fix = "cells", "depend on its seam, and let the registry pass the cell in"
        else:
            problem = f"cell {cell} ({path}) is imported outside the registry"
            anchor, fix = "registry", f"select the cell in {cells.config.registry_pkg}"
        yield _at(
            rule,
            record,
            fact,
            problem=problem,
            why=f"{GUIDE}#{anchor}",
            fix=fix,
            subject=path,
            fingerprint=f"{rule}|{record.file}|{path}#{fact['line']}",
        )


def _cell_names(record: Record) -> Iterator[Finding]:
    rule = "cell-name-is-computed"
    for item in record.of("item"):
        if "attrs" not in item:
            continue
        manifest = dict(re.findall(r'(\w+)="?([^\s"]+)', item["attrs"][0]))
        if not {"seam", "variant"} <= manifest.keys():
            continue
        words = re.split("[_-]", manifest["variant"])
        wanted = "".join(word[:1].upper() + word[1:] for word in words) + manifest["seam"]
        if item["symbol"] != wanted:
            yield _at(
                rule,
                record,
                item,
                problem=f"{item['symbol']} is not the name that its manifest computes, {wanted}",
                why=f"{_RUST}/cards/rule-closed-vocabulary-naming#ops",
                fix=f"rename it to {wanted}, or correct its //spec:cell line",
                subject=item["symbol"],
                fingerprint=f"{rule}|{record.file}|{item['symbol']}",
            )


def _file_length(record: Record, config: Config) -> Iterator[Finding]:
    if record.lines > config.max_file_lines:
        yield _at(
            "file-length",
            record,
            {"line": 1},
            problem=f"the file has {record.lines} lines, over the limit of {config.max_file_lines}",
            why=f"{_RUST}/guide#surface-form",
            fix="split it into files of the same package, one job each",
            subject="",
            fingerprint=f"file-length|{record.file}",
        )


def _invariant_positions(record: Record, config: Config) -> Iterator[Finding]:
    rule = "invariant-comment-position"
    if record.in_test or record.lines < config.invariant_min_lines:
        return
    for ordinal, fact in _numbered(record.of("invariant_comment"), "marker"):
        if record.lines // 3 < fact["line"] <= 2 * record.lines // 3:
            yield _at(
                rule,
                record,
                fact,
                problem=f"a comment marked {fact['marker']} lies in the middle third of the file",
                why=f"{_RUST}/guide#surface-form",
                fix="move it to the top or the end of the file, or split the file",
                subject=fact["marker"],
                fingerprint=f"{rule}|{record.file}|{fact['marker']}#{ordinal}",
            )


def _test_matrices(record: Record) -> Iterator[Finding]:
    rule = "declared-test-matrices"
    for ordinal, fact in _numbered(record.of("test_sweep"), "kind"):
        how = "a bitmask up to {}" if fact["kind"] == "bitmask" else "loops nested {} deep"
        yield _at(
            rule,
            record,
            fact,
            problem=f"test cases are swept by {how.format(fact['detail'])}",
            why=f"{_RUST}/cards/rule-declared-test-matrices#ops",
            fix="list the cases that matter in a table, each with a name",
            subject=fact["kind"],
            fingerprint=f"{rule}|{record.file}|{fact['kind']}#{ordinal}",
        )


def _numbered(facts: Sequence[Json], field: str) -> Iterator[tuple[int, Json]]:
    """Each fact with how many before it have the same value in `field`."""
    seen: Counter[str] = Counter()
    for fact in facts:
        yield seen[fact[field]], fact
        seen[fact[field]] += 1
