"""The toolchain's judgement of a change: for `confirm`, and for whatever gopls cannot check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from relay.base.model import Change, Diagnostic, Position
from relay.go.constraints import constraint, is_ignored_name, satisfied, solve
from relay.go.layout import Build
from relay.go.paths import folder_of, is_module_file
from relay.go.tree import Tree
from relay.oracle import gaps
from relay.oracle.attribution import attribute
from relay.oracle.compiler import Compiler, Job, Outcome
from relay.oracle.diagnostics import error_at
from relay.oracle.judgement import Judgement, some
from relay.oracle.survey import Survey

# Failures that say something about this machine, and nothing about the change.
_NO_VERDICT = ("C compiler", "unsupported GOOS/GOARCH", "requires external", "no space left")


def plan(
    change: Change, files: Sequence[str], tree: Tree, *, wide: bool
) -> tuple[list[Job], dict[str, str]]:
    """The jobs that check these files under their own constraints, and why some have none."""
    grouped: dict[Job, list[str]] = {}
    impossible = {}
    for file in files:
        text = change.after[file] or change.before[file] or ""
        expression = constraint(file, text) if file.endswith((".go", ".s")) else ""
        if gaps.uses_cgo(text):
            expression = f"{expression} && cgo" if expression else "cgo"
        target = tree.home if expression == "(ignore)" else solve(expression, tree.home)
        builds = tree.layout.builds_under(file, change.after)
        if file.endswith(".go") and is_ignored_name(file):
            impossible[file] = "go ignores a file whose name starts with _ or a dot"
        elif not builds:
            impossible[file] = "no go.mod stands in its folder or above it"
        elif not tree.paths.absolute(builds[0].folder).is_dir():
            impossible[file] = f"go cannot run until the folder {builds[0].folder} exists"
        elif target is None:
            impossible[file] = f"no build satisfies its constraint, {expression}"
        elif script := gaps.script_of(file, change.after, tree):
            grouped.setdefault(Job(builds[0], target, (), False, script=tuple(script)), [])
        else:
            for build in builds if wide or is_module_file(file) else builds[:1]:
                job = Job(build, target, (), wide or is_module_file(file), _former(build, tree))
                own = grouped.setdefault(job, [])
                own += [file] if build == builds[0] and not is_module_file(file) else []
        was = change.before[file]
        if wide and was is not None and satisfied(constraint(file, was), tree.home):
            for build in builds:  # which the file may be leaving
                grouped.setdefault(Job(build, tree.home, (), True, _former(build, tree)), [])
    return [replace(job, files=tuple(own)) for job, own in grouped.items()], impossible


def unseen(
    judgement: Judgement, change: Change, survey: Survey, tree: Tree, *, wide: bool
) -> list[Job]:
    """The jobs for packages that a change bears on, and that gopls has not been shown to check."""
    if not (wide or survey.unproven):
        return []
    folders, builds = set(map(folder_of, change.named)), tree.layout.affected_by(change.named)
    graphs = {build: survey.account.graph(build) for build in builds}
    listed = set[str]().union(*(graph.listed for graph in graphs.values()))
    active = {file for file, head in survey.account.heads(folders).items() if head.active}
    jobs, unproven = [], survey.unproven
    for build, graph in graphs.items():
        hidden = graph.unlisted - listed if wide else set()
        if not (hidden or unproven):
            continue
        reach = graph.reach(folders) if wide else folders
        if unproven & graph.listed & (reach | graph.needs(folders)):
            own = [f for f in change.named if tree.layout.build_of(f) == build]
            jobs.append(Job(build, tree.home, tuple(f for f in own if f in active), wide))
        elif hidden := hidden & reach | hidden - tree.account(change.before).graph(build).unlisted:
            jobs.append(Job(build, tree.home, (), False, imported=graph.paths_of(hidden)))
    if unproven and not jobs:
        judgement.skip("dependents", f"gopls could not load {some(sorted(unproven))}")
    return jobs


def _former(build: Build, tree: Tree) -> Build | None:
    if build.work_file:
        return None
    return next((b for b in tree.layout.builds if b.work_file and build.folder in b.modules), None)


def judge_by_compiler(judgement: Judgement, change: Change, job: Job, compiler: Compiler) -> None:
    """Add to the judgement what the toolchain finds in one job."""
    # Once gopls has found that the change breaks something, go can only add to the list.
    broken = any(d.is_error and d.introduced for d in judgement.diagnostics)
    after = compiler.run(job, change.after, brief=broken)
    if after.unbuilt:
        reason = f"go builds no package with {some(after.unbuilt)} in it"
        judgement.skip("types", reason, vital=True)
    if after.unvetted:
        # Of the two commands, only vet reads test files.
        tests = [f for f in job.files if f.endswith("_test.go") and folder_of(f) in after.unvetted]
        reason = f"go vet cannot run until the folder {some(sorted(after.unvetted))} exists"
        judgement.skip("vet", reason, vital=bool(tests))
    said = judgement.unsaid(after.diagnostics) if broken else after.diagnostics or after.complaints
    if not said:
        return
    used = compiler.tree.account(change.before).graph(job.build).places if job.imported else {}
    imported = tuple(path for path in job.imported if path in used)
    earlier = replace(job, build=job.former or job.build, imported=imported)
    before = compiler.run(earlier, change.before) if change.edited else after
    found = attribute(after.diagnostics, before.diagnostics, change)
    found += _new_complaints(after, before, change) if not judgement.failed(change.file) else []
    judgement.add(found)
    if any(d.is_error and d.introduced for d in found):
        return
    # go stops at an error, so one that was there before hides what the change does behind it.
    old = [f"{d.file}:{d.start.line}" for d in found if d.is_error] + after.complaints
    if old:
        reason = f"go stopped before it had checked everything: {some(old)[:400]}"
        judgement.skip("confirm", reason, vital=not after.own_built)


def _new_complaints(after: Outcome, before: Outcome, change: Change) -> Iterator[Diagnostic]:
    for text in after.complaints[:1]:
        if text not in before.complaints and not any(sign in text for sign in _NO_VERDICT):
            found = error_at(change.file, change.text, Position(1, 0), "go build", "go build", text)
            yield replace(found, introduced=True)
