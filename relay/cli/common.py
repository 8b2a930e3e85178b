"""Options that several verbs share."""

import os
from pathlib import Path

import click


def _root(ctx: click.Context, _: click.Parameter, value: Path | None) -> Path:
    root: Path = value or (ctx.parent and ctx.parent.params.get("root")) or Path()
    if not root.is_dir():
        raise click.BadParameter(f"{root} is not a folder; name the Go project's folder")
    return root.resolve()


# Passes `root`, an absolute path. It is accepted before the verb too.
root_option = click.option(
    "--root",
    type=click.Path(path_type=Path),
    callback=_root,
    help="The project's folder [default: .]",
)


def _tags(ctx: click.Context, _: click.Parameter, value: str | None) -> str | None:
    return value or (ctx.parent.params.get("tags") if ctx.parent else None)


tags_option = click.option(
    "--tags", metavar="A,B", callback=_tags, help="Build tags, as for `go build -tags`."
)


def session_env(tags: str | None) -> dict[str, str]:
    """The environment of a session, which is where all its settings are."""
    return dict(os.environ) | ({"GO_AI_NATIVE_TAGS": tags} if tags else {})
