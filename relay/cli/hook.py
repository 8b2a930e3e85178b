"""`relay hook`."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import click

from relay.agents.hook import events, replies, report
from relay.agents.hook.queries import query_for
from relay.agents.lines import explain
from relay.base.model import Verdict
from relay.cli import caller
from relay.cli.common import optional_root, session_options
from relay.go import roots


class _Failure(click.ClickException):
    """Exits 1, which hosts show to the user. They take 2 for a refusal of the write."""


class _NeverRefusing(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise _Failure(f"{error.format_message()} See `relay hook --help`.") from None


@click.command(cls=_NeverRefusing)
@click.option("--block", is_flag=True, help="Refuse a write that introduces an error or a finding.")
@optional_root("the project that holds the file")
@session_options
def hook(block: bool, root: Path | None) -> None:
    """Judge a write that an agent's host announces on stdin.

    It reports only what the write introduces, there or elsewhere, and is silent on a clean write
    and on files that are not Go, or are test data. `relay setup` installs it.

    \b
    Example:
      echo '{"tool_name":"Write","tool_input":{"file_path":"a.go","content":"pakage a"}}' |
        relay hook
    """
    user = caller.current()
    try:
        event = user.event()
    except (events.EventError, OSError) as error:
        raise _Failure(f"{error}, so nothing was checked. See `relay hook --help`.") from None
    if not event.is_to_judge:
        user.write(replies.without_judging(event, user.env), False)
        return
    reports = list(_judge(event, root, user))
    refused = block and any(each.breaks for each in reports)
    words = report.words(reports, refused=refused)
    if refused:
        user.write(replies.refusal(event, words), False)
    elif reports:
        outages = report.words([each for each in reports if each.outage], refused=False)
        try:
            user.write(replies.advice(event, words, outages, user.env), False)
        except OSError as error:
            raise _Failure(f"{words}\n(This could not be kept for the model: {error})") from None
    else:
        user.write(replies.silence(event), False)


def _judge(event: events.Event, root: Path | None, user: caller.Caller) -> Iterator[report.Report]:
    projects: dict[Path, list[events.Write]] = {}
    for write in event.go_writes:
        if found := root or roots.project_of(write.file):
            if not roots.is_test_data(write.file, str(found)):
                projects.setdefault(Path(found), []).append(write)
        elif write.file.endswith(".go") and not write.delete:
            reason = f"there is no go.mod above {write.file}; run `go mod init` in its project"
            yield report.unanswered(reason, outage=False)
    others = [write for write in event.writes if not write.is_go]
    for project, writes in projects.items():
        following = True  # until the oracle is asked, a failure is the edit's and no outage
        try:
            if query := query_for(writes + others, project):
                following = False
                result = user.ask(project, "validate", query, "hook")
                yield from filter(None, [report.judged(cast(Verdict, result))])
        except Exception as failure:
            error = explain(failure)
            yield report.unanswered(error.detail, outage=not following)
