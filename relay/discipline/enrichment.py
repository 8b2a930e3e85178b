"""The engine's part of each query. What cannot be checked is said in the answer, never raised."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from go_extract import ExtractorError
from relay.discipline import advice, completion, scope
from relay.discipline.baseline import Baseline
from relay.discipline.errors import ProjectError
from relay.discipline.project import Engine, Project
from relay.discipline.session import CONFIG_FILE, Json, Overlays, Review

_FAILURES = (ProjectError, ExtractorError)


class Enrichment:
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self._engine = Engine(root, env)

    def close(self) -> None:
        self._engine.close()

    def disk_changed(self, paths: Collection[str] | None) -> None:
        self._engine.disk.forget(paths)

    def review(self, file: str, overlays: Overlays) -> Review:
        try:
            return _review(self._engine.project(overlays), file)
        except _FAILURES as error:
            return Review(file, skipped=_skipped("conform", [str(error)]), degraded=True)

    def advise(
        self, review: Review, diagnostics: Sequence[Mapping[str, Any]], overlays: Overlays
    ) -> list[str]:
        if not review.facts or not (review.unbaselined or diagnostics):
            return []
        try:
            project = self._engine.project(overlays)
            hints = [
                *advice.for_diagnostics(project, review.file, diagnostics),
                *advice.for_findings(project, review.unbaselined),
            ]
        except _FAILURES:
            hints = [f"{finding.rule}: {finding.fix}" for finding in review.unbaselined]
        return list(dict.fromkeys(hints))

    def scope(self, file: str, overlays: Overlays) -> Json:
        result: Json = {}
        try:
            project = self._engine.project(overlays)
            result |= scope.place(project, file)
            result["branded"], partial = scope.branded(project, file)
            result["skipped"] = _skipped("branded", partial)
            result["imports"] = scope.imports(project, file)
        except _FAILURES as error:
            result["skipped"] = _skipped("conform", [str(error)])
        return result

    def rank(
        self, file: str, overlays: Overlays, line: int, character: int, entries: list[Json]
    ) -> list[Json]:
        try:
            return completion.rank(self._engine.project(overlays), file, line, character, entries)
        except _FAILURES as error:
            return [{**entry, "unchecked": str(error)} for entry in entries]


def _review(project: Project, file: str) -> Review:
    try:
        frozen, errors = project.read_baseline(), []
    except ProjectError as error:
        # With no baseline to tell old from new, a finding would be a guess.
        frozen, errors = Baseline(), [str(error)]
    judgement = project.judge([file], frozen)
    findings = [] if errors else judgement.findings
    records, notes = judgement.records, judgement.warnings
    if file.endswith(".go") and not project.config.scans(file):
        records = project.records([file])
        notes = [*notes, f"{file} is outside what {CONFIG_FILE} has the rules scan"]
    errors += judgement.errors
    return Review(
        file,
        facts=[fact for record in records for fact in record.facts],
        markers=[marker for record in records for marker in record.markers],
        findings=[finding.to_json() for finding in findings if finding.file == file],
        elsewhere=[finding.to_json() for finding in findings if finding.file != file],
        skipped=_skipped("conform", errors + notes),
        degraded=bool(errors),
        unbaselined=[finding for finding in findings if finding.status == "new"],
    )


def _skipped(check: str, reasons: Sequence[str]) -> list[dict[str, str]]:
    return [{"check": check, "reason": reason} for reason in reasons]
