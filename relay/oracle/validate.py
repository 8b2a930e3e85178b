"""`validate`: choose the checks that a change needs, run them, and give one verdict."""

import functools
from dataclasses import dataclass, replace

from relay.base.budget import Cancel
from relay.base.logs import log
from relay.base.model import Change, Diagnostic, Verdict
from relay.base.query import Query
from relay.go.paths import BUILD_FILES, is_ignored_name
from relay.gopls.connection import RefusedError
from relay.oracle import gaps
from relay.oracle.attribution import attribute
from relay.oracle.by_compiler import plan
from relay.oracle.by_gopls import judge_in_any_build
from relay.oracle.change import folder_named, read_change
from relay.oracle.compiler import CompileJob
from relay.oracle.context import Context
from relay.oracle.diagnostics import placed
from relay.oracle.judgement import Judgement, some
from relay.oracle.probe import with_fixes
from relay.oracle.silent import silent_errors
from relay.oracle.standing import standing


@dataclass
class _OwnChecks:
    """The checks that need no gopls. Each runs once, if possible while gopls is working."""

    _context: Context
    _change: Change
    is_quick: bool

    def run(self) -> object:
        return self.silent_errors, self.doubt, self.review

    @functools.cached_property
    def silent_errors(self) -> list[Diagnostic]:
        change, tree = self._change, self._context.tree
        files = [f for f in change.named if f.endswith(".go") and not is_ignored_name(f)]
        found = silent_errors(files, change.after, tree)
        earlier = silent_errors(files, change.before, tree) if found else []
        return attribute(found, earlier, change)

    @functools.cached_property
    def doubt(self) -> str:
        return gaps.doubt(self._change, self._context.tree, saved_too=not self.is_quick)

    @functools.cached_property
    def review(self) -> Verdict:
        return self._context.advisor.review(self._change)


def validate(context: Context, query: Query, cancel: Cancel) -> Verdict:
    if (folder := folder_named(query, context.tree)) is not None:
        return standing(context, folder, query, cancel)
    change = read_change(query, context.tree, context.pins)
    own = _OwnChecks(context, change, is_quick=query.confirm is False)
    judgement = _judge(context, change, own, query, cancel)
    problems = [
        found
        for found in sorted([*judgement.diagnostics, *own.review.problems])
        if found.file == change.file or found.introduced
    ]
    problems.sort(key=lambda found: found.file != change.file)
    problems = with_fixes(
        context, change, placed(problems, context.tree, change.after), query, cancel
    )
    skipped = [*judgement.skipped, *own.review.skipped]
    old = (d.file for d in judgement.diagnostics if d.is_error and not d.fails(change.file))
    verdict = replace(
        own.review,
        problems=problems,
        skipped=skipped,
        broken=sorted({*old}),
        is_of_change=bool(change.edited),
        overruled=judgement.overruled,
    )
    log.debug("%s%s", verdict.outcome, "".join(f"; {skip.reason}" for skip in skipped))
    return replace(verdict, advice=context.advisor.advise(change, verdict), most=query.most)


def _judge(
    context: Context, change: Change, own: _OwnChecks, query: Query, cancel: Cancel
) -> Judgement:
    judgement, impact = Judgement(), query.impact
    if not any(file.endswith(BUILD_FILES) for file in change.named):
        judgement.skip("types", f"{change.file} is not Go source, go.mod or go.work", vital=True)
        return judgement

    wide = impact and not gaps.stays_in_bodies(change, context.tree)
    # file -> why gopls's word is not enough for it
    doubted, jobs = gaps.beyond_gopls(change, context.tree), list[CompileJob]()
    if is_gopls_asked := not doubted:
        work = functools.partial(judge_in_any_build, change, impact=impact, wide=wide)
        try:
            judgement, unchecked, jobs = context.ask_gopls(work, cancel, own.run)
        except RefusedError as error:
            judgement.skip("types", f"gopls gave no diagnostics ({error}); ask again", vital=True)
            return judgement
        doubted = dict.fromkeys(change.named if own.doubt else (), own.doubt)
        doubted |= {file: f"gopls finds {file} in no package of this build" for file in unchecked}
    if not any(d.is_syntax and d.file in change.named for d in judgement.diagnostics):
        judgement.add(own.silent_errors)

    if query.confirm:
        doubted = dict.fromkeys(change.named, "confirm was asked for") | doubted
    planned, impossible = plan(change, list(doubted), context.tree, wide=wide)
    for file, reason in impossible.items():
        judgement.skip("types", f"{file} was not checked: {reason}", vital=True)
    why = next((why for file, why in doubted.items() if file not in impossible), "")
    had_failed = judgement.failed(change.file)
    context.ask_compiler(judgement, change, planned + jobs, why, cancel)
    judgement.overruled = is_gopls_asked and judgement.failed(change.file) and not had_failed

    if not impact:
        judgement.skip("impact", "it was turned off, so only the named files were judged")
    elif others := gaps.left_out(change, context.tree, wide=wide):
        when = "once it is written, `validate` with no file checks them"
        judgement.skip("other builds", f"{some(others)}; {when}")
    return judgement
