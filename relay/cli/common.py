"""Options that several verbs share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from relay.agents import verbose
from relay.agents.resident import place
from relay.cli import caller

F = TypeVar("F", bound=Callable[..., Any])


def _given_root(ctx: click.Context, _: click.Parameter, value: Path | None) -> Path | None:
    value = value or (ctx.parent.params.get("root") if ctx.parent else None)
    return value and _folder(value)


def _root(ctx: click.Context, param: click.Parameter, value: Path | None) -> Path:
    return _given_root(ctx, param, value) or _folder(Path())


def _folder(given: Path) -> Path:
    root = caller.current().cwd / given
    if not root.is_dir():
        raise click.BadParameter(f"{given} is not a folder; name the Go project's folder")
    return root.resolve()


# Passes `root`, an absolute path. It is accepted before the verb too.
root_option = click.option(
    "--root",
    type=click.Path(path_type=Path),
    callback=_root,
    help="The project's folder [default: .]",
)


def optional_root(default: str) -> Callable[[F], F]:
    """As `root_option`, for a verb that finds a root itself: it passes None if none is given."""
    text = f"The project's folder [default: {default}]"
    return click.option("--root", type=click.Path(path_type=Path), callback=_given_root, help=text)


def _setting(flag: str, variable: str, **attributes: Any) -> Callable[[F], F]:
    """An option that stands for a variable: a session's settings are all in its environment."""

    def apply(ctx: click.Context, _: click.Parameter, value: str | bool | None) -> None:
        if not value or ctx.resilient_parsing:
            return
        env = caller.current().env
        old = env.get(variable)
        env[variable] = "off" if value is True else value
        ctx.call_on_close(lambda: env.pop(variable) if old is None else env.update({variable: old}))

    return click.option(flag, expose_value=False, callback=apply, **attributes)


tags_option = _setting(
    "--tags", "GO_AI_NATIVE_TAGS", metavar="A,B", help="Build tags, as for `go build -tags`."
)
_no_daemon_option = _setting(
    "--no-daemon", place.SWITCH, is_flag=True, help="Use no resident relay."
)
_record_option = _setting(
    "--record",
    "GO_AI_NATIVE_RECORD",
    type=click.Path(dir_okay=False),
    metavar="T.jsonl",
    help="Record the exchange with gopls, for a bug report.",
)


def session_options(command: F) -> F:
    """--tags, --no-daemon and --record, which are accepted before the verb too."""
    return tags_option(_no_daemon_option(_record_option(command)))


def _show_steps(ctx: click.Context, _: click.Parameter, given: bool) -> None:
    user = caller.current()
    if given:
        user.env[verbose.SWITCH] = "on"
    if ctx.parent:
        say = functools.partial(user.say, err=True)
        ctx.with_resource(verbose.shown(user.env, say, this_thread=user.is_guest))


# Of every verb, and accepted before it too.
VERBOSE = click.Option(
    ["-v", "--verbose"],
    is_flag=True,
    expose_value=False,
    callback=_show_steps,
    help="Show each step on stderr.",
)


def _as_text(_: click.Context, __: click.Parameter, style: str | None) -> bool:
    return style == "text" or (style is None and caller.current().on_terminal)


# Passes `as_text`.
text_or_json_option = click.option(
    "--format",
    "as_text",
    type=click.Choice(["json", "text"], case_sensitive=False),
    callback=_as_text,
    help="[default: text on a terminal, else json]",
)
