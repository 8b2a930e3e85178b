"""The command line. Each command imports what it needs, so that none pays for another."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from ._errors import ReplayError
from ._rules import Rules
from ._stdio import leave

_Command = Callable[..., None]
_FILE = click.Path(dir_okay=False)

_root_option = click.option(
    "--root",
    metavar="DIR",
    help="The workspace root. Default: the one in `initialize`, else the working directory.",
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
    @functools.wraps(command)
    def with_rules(
        ignore: list[str], redact: list[str], drop: list[str], var: list[str], **others: Any
    ) -> None:
        variables = dict(map(_variable, var))
        command(rules=Rules(ignore=ignore, redact=redact, drop=drop, variables=variables), **others)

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
            click.echo(f"replay: {error}", err=True)
            ctx.exit(2)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gopls-relay")
def cli() -> None:
    """Record a language server once; replay it in tests with the server absent."""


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
    from ._record import record

    leave(record(server, output, root=root, rules=rules, profile=profile))


@cli.command()
@click.argument("transcript", type=_FILE)
@_root_option
@click.option("--strict", is_flag=True, help="Also fail on recorded messages that never came.")
@click.option(
    "--fault",
    multiple=True,
    metavar="KIND@WHERE",
    help="Misbehave at METHOD, METHOD#N or message N. KIND is crash, hang, delay=SECONDS, "
    "truncate, garbage, error or late.",
)
@_rule_options
def serve(transcript: str, root: str | None, strict: bool, fault: list[str], rules: Rules) -> None:
    """Be the recorded server, on standard input and output."""
    from ._serve import serve

    leave(serve(transcript, root=root, rules=rules, faults=fault, strict=strict))
