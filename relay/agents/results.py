"""Results as the protocol's JSON."""

from dataclasses import asdict

from relay.base.model import Completion, Diagnostic, Entry, Ready, Result, Scope, Skip, Verdict
from relay.base.schema import Json
from relay.discipline.findings import finding_json


def to_json(result: Result) -> Json:
    match result:
        case Verdict():
            return _verdict(result)
        case Scope():
            return _scope(result)
        case Completion():
            return {"entries": list(map(_entry, result.entries)), "omitted": result.omitted}
        case Ready():
            return asdict(result) | {"ready": True}
    return asdict(result) if result else {}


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
    }


def _entry(entry: Entry) -> Json:
    notes = {"reason": entry.banned, "replaces": entry.replaces, "unchecked": entry.unchecked}
    return {
        "name": entry.name,
        "kind": entry.kind,
        "type_text": entry.type_text,
        "unsafe": bool(entry.banned),
    } | {key: note for key, note in notes.items() if note}


def _skip(skip: Skip) -> Json:
    return {"check": skip.check, "reason": skip.reason}
