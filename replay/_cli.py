"""The verbs and options of `replay`."""

import functools
import io
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import replay
from replay._format.errors import ReplayError
from replay._format.files import replace_file
from replay._format.messages import StrPath
from replay._format.rules import LISTS, Rules
from replay._format.streams import OUT_OF_MEMORY, leave
from replay._format.transcript import transcripts_in
from replay._inspect.html import render_html
from replay._inspect.terminal import render_text
from replay._inspect.timeline import headline, select, timeline
from replay._play.causes import once_each
from replay._play.faults import Fault, refuse_unreachable
from replay._play.serve import Server
from replay._play.shelf import MODES, default_mode
from replay._play.textdiff import printable
from replay._record import proxy

_Command = Callable[..., None]
_FILE = click.Path(dir_okay=False)
_SECONDS = click.FloatRange(0, 86_400)
_CHECK_RULES = (
    "format",
    "jsonrpc",
    "shape",
    "lifecycle",
    "unanswered",
    "version",
    "home",
    "secret",
    "cut-off",
)

_root_option = click.option(
    "--root",
    metavar="DIR",
    help="The workspace root. Default: the one in `initialize`, else the working directory.",
)
_strict_option = click.option(
    "--strict", is_flag=True, help="Also fail on recorded messages that never came."
)
_fault_option = click.option(
    "--fault",
    multiple=True,
    metavar="KIND@WHERE",
    help="Misbehave at METHOD, METHOD#N or message N. KIND is crash, hang, delay=SECONDS, "
    "truncate, garbage, error or late.",
)
_pace_option = click.option(
    "--pace",
    metavar="FACTOR|CAPms",
    help="Keep the server's recorded pauses: scaled, as by 1 or 0.1, or capped, as at 20ms.",
)
_published_option = click.option(
    "--published", is_flag=True, help="Compare gopls's pushed diagnostics even with no barrier."
)


def _rule_options(command: _Command) -> _Command:
    """Add the options that make up `Rules`, and pass them on as `rules`."""

    @click.option("--ignore", multiple=True, metavar="FIELD", help="Do not compare this field.")
    @click.option("--redact", multiple=True, metavar="FIELD", help="Do not store this field.")
    @click.option("--drop", multiple=True, metavar="METHOD", help="Leave out this notification.")
    @click.option(
        "--var",
        multiple=True,
        metavar="NAME[=VALUE]",
        help="Store VALUE, by default the environment's, as ${NAME}.",
    )
    @click.option(
        "--exclude",
        multiple=True,
        metavar="GLOB",
        help="Leave these files out of the workspace's fingerprint.",
    )
    @functools.wraps(command)
    def with_rules(var: list[str], **others: Any) -> None:
        lists = {name: others.pop(name) for name in LISTS}
        command(rules=Rules(variables=dict(map(_variable, var)), **lists), **others)

    return with_rules


def _variable(text: str) -> tuple[str, str]:
    name, given, value = text.partition("=")
    if not given and name not in os.environ:
        raise ReplayError(f"--var {name}: it is not in the environment; set it or use {name}=VALUE")
    return name, value if given else os.environ[name]


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ReplayError as error:
            click.echo(printable(f"replay: {error}"), err=True)
        except MemoryError:
            click.echo(f"replay: {OUT_OF_MEMORY}", err=True)
        raise SystemExit(2)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(replay.__version__, prog_name="replay")
def cli() -> None:
    """Record a language server once; replay it in tests with the server absent."""


def _suite_arguments(command: _Command) -> _Command:
    """Add what `run` and `drift` have in common, and pass the options on as `given`."""

    @click.option(
        "--as",
        "servers",
        multiple=True,
        metavar="NAME[=PROGRAM]",
        help="The server's name on PATH. PROGRAM is what to record, if not that. "
        "Default: those in FOLDER/replay.toml.",
    )
    @click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
    @click.argument("command", nargs=-1, required=True)
    @_root_option
    @_rule_options
    @functools.wraps(command)
    def with_settings(
        servers: list[str], root: str | None, rules: Rules, pace: str | None = None, **others: Any
    ) -> None:
        from replay._suite.settings import Settings, programs

        given = Settings(
            servers=programs(servers, "--as"),
            rules=rules,
            variables=tuple(rules.variables),
            pace=pace,
            root=root,
        )
        command(given=given, **others)

    return with_settings


