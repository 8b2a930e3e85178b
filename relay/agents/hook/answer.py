"""The answer to an event: from its session's turn, or, where it has none, from the write alone."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from relay.agents import roots
from relay.agents.hook import marks, replies, report
from relay.agents.hook.events import AnnouncedWrite, Event
from relay.agents.hook.queries import query_for
from relay.agents.hook.report import HookAnswer, Paragraph
from relay.agents.lines import explain
from relay.agents.resident.jobs import Ask, Job
from relay.agents.turn import runner
from relay.agents.turn.machine import HookOptions

Run = Callable[[Path, Job[Any]], Any]

_WRITE = "this write goes ahead"


def answer(event: Event, options: HookOptions, run: Run, env: Mapping[str, str]) -> HookAnswer:
    root = marks.root_of(event, options.root, env)
    projects, homeless = _by_project(event, options.root)
    others = [write for write in event.writes if not write.is_go]
    has_turn = event.moment != "before" or marks.session_root(event.session, env)
    if root and has_turn:
        writes = {str(project): own + others for project, own in projects.items()}
        try:
            found: HookAnswer | None = run(Path(root), runner.TakeEvent(event, options, writes))
        except Exception as failure:
            what = "this turn ends" if event.moment == "stop" else "the code is"
            return HookAnswer([report.unanswered(what, explain(failure).detail, outage=True)])
        if found:
            return found
    reports = [
        *homeless,
        *(each for p, writes in projects.items() for each in _judge(writes + others, p, run)),
    ]
    if not any(each.kind == "errors" for each in reports):
        return HookAnswer(reports)
    if options.block:
        closing = "Nothing was written. Correct the edit, or order the steps so each compiles."
        return HookAnswer(reports, closing, refuses=True)
    return HookAnswer(
        reports, "The write was not stopped. Fix these unless your next edits already do."
    )


def encode(event: Event, found: HookAnswer, env: Mapping[str, str]) -> bytes:
    # Words for the model would be a refusal at the stop, and are of no use at a prompt.
    is_heard = found.refuses or event.opens_session or event.moment in ("before", "after")
    words = found.for_model if is_heard else ""
    return replies.reply(event, env, words, found.for_user, found.refuses)


def _by_project(
    event: Event, given: str | None
) -> tuple[dict[Path, list[AnnouncedWrite]], list[Paragraph]]:
    projects: dict[Path, list[AnnouncedWrite]] = {}
    homeless = []
    for write in event.go_writes:
        if found := marks.project_for(write.file, given):
            if not roots.is_test_data(write.file, found):
                projects.setdefault(Path(found), []).append(write)
        elif write.file.endswith(".go") and not write.delete:
            reason = f"there is no go.mod above {write.file}; run `go mod init` in its project"
            homeless.append(report.unanswered(_WRITE, reason, outage=False))
    return projects, homeless


def _judge(writes: list[AnnouncedWrite], project: Path, run: Run) -> Iterator[Paragraph]:
    query = None  # until there is one, a failure is the edit's and no outage
    try:
        if query := query_for(writes, project):
            yield from report.judged(run(project, Ask("validate", query, "hook")))
    except Exception as failure:
        yield report.unanswered(_WRITE, explain(failure).detail, outage=bool(query))
