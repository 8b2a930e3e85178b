"""`replay show`: the timeline as terminal text."""

from collections.abc import Iterator

import click

from replay._format.messages import pretty
from replay._format.transcript import CLIENT, Transcript
from replay._inspect.timeline import Row, headline, latencies
from replay._play.textdiff import clip, printable


def render_text(
    transcript: Transcript, rows: list[Row], *, width: int | None, payloads: bool
) -> Iterator[str]:
    """Lines with colours. With a `width`, summaries are cut to fit it."""
    yield click.style(printable(headline(transcript)), bold=True)
    yield ""
    yield click.style(" line        ms", dim=True)
    for row in rows:
        yield _line(row, width)
        if payloads:
            yield from (" " * 20 + printable(line) for line in pretty(row.entry.body).split("\n"))
    if table := latencies(rows):
        yield ""
        wide = max(len(latency.method) for latency in table)
        heads = "".join(f"{head:>10}" for head in ("count", "median", "max", "total"))
        yield click.style(f"{'latency, ms':<{wide}}{heads}", bold=True)
        for one in table:
            figures = "".join(f"{ms:>10.1f}" for ms in (one.median, one.longest, one.total))
            yield f"{printable(one.method):<{wide}}{one.count:>10}{figures}"


def _line(row: Row, width: int | None) -> str:
    from_client = row.entry.sender == CLIENT
    where = f"{row.entry.line:>5} {row.entry.ms:>9.1f}"
    label = printable(f"{'-->' if from_client else '<--'} {row.label}")
    took = "" if row.latency is None else f" ({row.latency:g} ms)"
    summary = printable(row.summary)
    if width:
        summary = clip(summary, max(width - len(where + label + took) - 3, 20))
    colour = "red" if row.kind in ("error", "raw") else "cyan" if from_client else "green"
    styled = click.style(label, fg=colour, bold=row.kind == "request")
    return f"{click.style(where, dim=True)} {styled}{took}  {summary}".rstrip()
