"""gopls's judgement of a change: the state after it, set against the state before it."""

from collections.abc import Collection, Sequence

from relay.base.budget import Budget
from relay.base.errors import RelayError
from relay.base.model import Change, Diagnostic, Overlays
from relay.go.paths import folder_of
from relay.go.source import Header
from relay.oracle.attribution import attribute
from relay.oracle.by_compiler import unseen
from relay.oracle.compiler import CompileJob
from relay.oracle.diagnostics import fold_twins
from relay.oracle.judgement import Judgement, some
from relay.oracle.retag import retagged
from relay.oracle.survey import Look, Survey, Surveyor


def judge_in_any_build(
    change: Change, surveyor: Surveyor, budget: Budget, *, impact: bool, wide: bool
) -> tuple[Judgement, list[str], list[CompileJob]]:
    """Its judgement, the named files that it could not check, and the jobs for other such code."""
    tree, judgement, jobs = surveyor.tree, Judgement(), list[CompileJob]()
    unchecked = tree.index(change.after).tagged_out(change.named)
    view = retagged(change, tree, surveyor.outside, budget) if unchecked else None
    if not view or len(unchecked) < len(change.named):
        judgement, survey = judge_by_gopls(change, surveyor, budget, impact=impact)
        unchecked += survey.unchecked
        if not judgement.failed(change.file):
            jobs = unseen(judgement, change, survey, tree, wide=wide)
    if view:
        other, survey = judge_by_gopls(view, surveyor, budget, impact=impact)
        if not (survey.unchecked or unseen(other, view, survey, tree, wide=wide)):
            judgement.include(other)
            index = tree.index(view.after)
            unchecked = [file for file in unchecked if not (index.header(file) or Header()).active]
    return judgement, unchecked, jobs


def judge_by_gopls(
    change: Change, surveyor: Surveyor, budget: Budget, *, impact: bool
) -> tuple[Judgement, Survey]:
    """The judgement, and the survey after the change that it rests on."""
    builds = surveyor.tree.layout.affected_by(change.named)

    def look(overlays: Overlays, files: Collection[str], *, whole: bool) -> Survey:
        asked = surveyor.look(overlays, files, builds, budget)
        return surveyor.whole(asked) if whole else surveyor.local(asked)

    def look_before(vetted: Collection[str], *, whole: bool) -> Survey:
        unsure = (f for f in change.named if not (whole and surveyor.is_covered(f, change.before)))
        return look(change.before, {*unsure, *vetted}, whole=whole)

    # To go back to the old imports afterwards would cost two more runs of `go list`.
    changes_a_header = surveyor.tree.index(change.before) != surveyor.tree.index(change.after)
    if changes_a_header and impact and surveyor.session.pulls:
        look_before((), whole=True)
    judgement = Judgement()
    after = look(change.after, change.named, whole=impact)
    if after.unchecked and finish_loading(surveyor, change.after, after.unchecked, budget):
        after = look(change.after, change.named, whole=impact)
    unparsed = [d.file for d in after.diagnostics if d.is_syntax and d.file in change.named]
    whole = impact and not unparsed
    if unparsed:
        judgement.skip("types", f"a syntax error hides the type errors of {some(unparsed)}")
        if impact:
            judgement.skip("impact", "other files are judged once this change parses")

    def in_view(survey: Survey) -> list[Diagnostic]:
        seen = (d for d in survey.diagnostics if whole or d.file in change.named)
        return fold_twins(seen, change.file)

    # Warnings are known only where vet looked: in the packages of the named files.
    folders = set(map(folder_of, change.named))
    found = [d for d in in_view(after) if d.is_error or folder_of(d.file) in folders]
    if found and change.edited:
        warned = {
            d.file for d in found if not d.is_error and (after.swept or d.file in after.analysed)
        }
        earlier = in_view(look_before(warned, whole=whole))
        # Where the package did not compile before, nobody knows which warnings are new.
        unvetted = {folder_of(d.file) for d in earlier if d.is_error}
        found = [
            d
            for d in attribute(found, earlier, change)
            if d.is_error
            or d.file in change.named
            or (d.file in warned and folder_of(d.file) not in unvetted)
        ]
    if any(d.file == change.file and d.is_broken_import for d in found):
        surveyor.recheck_imports(change.file)
    judgement.add(found)
    if old := [d.file for d in found if d.is_error and not d.fails(change.file)]:
        consequence = "that code, and what uses it, is only partly type-checked and not vetted"
        judgement.skip("dependents", f"there were errors before, in {some(old)}: {consequence}")
    return judgement, after


def finish_loading(
    surveyor: Surveyor, overlays: Overlays, files: Sequence[str], budget: Budget
) -> bool:
    """Where gopls knows no package for these files, see whether the workspace is to blame.

    Returns whether one of them is in a package after all: gopls holds on to a failed load, even
    once go.mod is repaired, until it has loaded the whole workspace again.
    """
    builds = surveyor.tree.layout.affected_by(files)
    surveyor.show(Look(overlays, files, builds, budget))
    surveyor.session.sweep(files, [], budget)  # it names a load error only in a sweep
    if error := surveyor.session.load_error:
        surveyor.proof.may_retry = True  # the repair may touch no file that is watched
        cause = surveyor.tree.paths.shorten(error).rpartition("stderr: ")[2].strip()
        raise RelayError(
            "workspace-unloadable", f"{cause}; repair that, so that `go list ./...` works"
        )
    if not surveyor.session.imports(files, budget):
        return False
    surveyor.surveys.clear()
    return True
