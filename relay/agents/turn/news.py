"""After a tool call: what an agent is told of one checkout."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from relay.agents.hook import report
from relay.agents.hook.report import Paragraph
from relay.agents.turn import messages, triage
from relay.agents.turn.blame import Work, is_on_line_of, undone
from relay.agents.turn.questions import Confirmed, FileProblems
from relay.agents.turn.snapshot import is_input
from relay.agents.turn.state import FileChange, Visit
from relay.base.errors import RelayError
from relay.base.model import Diagnostic, Skip
from relay.go.paths import folder_of

_MOST_FILES_VETTED = 3

Errors = Mapping[triage.Key, Diagnostic]


class News(NamedTuple):
    visit: Visit
    reports: Sequence[Paragraph] = ()
    # Whether go can now work ahead on what has changed.
    builds: bool = False


def unanswered(work: Work, visit: Visit) -> list[FileChange]:
    return [c for c in work.changes if is_input(c.file) and (c.file, c.look) not in visit.answered]


def news(work: Work, visit: Visit, errors: Errors) -> News:
    fresh = unanswered(work, visit)
    files = {change.file for change in fresh}
    edited = sorted(f for f in files if f.endswith(".go") and "testdata" not in f.split("/"))
    is_written = is_on_line_of(fresh, work.facts)
    when = {
        key: _when(work, d, fresh, is_written)
        for key, d in errors.items()
        if key not in visit.memory.when
    }
    memory = replace(visit.memory, when={**visit.memory.when, **when})
    # vet says nothing of a package that has an error, so its files wait.
    faulty = {folder_of(d.file) for d in work.verdict.problems}
    unvetted = visit.unvetted.union(edited)
    sound = sorted(file for file in unvetted if folder_of(file) not in faulty)
    extra, skipped = _beyond_the_build(work, sound)
    by_go: list[Diagnostic] = []
    if not work.errors:
        word = work.facts.get(Confirmed(work.root, work.undo, waits=False))
        by_go = triage.beyond(word.problems, work.others_errors)
        skipped += (Skip("confirm", fault, vital=True) for fault in word.faults)
    extra = [d for d in extra if not work.is_on_others_line(d)]
    by_go = [d for d in by_go if not work.is_on_others_line(d)]
    skipped = [*work.verdict.skipped, *skipped]
    is_hidden = any(d.is_syntax for d in work.verdict.problems)
    memory, reports = messages.news(
        memory, errors, edited, extra, skipped, work.with_fixes, by_go=by_go, is_hidden=is_hidden
    )
    visit = replace(_answered(visit, fresh), memory=memory, unvetted=unvetted.difference(sound))
    return News(visit, reports, builds=bool(fresh) and not work.errors)


def outage(work: Work, visit: Visit, error: RelayError) -> News:
    """Each kind is said once. The stop checks all again."""
    is_said = error.kind in visit.memory.notes
    reports = [] if is_said else [report.unanswered("the code is", error.detail, outage=True)]
    visit = _answered(visit, unanswered(work, visit))
    return News(replace(visit, memory=visit.memory.noting([error.kind])), reports)


def _answered(visit: Visit, changes: Sequence[FileChange]) -> Visit:
    return replace(visit, answered=visit.answered.union((c.file, c.look) for c in changes))


def _when(
    work: Work, d: Diagnostic, fresh: Sequence[FileChange], is_written: Callable[[Diagnostic], bool]
) -> triage.When:
    if not is_written(d):
        return triage.when_to_speak(d, is_written=False, packages=())
    packages = work.own_packages(d.file)
    texts = map(work.facts.text, (undone(fresh)[d.file], work.files.digests.get(d.file)))
    if triage.reshapes_a_call(d, packages, texts):
        return "turn"
    return triage.when_to_speak(d, is_written=True, packages=packages)


def _beyond_the_build(work: Work, files: Sequence[str]) -> tuple[list[Diagnostic], list[Skip]]:
    """vet's warnings, and errors of other builds. Many files are left to go."""
    found: list[Diagnostic] = []
    skipped: list[Skip] = []
    present = [file for file in files if file in work.files.digests]
    for file in present if len(files) <= _MOST_FILES_VETTED else ():
        try:
            problems = work.facts.get(FileProblems(work.root, file, work.files))
        except RelayError as error:
            skipped.append(Skip("vet", error.detail, vital=True))
            continue
        for d in filter(work.is_on_own_line, problems):
            if (
                triage.when_to_speak(d, is_written=True, packages=work.own_packages(d.file))
                == "now"
            ):
                found.append(d)
    return found, skipped
