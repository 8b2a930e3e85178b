"""`relay stats`."""

import os
import time

import click

from relay.agents import frames
from relay.agents.switches import is_on
from relay.agents.usage import log, summary
from relay.base.errors import RelayError
from relay.cli import caller
from relay.cli.common import text_or_json_option
from relay.discipline.output import plain


@click.command()
@click.option(
    "--days",
    type=click.IntRange(1, log.DAYS_KEPT),
    default=log.DAYS_KEPT,
    show_default=True,
    help="How many days, with today (UTC).",
)
@text_or_json_option
def stats(days: int, as_text: bool) -> None:
    """Sum up your calls: how many, how fast, and what they caught.

    The figures stay on this machine and hold no source text. GO_AI_NATIVE_USAGE=off turns them off.

    \b
    Example:
      relay stats --days 7
    """
    folder = log.folder()
    since = log.day(time.time() - (days - 1) * 86400)
    try:
        data = {f.stem: f.read_bytes() for f in log.day_files(folder) if f.stem >= since}
    except OSError as error:
        raise RelayError(
            "protocol", f"{error.filename} cannot be read ({error.strerror}); remove it"
        ) from None
    sums = summary.summarise(line for content in data.values() for line in content.split(b"\n"))
    full = [day for day, content in data.items() if len(content) >= log.LARGEST_DAY]
    if not as_text:
        answer = {"since": since, "folder": str(folder), **sums, "full_days": full}
        caller.current().write(frames.encode(answer), False)
        return
    lines = [summary.as_text(sums) if sums["calls"] or sums["unreadable"] else "no calls"]
    if full:
        lines.append(f"later calls were not noted on days whose file was full: {', '.join(full)}")
    if not is_on(os.environ, log.SWITCH, True):
        lines.append(f"{log.SWITCH} is off, so no call is being noted")
    caller.current().say(plain("\n".join([*lines, f"since {since}, from {folder}"])))
