"""`validate` of a folder: what is broken there now, whoever broke it."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace

from relay.base import git
from relay.base.budget import Budget, Cancel
from relay.base.model import Change, Diagnostic, Overlays, Skip, Verdict
from relay.base.query import Query
from relay.go.paths import BUILD_FILES, folder_of, inside, is_in, is_module_file
from relay.go.text import decode
from relay.go.tree import Tree
from relay.gopls.connection import RefusedError
from relay.oracle.by_compiler import for_test_builds
from relay.oracle.change import read_change
from relay.oracle.compiler import CompileJob
from relay.oracle.confirmation import Confirmation, ConfirmRequest
from relay.oracle.context import Context
from relay.oracle.diagnostics import fold_twins, placed
from relay.oracle.judgement import Judgement
from relay.oracle.probe import with_fixes
from relay.oracle.silent import silent_errors
from relay.oracle.survey import Survey, Surveyor

_GOPLS_ALONE = "it was turned off, so this is gopls's word on `./...`, with no warning of vet's"


def standing(context: Context, folder: str, query: Query, cancel: Cancel) -> Verdict:
    """Where gopls finds no error, go decides. The query's other writes are taken as written."""
    tree, judgement = context.tree, Judgement()
    overlays = read_change(replace(query, writes=query.writes[1:]), tree, context.pins).after
    index, own = tree.index(overlays), tree.layout.build_of(inside(folder, "go.mod"))
    builds = [b for b in tree.layout.builds if b == own or any(is_in(m, folder) for m in b.modules)]
    graphs = {build: index.graph(build) for build in builds}
    listed = sorted(set[str]().union(*(graph.listed for graph in graphs.values())))
    headers = {f: header for f, header in index.headers(listed).items() if header.active}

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
        CompileJob(build, tree.home, (), wide, imported=hidden)
        for build, graph in graphs.items()
        for wide in [not unproven.isdisjoint(graph.listed)]
        if (hidden := graph.paths_of(graph.unlisted - set(listed))) or wide
    ]
    is_confirmed = query.confirm is not False
    if not (is_confirmed or any(d.is_error for d in judgement.diagnostics)):
        jobs += (job for build in builds for job in for_test_builds(tree, build, overlays))
    change = Change(folder, overlays, overlays, ())
    context.ask_compiler(judgement, change, jobs, "", cancel)
    errors = [d for d in judgement.diagnostics if d.is_error]
    found = placed((d for d in errors if is_in(d.file, folder)), tree, overlays)
    skipped = [skip._replace(vital=True) for skip in judgement.skipped]
    word = Confirmation()
    if is_confirmed and not found:
        at_head = functools.partial(_at_head, tree, overlays)
        request = ConfirmRequest(at_head, folder=folder, overlays=overlays)
        word = context.confirm(request, context.settings.budget("confirm", cancel))
        errors += (d for d in word.problems if d.is_error)
        found = [d for d in word.problems if is_in(d.file, folder) or is_module_file(d.file)]
    elif not is_confirmed:
        is_unseen = tree.layout.module_at(folder) is not None and not tree.layout.is_listed(folder)
        skipped.append(Skip("confirm", _GOPLS_ALONE, vital=is_unseen))
    verdict = context.advisor.inspect(folder, overlays)
    return replace(
        verdict,
        problems=with_fixes(context, change, found, query, cancel),
        most=query.most,
        skipped=[*skipped, *word.skipped, *verdict.skipped],
        broken=sorted({d.file for d in errors if not is_in(d.file, folder)}),
        is_of_change=False,
        overruled=any(d.is_error for d in word.problems),
    )


def _at_head(tree: Tree, overlays: Overlays) -> Overlays | None:
    """The files that differ from git's HEAD, as that has them."""
    root, env = tree.paths.root, tree.env
    if (changed := git.changed_files(root, env, None)) is None:
        return None
    sources = {file for file in [*changed, *overlays] if file.endswith(BUILD_FILES)}
    texts = git.committed(root, env, sorted(sources))
    # Of any other file, a build can tell only that it was there.
    gone = [f for f in changed if f not in sources and not tree.paths.absolute(f).exists()]
    earlier = {file: None if data is None else decode(data) for file, data in texts.items()}
    return earlier | dict.fromkeys(gone, "")


def _silent_errors(context: Context, files: list[str], overlays: Overlays) -> Iterator[Diagnostic]:
    """Scanning every file is slow, so what the disk alone gave is kept."""
    overlaid = set(map(folder_of, overlays))
    for package, members in itertools.groupby(files, folder_of):
        known = {} if package in overlaid else context.silent
        if package not in known:
            known[package] = silent_errors(sorted(members), overlays, context.tree)
        yield from known[package]
