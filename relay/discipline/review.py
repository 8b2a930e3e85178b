"""What the rules say of a change: the findings after it, set against those before it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter

from go_extract import ExtractorError
from relay.base.errors import ProjectError
from relay.base.matching import unmatched
from relay.base.model import Change, Diagnostic, Finding, Overlays, Position, Skip, Verdict
from relay.discipline.baseline import Baseline
from relay.discipline.config import CONFIG_FILE
from relay.discipline.project import Project
from relay.oracle.diagnostics import error_at

FAILURES = (ProjectError, ExtractorError)

Projects = Callable[[Overlays], Project]


def review_file(projects: Projects, file: str, overlays: Overlays) -> Verdict:
    """A finding that the file bears on may stand in another: a cell's missing assertion is
    reported at its first file, whichever file lost it."""
    try:
        project = projects(overlays)
        return _judged(project, file) if project.active else Verdict(file)
    except FAILURES as error:
        return Verdict(file, skipped=[Skip("conform", str(error), vital=True)])


def review_change(projects: Projects, change: Change) -> Verdict:
    verdict, skipped = Verdict(change.file), list[Skip]()
    problems: list[Diagnostic] = []
    for file in (file for file in change.named if file.endswith(".go")):
        after = review_file(projects, file, change.after)
        skipped += after.skipped
        own = [f for f in after.findings if f.file == file and change.after[file] is not None]
        others = [f for f in after.findings if not f.baselined and f.file not in change.named]
        if change.edited and (others or not all(f.baselined for f in own)):
            before = review_file(projects, file, change.before).findings
            old = {finding.key[:4] for finding in before}
            problems += (_as_problem(f, "") for f in others if f.key[:4] not in old)
            existed = change.before[file] is not None
            own = _attributed(own, [f for f in before if f.file == file and existed])
        if file == change.file:
            verdict = replace(after, findings=own)
        else:
            problems += (_as_problem(f, change.after[file] or "") for f in own if f.introduced)
    problems, skipped = list(dict.fromkeys(problems)), list(dict.fromkeys(skipped))
    return replace(verdict, problems=problems, skipped=skipped)


def _judged(project: Project, file: str) -> Verdict:
    try:
        frozen, errors = project.read_baseline(), []
    except ProjectError as error:
        # With no baseline to tell old from new, a finding would be a guess.
        frozen, errors = Baseline(), [str(error)]
    ruling = project.judge([file], frozen)
    records, notes = ruling.records, ruling.warnings
    if file.endswith(".go") and not project.config.scans(file):
        records = project.records([file])
        notes = [*notes, f"{file} is outside what {CONFIG_FILE} has the rules scan"]
    skipped = [Skip("conform", error, vital=True) for error in errors + ruling.errors]
    return Verdict(
        file,
        findings=[] if errors else ruling.findings,
        skipped=skipped + [Skip("conform", note) for note in notes],
        facts=[fact for record in records for fact in record.facts],
        markers=[marker for record in records for marker in record.markers],
    )


def _as_problem(finding: Finding, text: str) -> Diagnostic:
    start = Position(finding.line, 0)
    found = error_at(finding.file, text, start, "discipline", finding.rule, finding.message)
    return replace(found, introduced=True, fix=finding.fix)


def _attributed(after: Sequence[Finding], before: Sequence[Finding]) -> list[Finding]:
    # Of two findings in the same words, the one on a line that was there before is the old one.
    likenesses = [attrgetter("status", "message", "key.code"), attrgetter("status", "message")]
    new = set(unmatched(after, before, likenesses))
    return [replace(f, introduced=i in new and not f.baselined) for i, f in enumerate(after)]
