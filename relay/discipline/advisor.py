"""The discipline's part of each query. With no conform.toml it has none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from relay.base.model import Change, Entry, Overlays, Position, Scope, Skip, Verdict
from relay.discipline import advice, completion, scope
from relay.discipline.check import check
from relay.discipline.config import CONFIG_FILE
from relay.discipline.project import Engine
from relay.discipline.review import FAILURES, review_change, review_file
from relay.go.paths import is_in
from relay.go.tree import Tree
from relay.names.guide import Guide
from relay.oracle.advisor import Advisor


class Discipline(Advisor):
    def __init__(self, tree: Tree, env: Mapping[str, str]) -> None:
        super().__init__(tree, env)
        self.names = self._guide = Guide(tree, lambda change: self.scope(change).banned)
        self._engine = Engine(tree.paths.root, env, tree)

    def review(self, change: Change) -> Verdict:
        if not self._applies(change.after):
            return super().review(change)
        return review_change(self._engine.project, change)

    def inspect(self, folder: str, overlays: Overlays) -> Verdict:
        if not self._applies(overlays):
            return super().inspect(folder, overlays)
        try:
            report = check(self._engine.project(overlays))
        except FAILURES as error:
            return Verdict(folder, skipped=[Skip("conform", str(error), vital=True)])
        skipped = [Skip("conform", error, vital=True) for error in report.errors]
        skipped += [Skip("conform", warning) for warning in report.warnings]
        found = [finding for finding in report.findings if is_in(finding.file, folder)]
        return Verdict(folder, skipped=skipped, findings=found)

    def advise(self, change: Change, verdict: Verdict) -> Sequence[str]:
        """How to fix the file's unbaselined findings, and its type errors at a seam."""
        own = [found for found in verdict.problems if found.file == change.file]
        findings = [finding for finding in verdict.findings if not finding.baselined]
        if not verdict.facts:
            return ()
        if any(found.source == "discipline" for found in verdict.problems):
            caused = review_file(self._engine.project, change.file, change.after).findings
            findings += (f for f in caused if f.file != change.file and not f.baselined)
        if not (own or findings):
            return ()
        try:
            project = self._engine.project(change.after)
            hints = [
                *advice.for_diagnostics(project, change.file, own),
                *advice.for_findings(project, findings),
            ]
        except FAILURES:
            hints = [f"{finding.rule}: {finding.fix}" for finding in findings]
        return list(dict.fromkeys(hints))

    def rank(self, change: Change, position: Position, entries: Sequence[Entry]) -> Sequence[Entry]:
        if not self._applies(change.after):
            return entries
        try:
            project = self._engine.project(change.after)
            return completion.rank(project, change.file, position, entries)
        except FAILURES as error:
            return [replace(entry, unchecked=str(error)) for entry in entries]

    def scope(self, change: Change) -> Scope:
        found, file = super().scope(change), change.file
        if not self._applies(change.after):
            return found
        try:
            project = self._engine.project(change.after)
            cell, seams = project.config.cell_of(file), project.config.seams_pkg
            found = replace(found, cell=cell or found.cell, seam_file=seams or found.seam_file)
            brands, partial = scope.branded(project, file)
            found = replace(found, branded=brands, skipped=[Skip("branded", p) for p in partial])
            allowed, banned = scope.imports(project, file)
            refused = self._guide.refused(change, allowed)
            allowed = [path for path in allowed if path not in refused]
            return replace(found, allowed=allowed, banned=banned + refused)
        except FAILURES as error:
            return replace(found, skipped=[Skip("conform", str(error))])

    def _applies(self, overlays: Overlays) -> bool:
        if CONFIG_FILE in overlays:
            return overlays[CONFIG_FILE] is not None
        return self.tree.paths.absolute(CONFIG_FILE).exists()
