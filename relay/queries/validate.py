"""`validate`: choose the checks that a change needs, run them, and give one verdict."""

import functools
from collections.abc import Mapping
from typing import Any

from relay import gotool
from relay.budget import Cancel
from relay.gopls.connection import RefusedError
from relay.queries import gaps
from relay.queries.attribution import attribute
from relay.queries.by_compiler import judge_by_compiler, plan
from relay.queries.by_discipline import Enrichment, judge_by_discipline
from relay.queries.by_gopls import judge_by_gopls
from relay.queries.change import Change, read_change
from relay.queries.compiler import Compiler
from relay.queries.diagnostics import Diagnostic
from relay.queries.fixes import fix_for
from relay.queries.judgement import Judgement, some
from relay.queries.project import Project
from relay.source.constraints import is_ignored_name
from relay.source.outline import same_outside_bodies
from relay.workspace.tree import is_module_file
from relay.workspace.watcher import BUILD_FILES


class _OwnChecks:
    """The checks that need no gopls. Each runs once, if possible while gopls is working."""

    def __init__(self, project: Project, change: Change) -> None:
        self._project = project
        self._change = change

    def run(self) -> object:
        # The first review may have to build the extractor, which is not to come out of a budget.
        return self.silent_errors, self.doubt, self._project.reviewed and self.enrichment

    @functools.cached_property
    def silent_errors(self) -> list[Diagnostic]:
        change, tree, home = self._change, self._project.tree, self._project.home
        files = [f for f in change.named if f.endswith(".go") and not is_ignored_name(f)]
        found = gaps.silent_errors(files, change.after, tree, home)
        earlier = gaps.silent_errors(files, change.before, tree, home) if found else []
        return attribute(found, earlier, change)

    @functools.cached_property
    def doubt(self) -> str:
        return gaps.doubt(self._change, self._project.tree)

    @functools.cached_property
    def enrichment(self) -> Enrichment:
        if not self._project.discipline.active:
            return Enrichment()
        self._project.reviewed = True
        return judge_by_discipline(self._change, self._project.discipline)


def validate(project: Project, params: Mapping[str, Any], cancel: Cancel) -> dict[str, Any]:
    change = read_change(params, project.tree, project.pins)
    own = _OwnChecks(project, change)
    impact, confirm = params.get("impact", True), params.get("confirm", False)
    judgement = _judge(project, change, own, cancel, impact=impact, confirm=confirm)
    return _result(project, change, judgement, own.enrichment)


def _judge(
    project: Project,
    change: Change,
    own: _OwnChecks,
    cancel: Cancel,
    *,
    impact: bool,
    confirm: bool,
) -> Judgement:
    judgement = Judgement()
    if not any(file.endswith(BUILD_FILES) for file in change.named):
        judgement.skip("types", f"{change.file} is not Go source, go.mod or go.work", vital=True)
        return judgement

    # file -> why gopls's word is not enough for it
    doubted = _beyond_gopls(project, change)
    if not doubted:
        work = functools.partial(judge_by_gopls, change, impact=impact)
        try:
            judgement, unchecked = project.ask_gopls(work, cancel, own.run)
        except RefusedError as error:
            judgement.skip("types", f"gopls gave no diagnostics ({error}); ask again", vital=True)
            return judgement
        doubted = dict.fromkeys(change.named if own.doubt else (), own.doubt)
        doubted |= {file: f"gopls finds {file} in no package of this build" for file in unchecked}
    if not any(d.is_syntax and d.file in change.named for d in judgement.diagnostics):
        judgement.add(own.silent_errors)

    wide = impact and not all(
        file.endswith(".go") and same_outside_bodies(change.before[file], change.after[file])
        for file in change.edited
    )
    if confirm:
        doubted = dict.fromkeys(change.named, "confirm was asked for") | doubted
    if doubted:
        _ask_compiler(judgement, project, change, doubted, cancel, wide=wide)

    if not impact:
        judgement.skip("impact", "it was turned off, so only the named files were judged")
    elif wide and (others := gaps.left_out(change, project.tree, project.home)):
        judgement.skip("other builds", f"build constraints leave out {some(others)}; see --tags")
    return judgement


def _beyond_gopls(project: Project, change: Change) -> dict[str, str]:
    """Every file of the change with a reason, where gopls's answer about it would mislead."""
    tree = project.tree
    reasons = [
        f"gopls does not follow an unwritten {file}"
        for file, text in change.after.items()
        if is_module_file(file) and (file in change.named or text != tree.text(file))
    ]
    for file in change.named:
        if gaps.uses_cgo(change.after[file]) or gaps.uses_cgo(change.before[file]):
            reasons.append(f"gopls does not run cgo on the new text of {file}")
        elif file.endswith(".go") and tree.layout.builds and not tree.is_built(file):
            reasons.append(f"{file} is outside what gopls checks")
    return dict.fromkeys(change.named, reasons[0]) if reasons else {}


def _ask_compiler(
    judgement: Judgement,
    project: Project,
    change: Change,
    doubted: Mapping[str, str],
    cancel: Cancel,
    *,
    wide: bool,
) -> None:
    jobs, impossible = plan(change, list(doubted), project.tree, project.home, wide=wide)
    for file, reason in impossible.items():
        judgement.skip("types", f"{file} was not checked: {reason}", vital=True)
    if jobs and gotool.find_go(project.env) is None:
        reason = next(why for file, why in doubted.items() if file not in impossible)
        judgement.skip("confirm", f"{reason}, and there is no go; {gotool.INSTALL_GO}", vital=True)
        return
    compiler = Compiler(project.tree, project.env, project.home)
    budget = project.settings.budget("confirm", cancel)
    for job in jobs:
        judge_by_compiler(judgement, change, job, compiler, budget)


def _result(
    project: Project, change: Change, judgement: Judgement, enrichment: Enrichment
) -> dict[str, Any]:
    judgement.diagnostics += enrichment.elsewhere
    here, elsewhere = [], []
    for found in sorted(judgement.diagnostics):
        entry = found.to_json() | {"fix": fix_for(found, change.file)}
        if found.file == change.file:
            here.append(entry)
        elif found.introduced:
            elsewhere.append({"file": found.file} | entry)
    review = enrichment.review
    degraded = judgement.degraded or enrichment.degraded
    failed = judgement.failed(change.file) or any(not f["baselined"] for f in enrichment.findings)
    return {
        "verdict": "fail" if failed else "unknown" if degraded else "pass",
        "diagnostics": here,
        "elsewhere": elsewhere,
        "skipped": judgement.skipped + enrichment.skipped,
        "facts": list(review.facts) if review else [],
        "markers": list(review.markers) if review else [],
        "conform_findings": enrichment.findings,
        "advice": project.discipline.advise(review, here, change.after) if review else [],
        "degraded": degraded,
    }