@cli.command()
@_suite_arguments
@click.option(
    "--record",
    "mode",
    type=click.Choice(MODES),
    help="Nothing; all if FOLDER has none yet; what is new or changed; or all again. "
    "Default: none if $CI is set, else once.",
)
@click.option("--keep-failed", is_flag=True, help="Keep the recordings of a command that fails.")
@click.option("--prune", is_flag=True, help="Delete what this whole, passing run did not use.")
@click.option("-v", "--verbose", is_flag=True, help="Also list the races of a run that passes.")
@_strict_option
@_pace_option
def run(mode: str | None, **options: Any) -> None:
    """Run `-- COMMAND` with its server replayed from FOLDER, or recorded into it.

    Fails if the command does, or on a mismatch.
    """
    from replay._suite.run import run as run_suite

    sys.exit(run_suite(mode=mode or default_mode(), **options))


@cli.command()
@_suite_arguments
@_published_option
def drift(**options: Any) -> None:
    """Run `-- COMMAND` on its live server, and say how that differs from FOLDER.

    Changes no file. Fails if the command does, or on a difference.
    """
    from replay._suite.drift import drift as find_drift

    status, found = find_drift(**options)
    _report(once_each(found), "difference", status=status)


@cli.command(context_settings={"allow_interspersed_args": False})
@click.option("-o", "--output", required=True, type=_FILE, help="The transcript to write.")
@_root_option
@click.option(
    "--profile",
    type=click.Choice(["gopls", "none"]),
    help="What to scrub from the server's output. Default: by the server's name.",
)
@click.argument("server", nargs=-1, required=True)
@_rule_options
def record(
    output: str, root: str | None, profile: str | None, server: list[str], rules: Rules
) -> None:
    """Run SERVER on standard input and output, and record the session."""
    leave(proxy.record(server, output, root=root, rules=rules, profile=profile))


@cli.command()
@click.argument("transcript", type=_FILE)
@_root_option
@_strict_option
@_fault_option
@_pace_option
@click.option("--save", type=_FILE, help="After a mismatch, keep the session as a transcript.")
@click.option("--stdio", is_flag=True, expose_value=False, help="Ignored; some clients add it.")
@click.option("--clientProcessId", metavar="PID", expose_value=False, help="Likewise.")
@_rule_options
def serve(transcript: str, fault: list[str], **options: Any) -> None:
    """Be the recorded server, on standard input and output."""
    if fault:
        refuse_unreachable([Fault(spec) for spec in fault], [replay.read_transcript(transcript)])
    if options["save"]:
        _refuse_same_file(transcript, options["save"])
    leave(Server(transcript, faults=fault, **options).run())


@cli.command()
@click.argument("path", type=_FILE)
@click.argument("transcript", type=_FILE)
@click.argument("server", nargs=-1)
@_root_option
@_strict_option
@_fault_option
@_pace_option
@_rule_options
def shim(path: str, transcript: str, server: list[str], fault: list[str], **options: Any) -> None:
    """Write an executable that stands in for a server.

    It replays TRANSCRIPT, or with `-- SERVER` records it. Name it like the server and put its
    folder first on the client's search path. `--fault 2:crash@1` is for the second launch alone.
    """
    faults: dict[int, list[str]] = {}
    for spec in fault:
        launch, colon, rest = spec.partition(":")
        numbered = bool(colon) and launch.isdecimal()
        faults.setdefault(int(launch) if numbered else 0, []).append(rest if numbered else spec)
    if not server:
        replay.read_transcript(transcript)
    replay.write_shim(path, transcript, record=server or None, faults=faults, **options)


@cli.command()
@click.argument("shim", type=click.Path(dir_okay=False, path_type=Path))
def problems(shim: Path) -> None:
    """Print the mismatches of a shim's launches. Exits 1 if there are any."""
    for note in replay.Shim(shim).notes():
        click.echo(printable(note), err=True)
    _report(once_each(replay.Shim(shim).causes()), "problem")


@cli.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--allow", multiple=True, type=click.Choice(_CHECK_RULES), help="Do not report this rule."
)
def check(paths: list[Path], allow: list[str]) -> None:
    """Check transcripts for format, LSP conformance and leaks.

    A PATH is a transcript or a folder of them. Exits 1 on a finding.
    """
    found = []
    for path in paths:
        for file in transcripts_in(path):
            try:
                found += [
                    str(one) for one in replay.check_transcript(file) if one.rule not in allow
                ]
            except ReplayError as error:
                found.append(str(error))
    _report(found, "finding", between="\n")


