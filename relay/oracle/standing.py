"""`validate` of a folder: what is broken there now, whoever broke it."""

from dataclasses import replace

from relay.base.budget import Budget, Cancel
from relay.base.model import Diagnostic, Verdict
from relay.base.query import Query
from relay.go.paths import is_in
from relay.oracle.change import read_change
from relay.oracle.context import Context
from relay.oracle.diagnostics import fold_twins
from relay.oracle.fixes import fix_for
from relay.oracle.survey import Surveyor


def standing(context: Context, folder: str, query: Query, cancel: Cancel) -> Verdict:
    """The query's other writes are taken as written."""
    tree, others = context.tree, query.writes[1:]
    overlays = (
        read_change(replace(query, writes=others), tree, context.pins).after
        if others
        else context.pins
    )

    def work(surveyor: Surveyor, budget: Budget) -> list[Diagnostic]:
        survey = surveyor.whole(dict(overlays), [], tree.layout.builds, budget)
        return fold_twins(survey.diagnostics, "")

    found = [d for d in context.ask_gopls(work, cancel) if d.is_error and is_in(d.file, folder)]
    verdict = context.advisor.inspect(folder, overlays)
    return replace(verdict, problems=[replace(d, fix=fix_for(d, d.file)) for d in found])
