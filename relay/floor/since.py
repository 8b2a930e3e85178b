"""`relay floor --since`: every step on what a change can reach, under the revision's policy.

A step that finds violations runs again in a copy of the revision, which tells the old from the new.
"""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from go_extract import ExtractorError
from relay.base.errors import ProjectError, RelayError
from relay.base.model import Finding, Overlays
from relay.base.schema import Json
from relay.discipline.config import CONFIG_FILE, STRICT_STEPS
from relay.discipline.project import Engine, Project
from relay.discipline.view import View
from relay.floor import (
    age,
    api,
    comments,
    full,
    gate,
    policy,
    reach,
    regressions,
    strict,
    testrun,
    waivers,
)
from relay.floor.full import Check, Extras, Side
from relay.floor.go_test import GoTest
from relay.floor.records import Records
from relay.floor.renames import function_text
from relay.floor.results import Step, Violation
from relay.floor.revision import Revision
from relay.floor.schedule import Job, Reporter, run_job, run_lanes
from relay.floor.testlog import EventReader, Outcome
from relay.floor.toolbox import Toolbox
from relay.go import paths
from relay.go.text import decode
from relay.oracle.judgement import some

_UNREACHED = "the change reaches nothing that it checks"
_OF_CODE = ("vet", "staticcheck", *STRICT_STEPS, "comments")
_LINTERS = ("gofmt", "vet", "staticcheck", *STRICT_STEPS)
_WHOLE_PROGRAM = ("deadcode", "mutation")


def run(
    engine: Engine,
    env: Mapping[str, str],
    revision: Revision,
    extras: Extras,
    accepted: Collection[str],
    reporter: Reporter,
) -> list[Step]:
    with Engine(revision.root, env) as earlier_engine:
        reporter.holds_back = waivers.can_be_accepted
        steps = _Judgement(engine, earlier_engine, revision, extras, accepted, reporter).run()
    if unused := waivers.accept(steps, accepted):
        steps[-1].notes.append(f"nothing needed --accept {', '.join(unused)}")
    return steps


def excuse_old(
    steps: Sequence[Step], project: Project, env: Mapping[str, str], revision: Revision
) -> None:
    """For --fast, which keeps the working tree's policy: set aside what the revision had too."""
    with Engine(revision.root, env) as engine:
        earlier = engine.project({file: project.tree.text(file) for file in policy.FILES})
        then = Side(earlier, Toolbox(revision.root, engine.reader, project.config), is_change=True)
        checks = {names[0]: check for lane in full.lanes(Extras()) for names, check in lane}
        for step in steps:
            # To ask whether the revision compiled would take the compiler's time.
            if not any(found.rule == "build" for found in step.violations):
                _excuse({step.name: step}, checks.get(step.name), project, then, revision.changed)


def _excuse(
    steps: Mapping[str, Step], check: Check | None, now: Project, then: Side, changed: Sequence[str]
) -> None:
    found = [violation for step in steps.values() for violation in step.violations]
    if not (found and check):
        return
    # Code may have moved from the folder of any changed file.
    files = [*(violation.file for violation in found), *(f for f in changed if f.endswith(".go"))]
    if any(file in policy.FILES for file in files) or steps.keys() & set(_WHOLE_PROGRAM):
        side = then
    else:
        side = then.within(set(map(paths.folder_of, files)))
    if not any(violation.rule == "exhaustive" for violation in found):
        side = replace(side, switches=())
    earlier = {name: Step(name) for name in steps}
    run_job(list(earlier.values()), lambda: check(earlier, side))
    for name, step in steps.items():
        age.split(
            step, earlier[name], partial(_text, now), partial(_text, then.project), now.reader
        )


def _text(project: Project, file: str) -> str | None:
    with contextlib.suppress(ProjectError):
        return project.tree.text(file)
    return None


