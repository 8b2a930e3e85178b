"""The toolchain's judgement of a change: for `confirm`, and for whatever gopls cannot check."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from relay.base.model import Change, Diagnostic, Overlays, Position
from relay.go.graph import Part
from relay.go.layout import Build
from relay.go.paths import folder_of, is_ignored_name, is_module_file
from relay.go.source import NOTHING
from relay.go.tree import Tree
from relay.oracle.attribution import attribute
from relay.oracle.compiler import CompileJob, CompileOutcome, run_job
from relay.oracle.diagnostics import error_at
from relay.oracle.go_command import GoRunner, machine_fault
from relay.oracle.judgement import Judgement, some
from relay.oracle.silent import script_of
from relay.oracle.survey import Survey


def plan(
    change: Change, files: Sequence[str], tree: Tree, *, wide: bool
) -> tuple[list[CompileJob], dict[str, str]]:
    """The jobs that check these files under their own constraints, and why some have none."""
    grouped: dict[CompileJob, list[str]] = {}
    impossible = {}
    for file in files:
        was = tree.source(file, change.before)
        header = (tree.source(file, change.after) or was or NOTHING).header
        expression = header.constraint
        target = tree.home if expression in ("", "ignore") else header.target
        builds = tree.layout.builds_under(file, change.after)
        if file.endswith(".go") and is_ignored_name(file):
            impossible[file] = "go ignores a file whose name starts with _ or a dot"
        elif not builds:
            impossible[file] = "no go.mod stands in its folder or above it"
        elif not tree.paths.absolute(builds[0].folder).is_dir():
            impossible[file] = f"go cannot run until the folder {builds[0].folder} exists"
        elif target is None:
            impossible[file] = f"no build satisfies its constraint, {expression}"
        elif script := script_of(file, change.after, tree):
            grouped.setdefault(CompileJob(builds[0], target, (), False, script=tuple(script)), [])
        else:
            for build in builds if wide or is_module_file(file) else builds[:1]:
                job = CompileJob(
                    build, target, (), wide or is_module_file(file), _former(build, tree)
                )
                own = grouped.setdefault(job, [])
                own += [file] if build == builds[0] and not is_module_file(file) else []
        if wide and was and tree.reader.satisfies(tree.home, was.header.constraint):
            for build in builds:  # which the file may be leaving
                grouped.setdefault(CompileJob(build, tree.home, (), True, _former(build, tree)), [])
    return [replace(job, files=tuple(own)) for job, own in grouped.items()], impossible


def unseen(
    judgement: Judgement, change: Change, survey: Survey, tree: Tree, *, wide: bool
) -> list[CompileJob]:
    """The jobs for packages that a change bears on, and that gopls has not been shown to check."""
    folders, builds = set(map(folder_of, change.named)), tree.layout.affected_by(change.named)
    for_tests = [
        job for b in builds for job in for_test_builds(tree, b, change.after, folders, wide=wide)
    ]
    if not (wide or survey.unproven):
        return for_tests
    graphs = {build: survey.index.graph(build) for build in builds}
    listed = set[str]().union(*(graph.listed for graph in graphs.values()))
    active = {file for file, header in survey.index.headers(folders).items() if header.active}
    jobs, unproven = [], survey.unproven
    for build, graph in graphs.items():
        hidden = graph.unlisted - listed if wide else set()
        if not (hidden or unproven):
            continue
        reach = graph.reach(folders) if wide else folders
        bearing = reach | graph.needs(folders)
        if wide and not tree.layout.parses(build):
            bearing = graph.listed
        if unproven & graph.listed & bearing:
            own = [f for f in change.named if tree.layout.build_of(f) == build]
            jobs.append(CompileJob(build, tree.home, tuple(f for f in own if f in active), wide))
        elif hidden := hidden & reach | hidden - tree.index(change.before).graph(build).unlisted:
            jobs.append(CompileJob(build, tree.home, (), False, imported=graph.paths_of(hidden)))
    if unproven and not jobs:
        judgement.skip("dependents", f"gopls could not load {some(sorted(unproven))}")
    return jobs + for_tests


def for_test_builds(
    tree: Tree,
    build: Build,
    overlays: Overlays,
    changed: Collection[str] | None = None,
    *,
    wide: bool = True,
) -> list[CompileJob]:
    """The job for packages that go compiles again for another's tests, where they may mean
    something else. With `changed`, only for those that a change of these folders bears on."""
    state = tree.state(build, overlays)
    tests = []
    for folder, between in state.recompiled().items():
        inputs = state.graph.needs(between, tests=False) if wide else between
        if changed is None or not inputs.isdisjoint(changed):
            tests.append(min(state.graph.part(folder, Part.EXTERNAL_TESTS)))
    return [CompileJob(build, tree.home, tuple(tests), wide=False)] if tests else []


def _former(build: Build, tree: Tree) -> Build | None:
    if build.work_file:
        return None
    return next((b for b in tree.layout.builds if b.work_file and build.folder in b.modules), None)


def judge_by_compiler(
    judgement: Judgement, change: Change, job: CompileJob, runner: GoRunner
) -> None:
    """Add to the judgement what the toolchain finds in one job."""
    # Once gopls has found that the change breaks something, go can only add to the list.
    broken = any(d.is_error and d.introduced for d in judgement.diagnostics)
    after = run_job(runner, job, change.after, brief=broken)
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
    used = runner.tree.index(change.before).graph(job.build).places if job.imported else {}
    imported = tuple(path for path in job.imported if path in used)
    earlier = replace(job, build=job.former or job.build, imported=imported)
    before = run_job(runner, earlier, change.before) if change.edited else after
    found = attribute(after.diagnostics, before.diagnostics, change)
    found += _new_complaints(after, before, change) if not judgement.failed(change.file) else []
    if not (before.complaints or any(d.is_error for d in before.diagnostics)):
        # What gopls takes for an old error then comes from its cache, and must not cover a new one.
        lines = {(d.file, d.start.line) for d in found if d.is_error}
        judgement.diagnostics = [
            d for d in judgement.diagnostics if d.introduced or (d.file, d.start.line) not in lines
        ]
    judgement.add(found)
    if any(d.fails(change.file) for d in found):
        return
    # go stops at an error, so one that was there before hides what the change does behind it.
    old = [f"{d.file}:{d.start.line}" for d in found if d.is_error] + after.complaints
    if old:
        reason = f"go stopped before it had checked everything: {some(old)[:400]}"
        judgement.skip("confirm", reason, vital=not after.own_built)


def _new_complaints(
    after: CompileOutcome, before: CompileOutcome, change: Change
) -> Iterator[Diagnostic]:
    """Of a file that is judged as it stands, also those that were there before."""
    for text in after.complaints[:1]:
        is_own = text not in before.complaints or (not change.edited and not after.own_built)
        if is_own and change.named and not machine_fault(text):
            found = error_at(change.file, change.text, Position(1, 0), "go build", "go build", text)
            yield replace(found, introduced=bool(change.edited))
