"""`relay floor` and `relay build`."""

import contextlib
import math
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import click
from filelock import FileLock

from relay.agents.resident import control, place
from relay.agents.roots import shared_root
from relay.base import git
from relay.base.errors import ProjectError
from relay.base.model import Finding, Verdict
from relay.base.settings import split_tags
from relay.cli import caller
from relay.cli.common import session_options
from relay.cli.conform import engine_for, finish, format_option, root_above, root_option
from relay.discipline import output
from relay.discipline.config import STRICT_STEPS
from relay.discipline.project import Engine, Project
from relay.floor import api, fast, full, results, since, waivers
from relay.floor.comments import Author
from relay.floor.revision import Revision, cache_for, with_snapshots
from relay.floor.schedule import Progress, Reporter
from relay.floor.toolbox import with_flags
from relay.go.tool import require_go

_SECONDS_BETWEEN_LINES = 5
_CLEAR_LINE = "\r\x1b[K"


def _command_line(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(text or "", posix=os.name != "nt"))
    except ValueError as error:
        raise click.BadParameter(f"{error}; write it as for a shell") from None
    if text is not None and not words:
        raise click.BadParameter("it is empty; name a command that answers a prompt on stdin")
    return words


@click.command()
@root_option
@format_option
@click.option("--since", "ref", metavar="REF", help="Fail only on what is new since this revision.")
@click.option(
    "--accept",
    "accepted",
    metavar="KIND[:NAME]",
    multiple=True,
    help=f"With --since: let an intended one pass. The kinds: {', '.join(waivers.KINDS)}.",
)
@click.option("--fast", "is_fast", is_flag=True, help="Run no test, and check only what changed.")
@click.option("--pin", is_flag=True, help=f"Write the exported API to {api.PIN_FILE}, and stop.")
@click.option("--strict", is_flag=True, help=f"Also run {', '.join(STRICT_STEPS)}.")
@click.option(
    "--comments",
    "author",
    metavar="COMMAND",
    callback=_command_line,
    help="Have COMMAND write a test from each doc comment, and run what it wrote.",
)
@click.option(
    "--comments-timeout",
    "seconds",
    metavar="SECONDS",
    type=click.IntRange(1, 86400),
    default=120,
    show_default=True,
    help="For each run of COMMAND, and of its test.",
)
@click.option("--race", is_flag=True, help="Run the tests under the race detector.")
@click.option(
    "--coverage",
    metavar="PERCENT",
    type=click.FloatRange(0, 100),
    help="The least share of statements that the tests must run.",
)
@click.option("--mutation", is_flag=True, help="Fail on each mutant that the tests let live.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first violation.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
@session_options
def floor(
    root: Path | None,
    style: str,
    ref: str | None,
    accepted: tuple[str, ...],
    is_fast: bool,
    pin: bool,
    strict: bool,
    author: tuple[str, ...],
    seconds: int,
    race: bool,
    coverage: float | None,
    mutation: bool,
    fail_fast: bool,
    quiet: bool,
) -> None:
    """Say whether the work is done: gofmt, vet, tests, staticcheck, conform, specmap, test-gate.

    Exits 0 if everything ran and passed, 1 on a violation, and 2 if something could not run.

    \b
    Examples:
      relay floor --since main
      relay floor --since main --strict --accept api
      relay floor --race --coverage 80
    """
    extras = full.Extras(
        race, coverage, mutation, strict, Author(author, seconds) if author else None
    )
    if coverage is not None and math.isnan(coverage):
        raise click.UsageError("--coverage takes a number from 0 to 100")
    if is_fast + pin + (extras != full.Extras()) > 1:
        raise click.UsageError("give only one of --fast, --pin and the options that add checks")
    if pin and ref is not None:
        raise click.UsageError("--pin takes no --since")
    if accepted and (ref is None or is_fast):
        raise click.UsageError("--accept needs --since, without --fast")
    for kind in (name.partition(":")[0] for name in accepted):
        if kind not in waivers.KINDS:
            raise click.UsageError(
                f"--accept takes no {kind!r}; name one of {', '.join(waivers.KINDS)}"
            )
    root = root or root_above()
    with engine_for(root) as engine:
        if pin:
            count = output.count(api.pin(engine.project()), "declaration")
            finish("pass", f"pinned {count} in {api.PIN_FILE}")
        reporter = Reporter(show=teller(style, quiet=quiet), fail_fast=fail_fast)
        steps = _steps(engine, ref, accepted, None if is_fast else extras, reporter, quiet)
    mode, verdict = _mode(is_fast, ref), results.verdict(steps)
    if style == "text":
        finish(verdict, results.as_text(steps, mode, reporter.told))
    finish(
        verdict, results.as_json(steps, mode) if style == "json" else results.as_sarif(steps, root)
    )


class _Build(click.Command):
    """Our options come first, and all the rest is go's: -v and -race too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = 0
        while args[at:] and args[at].partition("=")[0] in (
            "--full",
            "--since",
            "--root",
            "--help",
            "-h",
        ):
            at += 2 if args[at] in ("--since", "--root") else 1
        rest = args[at:]
        return super().parse_args(
            ctx, args[:at] + (["--", *rest] if rest and rest[0] != "--" else rest)
        )


@click.command(cls=_Build)
@click.option("--full", "is_full", is_flag=True, help="Run the full floor, not --fast.")
@click.option("--since", "ref", metavar="REF", help="As for `relay floor`.")
@root_option
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def build(is_full: bool, ref: str | None, root: Path | None, args: tuple[str, ...]) -> None:
    """Run `relay floor --fast`, and only if it passes, `go build ARGS`.

    The floor's report goes to stderr. Exits as the floor does, or else as go does.

    \b
    Example:
      relay build --full -o bin/ ./cmd/...
    """
    flags = {
        name.lstrip("-"): value if equals else following
        for word, following in zip(args, [*args[1:], ""], strict=False)
        for name, equals, value in [word.partition("=")]
        if name.startswith("-")
    }
    if "tags" in flags:
        os.environ["GO_AI_NATIVE_TAGS"] = flags["tags"]
    with engine_for(root or root_above(Path(flags.get("C", ".")))) as engine:
        reporter = Reporter(show=teller("stderr", quiet=False))
        steps = _steps(engine, ref, (), full.Extras() if is_full else None, reporter, quiet=False)
    click.echo(results.as_text(steps, _mode(not is_full, ref), reporter.told), err=True)
    if (verdict := results.verdict(steps)) != "pass":
        raise click.exceptions.Exit(1 if verdict == "fail" else 2)
    # Tags given before the verb are the build's too.
    tags = os.environ.get("GO_AI_NATIVE_TAGS", "")
    env: Mapping[str, str] = os.environ
    if tags:
        env = with_flags(engine.reader.toolchain.env, f"-tags={','.join(split_tags(tags))}")
    raise click.exceptions.Exit(subprocess.call([require_go(env), "build", *args], env=env))


def _mode(is_fast: bool, ref: str | None) -> str:
    return "fast" if is_fast else "full" if ref is None else "since"


def teller(style: str, *, quiet: bool) -> Callable[[Finding], None]:
    """Text goes out as it becomes known. Beside another format, it is progress on stderr."""

    def show(found: Finding) -> None:
        if sys.stderr.isatty():
            click.echo(_CLEAR_LINE, err=True, nl=False)
        if style == "text" or not quiet:
            click.echo(results.violation_text(found), err=style != "text")

    return show


@dataclass(frozen=True)
class RelayOf:
    """The resident relay of a project."""

    root: Path
    user: caller.Caller

    def judge(self, file: str) -> Verdict:
        params = {"file": file, "confirm": False if file == "." else None}
        return cast(Verdict, self.user.ask(self.root, "validate", params, "cli"))

    def is_warm(self) -> bool:
        shared = Path(shared_root(str(self.root)))
        return place.is_wanted(os.environ) and bool(control.running(shared, os.environ))


def _steps(
    engine: Engine,
    ref: str | None,
    accepted: Sequence[str],
    extras: full.Extras | None,
    reporter: Reporter,
    quiet: bool,
) -> list[results.Step]:
    """With no `extras`, those of --fast, which are all told at the end."""
    if not quiet:
        reporter.progress = _progress()
    try:
        if extras is None:
            return _fast(engine.project(), ref, Reporter(reporter.progress))
        if ref is None:
            return full.run(engine.project(), extras, reporter)
        with _revision(engine.root, ref) as earlier:
            return since.run(engine, os.environ, earlier, extras, accepted, reporter)
    except ProjectError as error:
        return [results.Step("setup", errors=[str(error)])]


def _fast(project: Project, ref: str | None, reporter: Reporter) -> list[results.Step]:
    root = project.tree.root
    relay = RelayOf(root, caller.current())
    changed = git.changed_files(root, with_snapshots(os.environ) if ref else os.environ, ref)
    steps = fast.run(
        project, changed, relay.judge, reporter, by_hunk=ref is not None, is_warm=relay.is_warm
    )
    if ref is not None and results.verdict(steps) == "fail":
        with _revision(root, ref) as earlier:
            since.excuse_old(steps, project, os.environ, earlier)
    return steps


@contextlib.contextmanager
def _revision(root: Path, ref: str) -> Iterator[Revision]:
    """Its copies are always at one path, for the sake of go's caches, so runs queue."""
    folder = cache_for(root, "copies")
    with FileLock(folder.with_suffix(".lock")):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield Revision(root, os.environ, ref, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _progress() -> Progress:
    """On a terminal, one line that is kept up to date; elsewhere, a line every few seconds."""
    shown = 0.0

    def show(running: Sequence[str], seconds: float) -> None:
        nonlocal shown
        line = f"{seconds:.0f} s: running {', '.join(running)}" if running else ""
        if sys.stderr.isatty():
            click.echo(_CLEAR_LINE + line, err=True, nl=False)
        elif line and seconds - shown >= _SECONDS_BETWEEN_LINES:
            shown = seconds
            click.echo(line, err=True)

    return show
