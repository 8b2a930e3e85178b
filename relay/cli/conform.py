"""`relay check`, `relay freeze` and `relay init`."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import click

from go_extract import ExtractorError
from relay.cli.common import root_option
from relay.discipline import baseline, output, paths, proposal
from relay.discipline import check as checks
from relay.discipline.errors import ProjectError
from relay.discipline.project import Engine
from relay.discipline.session import CONFIG_FILE, Json
from relay.discipline.tree import write_whole

format_option = click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "sarif"], case_sensitive=False),
    default="text",
    show_default=True,
)
_baseline_option = click.option(
    "--baseline",
    "baseline_file",
    metavar="FILE",
    default=baseline.DEFAULT_FILE,
    show_default=True,
    help="The frozen findings, from the project's root.",
)


def finish(verdict: str, answer: str | Json) -> NoReturn:
    """Print an answer, and exit 0 for pass, 1 for fail and 2 for unknown."""
    click.echo(answer if isinstance(answer, str) else json.dumps(answer, indent=2))
    raise click.exceptions.Exit(("pass", "fail", "unknown").index(verdict))


@contextlib.contextmanager
def engine_for(root: Path) -> Iterator[Engine]:
    """An engine whose failures end the command with their message and status 2."""
    try:
        with Engine(root, os.environ) as engine:
            yield engine
    except (ProjectError, ExtractorError) as error:
        click.echo(f"relay: {output.plain(str(error))}", err=True)
        raise click.exceptions.Exit(2) from None


@click.command()
@root_option
@format_option
@_baseline_option
@click.option("--scope", "scopes", metavar="PATH", multiple=True, help="Only this folder or file.")
def check(root: Path, style: str, baseline_file: str, scopes: tuple[str, ...]) -> None:
    """Apply the rules of conform.toml to the project.

    Exits 0 if it is clean, 1 on a new finding, and 2 if something could not be checked.
    """
    inside = [paths.below(paths.clean(s), root.as_posix()) or paths.clean(s) for s in scopes]
    with Engine(root, os.environ) as engine:
        try:
            report = checks.check(engine.project(), baseline_file, inside)
        except (ProjectError, ExtractorError) as error:
            report = checks.Report(errors=[str(error)])
    if style == "sarif":
        log = output.sarif(report.findings, report.rules, report.errors, report.warnings)
        finish(report.verdict, log)
    finish(report.verdict, report.to_json() if style == "json" else output.check_text(report))


@click.command()
@root_option
@_baseline_option
def freeze(root: Path, baseline_file: str) -> None:
    """Record today's findings, so that only new ones fail."""
    with engine_for(root) as engine:
        project = engine.project()
        if not project.active:
            finish("pass", f"nothing to freeze: {checks.INACTIVE}")
        report = checks.freeze(project, baseline_file)
    for warning in report.warnings:
        click.echo(f"warning: {output.plain(warning)}")
    click.echo(f"froze {output.count(len(report.new), 'finding')} in {baseline_file}")


@click.command()
@root_option
@click.option("--dry-run", is_flag=True, help="Print the proposal and write nothing.")
def init(root: Path, dry_run: bool) -> None:
    """Propose a conform.toml for an existing module."""
    with engine_for(root) as engine:
        if not dry_run and (root / CONFIG_FILE).exists():
            raise ProjectError(f"{CONFIG_FILE} exists; `relay init --dry-run` prints a proposal")
        text = proposal.propose(engine.project({CONFIG_FILE: None}))
        if dry_run:
            click.echo(text, nl=False)
            return
        report = checks.check(engine.project({CONFIG_FILE: text}))
        write_whole(root / CONFIG_FILE, text)
    click.echo(f"wrote {CONFIG_FILE}; review its cells_dir, seams_pkg and registry_pkg")
    if report.verdict != "pass":
        click.echo(
            f"`relay check` has {output.count(len(report.new), 'finding')} and "
            f"{output.count(len(report.errors), 'error')} to show; `relay freeze` accepts findings"
        )