@cli.command()
@click.argument("a", type=click.Path())
@click.argument("b", type=click.Path())
@_published_option
@_rule_options
def diff(a: str, b: str, published: bool, rules: Rules) -> None:
    """Compare two transcripts, or folders of them, by meaning. Exits 1 if they differ."""
    found = replay.diff_transcripts(a, b, rules=rules, published=published)
    _report(once_each(found), "difference")


@cli.command()
@click.argument("transcript", type=_FILE)
@click.argument("server", nargs=-1, required=True)
@click.option("--root", default=".", metavar="DIR", help="The workspace. Default: here.")
@click.option("-o", "--output", type=_FILE, help="Keep the new session as a transcript.")
@click.option("--timeout", type=_SECONDS, default=60, help="Seconds to wait for an answer.")
@click.option("--settle", type=_SECONDS, default=3, help="Seconds of silence that end other waits.")
@_published_option
@_rule_options
def verify(transcript: str, server: list[str], **options: Any) -> None:
    """Play TRANSCRIPT's client at a live `-- SERVER`. Exits 1 if it has drifted."""
    _report(replay.verify_transcript(transcript, server, **options), "difference")


@cli.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("-m", "--method", multiple=True, metavar="GLOB", help="Only these methods.")
@click.option("--from", "sender", type=click.Choice(["client", "server"]), help="Only this side.")
@click.option("--grep", default="", metavar="TEXT", help="Only messages that hold this text.")
@click.option("-p", "--payloads", is_flag=True, help="Print each message whole.")
@click.option(
    "--html",
    type=click.Path(path_type=Path),
    help="Write a page instead; for a folder, a folder of them.",
)
def show(
    path: Path, method: list[str], sender: str | None, grep: str, payloads: bool, html: Path | None
) -> None:
    """Print a timeline, and the latency of each method, for a transcript or a folder of them."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    methods, shown = set(), False
    for file in transcripts_in(path):
        session = replay.read_transcript(file)
        rows = select(timeline(session), method, sender, grep)
        methods |= {entry.method for entry in session.entries if entry.method}
        shown |= bool(rows)
        if html:
            page = html if file == path else html / file.relative_to(path).with_suffix(".html")
            _refuse_same_file(file, page)
            replace_file(page, render_html(session, rows).encode())
        elif rows or file == path:
            text = "\n".join(render_text(session, rows, width=width, payloads=payloads))
            click.echo(text if file == path else f"== {printable(str(file))}\n{text}\n")
    if methods and not shown:
        names = ", ".join(sorted(methods))
        click.echo(printable(f"no message matches; the methods are: {names}"), err=True)


@cli.command("import")
@click.argument("trace", type=_FILE)
@click.option("-o", "--output", required=True, type=_FILE, help="The transcript to write.")
@click.option("--root", metavar="DIR", help="The trace's workspace root, if it lacks `initialize`.")
@click.option("--server", metavar="NAME", help="The one to take, where a Helix log has several.")
@_rule_options
def import_(trace: str, output: str, **options: Any) -> None:
    """Turn a log into a transcript.

    TRACE is from `gopls -rpc.trace`, `hx -v`, Neovim at level debug, or VS Code at verbose.
    """
    _refuse_same_file(trace, output)
    transcript = replay.import_trace(trace, output, **options)
    click.echo(printable(f"{output}: {headline(transcript)}"))
    for field in transcript.header.get("masked", ()):
        click.echo(printable(f"replay: masked a secret in {field}"), err=True)


def _refuse_same_file(source: StrPath, output: StrPath) -> None:
    if Path(source).resolve() == Path(output).resolve():
        raise ReplayError(f"{output} is also the input; write to another file")


def _report(found: list[str], noun: str, between: str = "\n\n", status: int = 0) -> None:
    if found:
        click.echo(printable(between.join(found)))
    click.echo(f"{len(found) or 'no'} {noun}{'s' * (len(found) != 1)}", err=True)
    sys.exit(status or int(bool(found)))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a pipe on Windows would take the local code page
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # On Windows, click would expand `*`, `~` and `%NAME%` in rules and in the user's command.
    cli(prog_name="replay", windows_expand_args=False)
