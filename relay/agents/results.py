"""Results as the protocol's JSON."""

from dataclasses import asdict

from relay.base.model import (
    Candidate,
    Completion,
    Diagnostic,
    Entry,
    Hover,
    Ready,
    Result,
    Scope,
    Skip,
    Verdict,
)
from relay.base.schema import Json
from relay.discipline.findings import finding_json


def to_json(result: Result) -> Json:
    match result:
        case Verdict():
            return shortened(_verdict(result), result.most) if result.most else _verdict(result)
        case Scope():
            return _scope(result) | _given(near=result.near)
        case Completion():
            entries = list(map(_entry, result.entries))
            return {"entries": entries, "omitted": result.omitted} | _given(near=result.near)
        case Hover():
            found = {"display": result.display, "documentation": result.documentation}
            return found | _given(file=result.file, line=result.line, others=list(result.others))
        case Ready():
            return asdict(result) | {"ready": True}
    return asdict(result) if result else {}


def shortened(result: Json, most: int) -> Json:
    """A `validate` result with its long lists cut; `cut` counts what each one lost."""
    long = {k: v for k, v in result.items() if isinstance(v, list) and len(v) > most}
    kept = {key: sorted(items, key=_is_minor)[:most] for key, items in long.items()}
    return result | kept | _given(cut={key: len(items) - most for key, items in long.items()})


def _verdict(verdict: Verdict) -> Json:
    problems, file = verdict.problems, verdict.file
    return {
        "verdict": verdict.outcome,
        "diagnostics": [_diagnostic(d) for d in problems if d.file == file],
        "elsewhere": [{"file": d.file} | _diagnostic(d) for d in problems if d.file != file],
        "skipped": list(map(_skip, verdict.skipped)),
        "facts": list(verdict.facts),
        "markers": list(verdict.markers),
        "conform_findings": [
            finding_json(f) | {"introduced": f.introduced} for f in verdict.findings
        ],
        "advice": list(verdict.advice),
        "degraded": verdict.degraded,
    } | ({"broken": list(verdict.broken)} if verdict.broken else {})


def _scope(scope: Scope) -> Json:
    return {
        "symbols": list(map(_entry, scope.entries)),
        "omitted": scope.omitted,
        "skipped": list(map(_skip, scope.skipped)),
        "cell": scope.cell,
        "seam_file": scope.seam_file,
        "branded": [{"name": n, "seam": file, "heuristic": True} for n, file in scope.branded],
        "imports": {"allowed": list(scope.allowed), "banned": list(scope.banned)},
    }


def _diagnostic(found: Diagnostic) -> Json:
    return {
        "code": found.code,
        "category": found.category,
        "message": found.message,
        "line": found.start.line,
        "character": found.start.character,
        "end_line": found.end.line,
        "end_character": found.end.character,
        "source": found.source,
        "introduced": found.introduced,
        "source_line": found.source_line,
        "related": [location._asdict() for location in found.related],
        "fix": found.fix,
    } | _given(
        within=found.within,
        build=found.build,
        candidates=list(map(_candidate, found.candidates)),
        tried=found.tried,
    )


def _candidate(found: Candidate) -> Json:
    return {"name": found.name, "type_text": found.type_text} | _given(**{"import": found.needs})


def _entry(entry: Entry) -> Json:
    return {
        "name": entry.name,
        "kind": entry.kind,
        "type_text": entry.type_text,
        "unsafe": bool(entry.banned),
    } | _given(reason=entry.banned, replaces=entry.replaces, unchecked=entry.unchecked)


def _skip(skip: Skip) -> Json:
    return {"check": skip.check, "reason": skip.reason}


def _given(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value}


def _is_minor(item: object) -> bool:
    return isinstance(item, dict) and (
        item.get("category", "error") != "error" or bool(item.get("baselined"))
    )
