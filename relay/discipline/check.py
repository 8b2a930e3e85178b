"""`relay check` and `relay freeze`: the whole project, judged against its baseline."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from relay.base.errors import ProjectError
from relay.base.model import Finding
from relay.base.schema import Json
from relay.discipline import baseline, rules
from relay.discipline.config import CONFIG_FILE
from relay.discipline.documents import write_whole
from relay.discipline.findings import finding_json
from relay.discipline.project import Project, Ruling
from relay.discipline.spelling import did_you_mean
from relay.go import paths


@dataclass(frozen=True)
class Report:
    files: int = 0
    rules: dict[str, str] = field(default_factory=dict)  # those that were on, with summaries
    findings: list[Finding] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)  # baseline entries that match nothing
    errors: list[str] = field(default_factory=list)  # what could not be checked
    warnings: list[str] = field(default_factory=list)

    @property
    def new(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "new"]

    @property
    def verdict(self) -> str:
        return "fail" if self.new else "unknown" if self.errors else "pass"

    def to_json(self) -> Json:
        return {
            "verdict": self.verdict,
            "files": self.files,
            "rules": list(self.rules),
            "findings": list(map(finding_json, self.findings)),
            "stale": self.stale,
            "errors": self.errors,
            "warnings": self.warnings,
        }


def inactive(project: Project) -> str:
    """Why no rule is on. Raises `ProjectError` if a policy is there under a wrong name."""
    project.refuse_misnamed(CONFIG_FILE)
    return f"there is no {CONFIG_FILE}, so no rule is on; `relay init` proposes one"


def check(
    project: Project, baseline_file: str = baseline.DEFAULT_FILE, scopes: Sequence[str] = ()
) -> Report:
    """Judge the files below `scopes`, or all of them."""
    if not project.active:
        return Report(warnings=[inactive(project)])
    frozen = project.read_baseline(baseline_file)
    ruling, errors = _judge(project, frozen, scopes)
    partial = {record.file for record in ruling.records if record.problems}
    stale = []
    for entry in (Counter(frozen.entries) - ruling.used).elements():
        file, cell = baseline.place(entry)
        if file not in partial and _in_scope(file or project.cells.cell_folder(cell), scopes):
            stale.append(baseline.describe(entry))
    enabled = rules.enabled(project.config)
    files = len(ruling.records)
    return Report(files, enabled, ruling.findings, stale, errors, ruling.warnings)


def check_folders(project: Project, folders: Collection[str]) -> Report:
    """Judge the files directly in some folders, without a look at the rest."""
    files = [file for folder in folders for file in project.tree.files(folder)]
    ruling = project.judge(files, project.read_baseline())
    return Report(findings=ruling.findings, errors=ruling.errors, warnings=ruling.warnings)


def freeze(project: Project, baseline_file: str = baseline.DEFAULT_FILE) -> Report:
    """Replace the baseline with the live findings, unless some could have been missed."""
    ruling, errors = _judge(project, baseline.Baseline(), ())
    if errors:
        raise ProjectError("\n".join([*errors, f"{baseline_file} was left as it was"]))
    write_whole(project.tree.root / baseline_file, baseline.render(ruling.findings))
    return Report(findings=ruling.findings, warnings=ruling.warnings)


def _judge(
    project: Project, frozen: baseline.Baseline, scopes: Sequence[str]
) -> tuple[Ruling, list[str]]:
    sources = project.sources()
    if not sources:
        raise ProjectError(
            f"no Go file is left to check; look at go.roots and the exclusions in {CONFIG_FILE}"
        )
    folders = {paths.folder_of(file) for file in sources}
    for scope in scopes:
        if not any(paths.is_in(file, scope) for file in sources):
            raise ProjectError(
                f"no checked file is in {scope}{did_you_mean(scope, folders)}; "
                "name a folder or a Go file, from the project's root"
            )
    files = sorted(file for file in {*sources, *project.suppressed[0]} if _in_scope(file, scopes))
    ruling = project.judge(files, frozen)
    units = {name for folder in folders for name in project.config.unit_names(folder)}
    phantoms = [
        f"{CONFIG_FILE}: go.{key} names {unit}, which has no Go file to check"
        f"{did_you_mean(unit, units - listed)}; correct it or remove it"
        for key, listed in (("gated", project.config.gated), ("exempt", project.config.exempt))
        for unit in sorted(listed - units)
    ]
    return ruling, phantoms + ruling.errors


def _in_scope(path: str, scopes: Sequence[str]) -> bool:
    return not scopes or any(paths.is_in(path, scope) for scope in scopes)
