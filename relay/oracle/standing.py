"""`validate` of a folder: what is broken there now, whoever broke it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from relay.base.budget import Budget, Cancel
from relay.base.model import Change, Diagnostic, Overlays, Verdict
from relay.base.query import Query
from relay.go.paths import folder_of, inside, is_in, is_module_file
from relay.gopls.connection import RefusedError
from relay.oracle.by_compiler import for_test_builds
from relay.oracle.change import read_change
from relay.oracle.compiler import Job
from relay.oracle.context import Context
from relay.oracle.diagnostics import fold_twins
from relay.oracle.judgement import Judgement
from relay.oracle.probe import mended
from relay.oracle.silent import silent_errors
from relay.oracle.survey import Survey, Surveyor


def standing(context: Context, folder: str, query: Query, cancel: Cancel) -> Verdict:
    """The query's other writes are taken as written."""
    tree, judgement = context.tree, Judgement()
    overlays = read_change(replace(query, writes=query.writes[1:]), tree, context.pins).after
    account, own = tree.account(overlays), tree.layout.build_of(inside(folder, "go.mod"))
    builds = [b for b in tree.layout.builds if b == own or any(is_in(m, folder) for m in b.modules)]
    graphs = {build: account.graph(build) for build in builds}
    listed = sorted(set[str]().union(*(graph.listed for graph in graphs.values())))
    headers = {f: header for f, header in account.headers(listed).items() if header.active}

    def work(surveyor: Surveyor, budget: Budget) -> Survey:
        misread = [file for file, header in headers.items() if header.has_line_directive]
        return surveyor.whole(surveyor.look(overlays, misread, builds, budget))

    unproven = set(listed)
    if not any(is_module_file(f) and text != tree.text(f) for f, text in overlays.items()):
        try:
            survey = context.ask_gopls(work, cancel)
            judgement.add(fold_twins(survey.diagnostics, ""))
            unproven = survey.unproven
        except RefusedError as error:
            judgement.skip("types", f"gopls gave no diagnostics ({error}); ask again", vital=True)
    unparsed = {d.file for d in judgement.diagnostics if d.is_syntax}
    silent = _silent_errors(context, [f for f in headers if is_in(f, folder)], overlays)
    judgement.add(d for d in silent if not (d.is_syntax and d.file in unparsed))
    jobs = [
        Job(build, tree.home, (), wide, imported=hidden)
        for build, graph in graphs.items()
        for wide in [query.confirm or not unproven.isdisjoint(graph.listed)]
        if (hidden := graph.paths_of(graph.unlisted - set(listed))) or wide
    ]
    if not any(d.is_error for d in judgement.diagnostics):
        jobs += (job for build in builds for job in for_test_builds(tree, build, overlays))
    change = Change(folder, overlays, overlays, ())
    context.ask_compiler(judgement, change, jobs, "", cancel)
    found = [d for d in judgement.diagnostics if d.is_error]
    verdict = context.advisor.inspect(folder, overlays)
    return replace(
        verdict,
        problems=mended(
            context, change, [d for d in found if is_in(d.file, folder)], query, cancel
        ),
        most=query.most,
        skipped=[*(skip._replace(vital=True) for skip in judgement.skipped), *verdict.skipped],
        broken=sorted({d.file for d in found if not is_in(d.file, folder)}),
    )


def _silent_errors(context: Context, files: list[str], overlays: Overlays) -> Iterator[Diagnostic]:
    """Scanning every file is slow, so what the disk alone gave is kept."""
    overlaid = set(map(folder_of, overlays))
    for package, members in itertools.groupby(files, folder_of):
        known = {} if package in overlaid else context.silent
        if package not in known:
            known[package] = silent_errors(sorted(members), overlays, context.tree)
        yield from known[package]
