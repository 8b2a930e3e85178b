"""`relay check`, `relay freeze` and `relay init`."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import click

from go_extract import ExtractorError
from relay.base.errors import ProjectError, RelayError
from relay.base.repository import checkout_of
from relay.base.schema import Json
from relay.cli.common import optional_root
from relay.discipline import baseline, output, proposal, sarif, spelling
from relay.discipline import check as checks
from relay.discipline.config import CONFIG_FILE
from relay.discipline.documents import write_whole
from relay.discipline.project import Engine

root_option = optional_root(f"the nearest with a {CONFIG_FILE}, else with a go.mod")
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


def root_above(start: Path = Path()) -> Path:
    """The project around the working folder. A part of it, judged alone, would have no policy."""
    here = (Path.cwd() / start).resolve()
    top = checkout_of(str(here)) or here.anchor
    folders = [folder for folder in (here, *here.parents) if folder.is_relative_to(top)]
    marked = (
        folder
        for names in ([CONFIG_FILE], ["go.mod", "go.work"])
        for folder in folders
        if any((folder / name).exists() for name in names)
    )
    return next(marked, here)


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
    except (ProjectError, ExtractorError, RelayError) as error:
        cause = error.detail if isinstance(error, RelayError) else str(error)
        click.echo(f"relay: {output.plain(cause)}", err=True)
        raise click.exceptions.Exit(2) from None
    except KeyboardInterrupt:  # click would exit 1, which here means a violation
        raise click.exceptions.Exit(130) from None


@click.command()
@root_option
@format_option
@_baseline_option
@click.option("--scope", "scopes", metavar="PATH", multiple=True, help="Only this folder or file.")
def check(root: Path | None, style: str, baseline_file: str, scopes: tuple[str, ...]) -> None:
    """Apply the rules of conform.toml to the project.

    Exits 0 if it is clean, 1 on a new finding, and 2 if something could not be checked.

    \b
    Examples:
      relay check --scope internal/cells
      relay check --format sarif > conform.sarif
    """
    root = root or root_above()
    inside = [_from_root(scope, root) for scope in scopes]
    with engine_for(root) as engine:
        try:
            report = checks.check(engine.project(), baseline_file, inside)
        except (ProjectError, ExtractorError) as error:
            report = checks.Report(errors=[str(error)])
    if style == "sarif":
        log = sarif.log(root, report.findings, report.rules, report.errors, report.warnings)
        finish(report.verdict, log)
    finish(report.verdict, report.to_json() if style == "json" else output.check_text(report))


def _from_root(scope: str, root: Path) -> str:
    """A path as the shell would complete it, else as the findings spell it."""
    typed = Path(spelling.clean(scope)).resolve()
    if typed.is_relative_to(root) and (typed.exists() or Path(scope).is_absolute()):
        return typed.relative_to(root).as_posix()
    return spelling.clean(scope)


@click.command()
@root_option
@_baseline_option
def freeze(root: Path | None, baseline_file: str) -> None:
    """Record today's findings, so that only new ones fail.

    \b
    Example:
      relay freeze && git add go-ai-native-conform-baseline.json
    """
    with engine_for(root or root_above()) as engine:
        project = engine.project()
        if not project.active:
            finish("pass", f"nothing to freeze: {checks.inactive(project)}")
        report = checks.freeze(project, baseline_file)
    for warning in report.warnings:
        click.echo(f"warning: {output.plain(warning)}")
    click.echo(f"froze {output.count(len(report.new), 'finding')} in {baseline_file}")


@click.command()
@root_option
@click.option("--dry-run", is_flag=True, help="Print the proposal and write nothing.")
def init(root: Path | None, dry_run: bool) -> None:
    """Propose a conform.toml for an existing module.

    \b
    Example:
      relay init --dry-run
    """
    root = root or root_above()
    with engine_for(root) as engine:
        if not dry_run and (root / CONFIG_FILE).exists():
            raise ProjectError(f"{root / CONFIG_FILE} exists; --dry-run prints a proposal")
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
