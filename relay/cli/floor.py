"""`relay floor`."""

import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import click

from relay.base.errors import ProjectError
from relay.base.model import Verdict
from relay.cli import caller
from relay.cli.common import session_options
from relay.cli.conform import engine_for, finish, format_option, root_above, root_option
from relay.discipline import output
from relay.discipline.project import Project
from relay.floor import api, changes, fast, full, results
from relay.floor.schedule import Progress

_SECONDS_BETWEEN_LINES = 5


@click.command()
@root_option
@format_option
@click.option("--fast", "is_fast", is_flag=True, help="Run no test, and check only what changed.")
@click.option("--since", metavar="REV", help="With --fast: changed since this git revision.")
@click.option("--pin", is_flag=True, help=f"Write the exported API to {api.PIN_FILE}, and stop.")
@click.option("--race", is_flag=True, help="Run the tests under the race detector.")
@click.option(
    "--coverage",
    metavar="PERCENT",
    type=click.FloatRange(0, 100),
    help="The least share of statements that the tests must run.",
)
@click.option("--mutation", is_flag=True, help="Fail on each mutant that the tests let live.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
@session_options
# Existing scripts pass it. Every step runs in any case.
@click.option("--keep-going", is_flag=True, hidden=True, expose_value=False)
def floor(
    root: Path | None,
    style: str,
    is_fast: bool,
    since: str | None,
    pin: bool,
    race: bool,
    coverage: float | None,
    mutation: bool,
    quiet: bool,
) -> None:
    """Say whether the work is done: gofmt, vet, tests, staticcheck, conform, specmap, test-gate.

    Exits 0 if everything ran and passed, 1 on a violation, and 2 if something could not run.

    \b
    Examples:
      relay floor --fast --since main
      relay floor --race --coverage 80
    """
    extras = full.Extras(race, coverage, mutation)
    if coverage is not None and math.isnan(coverage):
        raise click.UsageError("--coverage takes a number from 0 to 100")
    if is_fast + pin + (extras != full.Extras()) > 1:
        raise click.UsageError("give only one of --fast, --pin and the options for the tests")
    if since is not None and not is_fast:
        raise click.UsageError("--since needs --fast")
    root = root or root_above()
    with engine_for(root) as engine:
        if pin:
            count = output.count(api.pin(engine.project()), "declaration")
            finish("pass", f"pinned {count} in {api.PIN_FILE}")
        progress = (lambda *_: None) if quiet else _progress()
        try:
            project = engine.project()
            if is_fast:
                steps = _fast(project, since, progress)
            else:
                steps = full.run(project, os.environ, extras, progress)
        except ProjectError as error:
            steps = [results.Step("setup", errors=[str(error)])]
    mode, verdict = "fast" if is_fast else "full", results.verdict(steps)
    if style == "text":
        finish(verdict, results.as_text(steps, mode))
    finish(
        verdict, results.as_json(steps, mode) if style == "json" else results.as_sarif(steps, root)
    )


def _fast(project: Project, since: str | None, progress: Progress) -> list[results.Step]:
    root, user = project.tree.root, caller.current()

    def judge(file: str) -> Verdict:
        return cast(Verdict, user.ask(root, "validate", {"file": file}, "cli"))

    return fast.run(
        project, os.environ, changes.changed_files(root, os.environ, since), judge, progress
    )


def _progress() -> Progress:
    """On a terminal, one line that is kept up to date; elsewhere, a line every few seconds."""
    shown = 0.0

    def show(running: Sequence[str], seconds: float) -> None:
        nonlocal shown
        line = f"{seconds:.0f} s: running {', '.join(running)}" if running else ""
        if sys.stderr.isatty():
            click.echo(f"\r\x1b[K{line}", err=True, nl=False)
        elif line and seconds - shown >= _SECONDS_BETWEEN_LINES:
            shown = seconds
            click.echo(line, err=True)

    return show
