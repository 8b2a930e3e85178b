"""Options that several verbs share."""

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