@dataclass
class _Judgement:
    engine: Engine
    earlier_engine: Engine
    revision: Revision
    extras: Extras
    accepted: Collection[str]
    reporter: Reporter
    now: Side = field(init=False)
    then: Side = field(init=False)
    # The folders that are built from code of which the revision's version is not known.
    undated: set[str] = field(default_factory=set)
    ran: regressions.Outcomes = field(default_factory=dict)

    def run(self) -> list[Step]:
        revision, changed = self.revision, self.revision.changed
        self._seat_the_judge()
        self.steps = steps = full.planned(self.now.project, self.extras)
        steps["regressions"] = Step("regressions", disabled=steps["tests"].disabled)
        steps["waivers"] = Step("waivers")
        code = [file for file in changed if file not in (*policy.FILES, *self.settings)]
        self.reach = self._reach(code)
        self.now = replace(self.now, earlier=self._earlier(code))
        if self.extras.coverage is not None or self.extras.mutation:
            self.reach = replace(self.reach, folders=None)
        self.now = self.now.within(self.reach.folders)
        if self.reach.compiled and not steps["staticcheck"].disabled:
            with contextlib.suppress(ProjectError, ExtractorError):  # the waivers step reports it
                switches = reach.switches(code, self.now.project, self.then.project)
                self.now = replace(self.now, switches=switches)
        # The rules judge a file by itself, so only a spec or a policy has them look further.
        sources = [f for f in changed if f.endswith(".go") and not self.now.tools.leaves_out(f)]
        edited: set[str] | None = set(map(paths.folder_of, sources))
        self.scopes = dict.fromkeys(_OF_CODE, self.reach.compiled) | {"gofmt": edited}
        has_specs = any(f.lower().endswith(".md") for f in changed)
        if any(file in policy.FILES for file in changed):
            edited = None
        self.scopes |= {"conform": edited, "api": edited, "specmap": None if has_specs else edited}
        for name, step in steps.items():
            if self.scopes.get(name, self.reach.folders) == set() and name != "waivers":
                step.skipped = step.skipped or _UNREACHED
        lanes: list[list[Job]] = [
            [(names, partial(self._judge, names, check)) for names, check in lane]
            for lane in full.lanes(self.extras)
        ]
        lanes[0].insert(0, ([*full.TEST_STEPS, "regressions"], self._tests))
        lanes[-1].insert(0, (["waivers"], self._waivers))
        run_lanes(steps, lanes, self.now.tools, self.reporter)
        steps["waivers"].violations = list(
            filter(self._takes_a_check_away, steps["waivers"].violations)
        )
        if absent := [file for file in revision.absent if file.endswith(".go")]:
            steps["vet"].notes.append(f"not checked, as the checkout is sparse: {some(absent)}")
        return list(steps.values())

    def _reach(self, changed: Sequence[str]) -> reach.Reach:
        revision, tools = self.revision, self.now.tools
        try:
            packages = tools.packages
        except (RelayError, ExtractorError):  # each step that needs them will report it
            return reach.Reach(None, None)
        unknown = reach.focus(revision, tools)
        self.then.tools.foreign, self.then.tools.reached = tools.foreign, tools.reached
        self.undated = packages.reach(unknown)
        revision.carry(filter(packages.embedders, revision.ignored))
        return reach.of(revision, changed, unknown, tools, Records(tools, self.extras.race))

    def _earlier(self, changed: Sequence[str]) -> Overlays:
        """Of a file that is no source, a build can tell only that it was there."""
        found: dict[str, str | None] = {}
        for file in changed:
            was, path = self.revision.root / file, self.engine.root / file
            if not was.is_file():
                found |= {file: None} if path.is_file() else {}
            elif file.endswith(paths.BUILD_FILES):
                found[file] = decode(was.read_bytes())
            elif not path.exists():
                found[file] = ""
        return found

    def _keep_undated(self, steps: Mapping[str, Step]) -> None:
        """The copy has today's ignored code, so it cannot show that a failure with that is old."""
        layout = self.now.tools.layout
        packages = set(map(layout.import_path, self.undated))

        def is_undated(found: Finding) -> bool:
            if isinstance(found, Violation) and found.rule == "tests":
                return found.subject.partition("::")[0] in packages
            return found.rule == "build" and paths.folder_of(found.file) in self.undated

        for step in steps.values():
            step.violations += filter(is_undated, step.old)
            step.old = [found for found in step.old if not is_undated(found)]

    def _is_new_test(self, folder: str, name: str) -> bool:
        """Whether the change wrote it, or a part of it."""
        now, then = (function_text(side.project, folder, name) for side in (self.now, self.then))
        return now != then

    def _is_caused(self, folder: str, test: str) -> bool:
        """Whether the revision lacks a failing test, or passes it."""
        then = self.then
        places = {folder, *map(paths.folder_of, self.revision.changed)}
        if not any(function_text(then.project, place, test) for place in places):
            return True
        if (package := then.tools.module_of(folder)) is None:
            return False

        def watch(ended: Outcome, _: EventReader) -> bool:
            return ended.test != test

        self.revision.furnish(then.tools.root)
        log = GoTest(then.tools, self.extras.race, watch).run(package).log
        return any((each.test, each.action) == (test, "pass") for each in log.tests)

    def _takes_a_check_away(self, found: Finding) -> bool:
        """A skip in a new test does not, if all of that test has run here."""
        if not (isinstance(found, Violation) and found.rule == "skip"):
            return True
        folder, name = paths.folder_of(found.file), found.within
        own = [o for (f, t), o in self.ran.items() if (f, t.partition("/")[0]) == (folder, name)]
        has_run = name and own and all(outcome.action == "pass" for outcome in own)
        return not has_run or bool(function_text(self.then.project, folder, name))

    def _was_generated(self, found: Finding) -> bool:
        """golangci-lint leaves such a file out. What does not compile still counts."""
        sources = (side.project.source(found.file) for side in (self.now, self.then))
        is_lint = found.rule != "build" and found.file.endswith(".go")
        return is_lint and all(source and source.details.generated for source in sources)

    def _is_on(self, name: str) -> bool:
        return not (self.steps[name].disabled or self.steps[name].skipped)

    def _with_findings(self, files: Collection[str]) -> set[str]:
        """Those of some generated files that have a finding once they are not marked as that."""
        root = self.revision.lay("generated", self.revision.changed)
        for file in files:
            source, text = self.now.project.source(file), self.disk.text(file) or ""
            mark = source.details.generated if source else ""
            (root / file).write_bytes(text.replace(mark, "//", 1).encode(errors="surrogateescape"))
        steps = {name: Step(name) for name in ("staticcheck", "conform")}
        with Engine(root, self.now.tools.env) as engine:
            project = engine.project(
                {file: self.now.project.tree.text(file) for file in policy.FILES}
            )
            project.config = self.now.project.config
            tools = self.now.tools.at(root).within(set(map(paths.folder_of, files)))
            for names, check in (job for lane in full.lanes(Extras()) for job in lane):
                if names[0] in steps and self._is_on(names[0]):
                    check(steps, Side(project, tools, is_change=True))
        if any(step.errors for step in steps.values()):
            return set(files)
        return {found.file for step in steps.values() for found in step.violations}

    def _seat_the_judge(self) -> None:
        """The policy is the revision's, but for the files whose change the caller has accepted."""
        revision, root = self.revision, self.engine.root
        reader = self.engine.reader
        self.disk, self.past = (View.of(each, reader, {}) for each in (root, revision.root))
        is_setting = partial(policy.is_linter_setting, is_strict=self.extras.strict)
        self.settings = list(filter(is_setting, revision.changed))
        self.refused = {
            file
            for file in (*policy.FILES, *self.settings)
            if not waivers.is_accepted(f"policy:{file}", self.accepted)
        }
        texts = {f: (self.past if f in self.refused else self.disk).text(f) for f in policy.FILES}
        try:
            projects = self.engine.project(texts), self.earlier_engine.project(texts)
        except ProjectError as error:
            if CONFIG_FILE not in self.refused:
                raise
            how = f"to read it as it is now, give --accept policy:{CONFIG_FILE}"
            raise ProjectError(f"at {revision.name}, {error} ({how})") from None
        config = policy.with_new_packages(projects[0].config, self.disk.text(CONFIG_FILE))
        tools = Toolbox(root, reader, config)
        for project in projects:
            project.config = config
        self.now = Side(projects[0], tools, is_change=True)
        self.then = Side(projects[1], tools.at(revision.root), is_change=True)

    def _judge(self, names: Sequence[str], check: Check) -> None:
        steps, side, name = full.chosen(self.steps, names), self.now, names[0]
        side = side.within(None if name in _WHOLE_PROGRAM else self.scopes[name])
        if name in ("staticcheck", *strict.LINTERS) and self.refused.intersection(self.settings):
            # A linter finds its settings beside the code, so it runs where they are the earlier.
            files = [file for file in self.revision.changed if file not in self.refused]
            side = replace(side, tools=side.tools.at(self.revision.lay(name, files)))
        if name == "comments" and (author := self.extras.author):
            earlier = self.then.project.surveys(f for f in self.revision.changed if f[-3:] == ".go")
            is_edited = partial(self._is_edited, earlier)
            comments.check(steps[name], side.project, side.tools, author, is_edited)
            return
        check(steps, side)
        if name == "api":
            steps[name].violations += self._stale_pin()
        for step in (step for step in steps.values() if step.name in _LINTERS):
            step.violations = [found for found in step.violations if not self._was_generated(found)]
        _excuse(steps, check, self.now.project, self.then, self.revision.changed)
        self._keep_undated(steps)

    def _is_edited(self, surveys: Mapping[str, Json], file: str, function: Json) -> bool:
        return file in self.revision.changed and not any(
            all(earlier[part] == function[part] for part in ("doc", "signature", "body"))
            for earlier in (surveys[file]["functions"] if file in surveys else ())
        )

    def _stale_pin(self) -> Iterator[Violation]:
        """A line written ahead of its code would admit that code in a later change."""
        if api.PIN_FILE in self.revision.changed and self.disk.text(api.PIN_FILE) is not None:
            step = Step("api")
            api.api(
                step, self.engine.project({CONFIG_FILE: self.now.project.tree.text(CONFIG_FILE)})
            )
            said = {found.problem for found in self.steps["api"].violations}
            for found in step.violations:
                if found.problem not in said:
                    problem = f"the new pin does not match the code: by it, {found.problem}"
                    yield waivers.violation("policy", api.PIN_FILE, 1, problem)

    def _waivers(self) -> None:
        step = self.steps["waivers"]
        loosened = [
            found
            for file in self.revision.changed
            if file in (*policy.FILES, *self.settings)
            for found in waivers.loosened(file, self.past.text(file), self.disk.text(file))
        ]
        try:
            waivers.waivers(step, self.now, self.then, self.revision.changed)
            if marked := waivers.new_generated(step, self.then.project):
                faulty = self._with_findings({found.file for found in marked})
                harmless = [found for found in marked if found.file not in faulty]
                step.violations = [found for found in step.violations if found not in harmless]
        finally:
            step.violations += loosened

    def _tests(self) -> None:
        steps = full.chosen(self.steps, full.TEST_STEPS)
        record, race = self.now.project.tree.text(gate.BASELINE_FILE), self.extras.race
        runs = full.run_tests(
            steps,
            self.now,
            self.extras,
            self.reporter,
            self.revision,
            self._is_new_test,
            self._is_caused,
        )
        self.ran = regressions.outcomes(runs)
        steps.pop("coverage", None)  # a threshold is met or not, whatever it was before
        if "test-gate" in steps:
            self._forget_cured(steps["test-gate"])
        found = [violation for step in steps.values() for violation in step.violations]
        failing = {f for (f, _), outcome in regressions.outcomes(runs).items() if outcome.failed}
        failing |= {paths.folder_of(v.file) for v in found if v.rule == "build"}
        if any(violation.rule == "test-gate" for violation in found):
            failing |= {package.folder for run in runs for package in run.module.packages}

        def run_then(folders: set[str]) -> regressions.Outcomes:
            earlier, ran = {name: Step(name) for name in ("tests", "test-gate")}, []
            if tools := (folders or found) and self.then.tools.within(folders | failing):
                self.revision.furnish(tools.root)
                run_job(
                    list(earlier.values()),
                    lambda: ran.extend(
                        testrun.run_tests(earlier, GoTest(tools, race), record, None, None)
                    ),
                )
            now, then = (partial(_text, side.project) for side in (self.now, self.then))
            for name, step in steps.items():
                age.split(step, earlier[name], now, then, self.engine.reader)
            self._keep_undated(steps)
            if folders and earlier["tests"].status != "pass" and not ran:
                said = "; ".join(earlier["tests"].errors) or "no package is listed"
                self.steps["regressions"].errors.append(f"at {self.revision.name}, {said}")
            return regressions.outcomes(ran)

        if (step := self.steps["regressions"]).disabled:
            run_then(set())
        else:
            known = gate.parse_baseline(record) if record else {}
            judge = regressions.Regressions(
                step, self.now, self.then, self.revision, self.reach, race, known
            )
            judge.judge(runs, run_then)

    def _forget_cured(self, step: Step) -> None:
        """A known failure that passes is no violation where the change has updated its record."""
        with contextlib.suppress(ProjectError):  # the waivers step reports it
            text = self.disk.text(gate.BASELINE_FILE)
            known = gate.parse_baseline(text) if text else {}
            step.violations = [
                found
                for found in step.violations
                if not (isinstance(found, Violation) and found.rule == "test-gate")
                or known.get(found.subject) == "failing-known"
            ]
