"""The four queries as one-shot commands."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import orjson

from relay.agents import frames, text
from relay.agents.lines import explain
from relay.agents.results import to_json
from relay.base.errors import RelayError
from relay.base.limits import LARGEST_INPUT, OVER_THE_LIMIT
from relay.cli import caller
from relay.cli.common import root_option, session_options, text_or_json_option

Command = Callable[..., None]

_SHARED: Sequence[Callable[[Command], Command]] = (
    click.option("--content-from", metavar="PATH|-", help="The file's new text; - is stdin."),
    click.option(
        "--edit", nargs=2, multiple=True, metavar="OLD NEW", help="Replace OLD, found once."
    ),
    click.option("--edits", metavar="JSON", help='Replacements: [{"old":..,"new":..,"all":true}].'),
    click.option(
        "--with",
        "others",
        multiple=True,
        metavar="FILE=PATH|JSON",
        help="Another file of the change, with its new text in PATH; or JSON, as in the protocol.",
    ),
    click.option("--delete", multiple=True, metavar="FILE", help="A file that the change deletes."),
    text_or_json_option,
    root_option,
    session_options,
)
_PLACE = (
    click.option("--position", metavar="L:C", help="Line from 1, character from 0."),
    click.option("--at", metavar="SNIPPET", help="The place where this unique text ends."),
    click.option(
        "--name", help="In place of FILE and a place: store.Order, Order.Cancel, net/http."
    ),
)
_PREFIX = click.option("--prefix", help="Only names that start with this.")


def _query(name: str, *options: Callable[[Command], Command]) -> Callable[[Command], click.Command]:
    def decorate(function: Command) -> click.Command:
        file = click.argument("file", type=click.Path(readable=False), required=False)
        for option in reversed([file, *options, *_SHARED]):
            function = option(function)
        return click.command(name)(function)

    return decorate


@_query(
    "validate",
    click.option(
        "--impact/--no-impact", default=None, help="Also judge other files [default: on]."
    ),
    click.option(
        "--confirm/--no-confirm",
        default=None,
        help="Also run go build and go vet [default: for a folder or the tree].",
    ),
    click.option("--max", type=int, help="List at most so many problems, and count the rest."),
)
def validate(**options: Any) -> None:
    """Judge a change before it is written. Exits 0 on pass, 1 on fail, 2 on unknown or an error.

    With no FILE, or a folder, it lists what is broken there now.

    \b
    Examples:
      relay validate
      relay validate cart/cart.go --content-from - < draft.go
      relay validate cart/cart.go --edit 'func Total(' 'func Sum('
      relay validate cart/cart.go --content-from new.go --with main.go=new_main.go
    """
    _ask("validate", **options)


@_query("scope", *_PLACE, _PREFIX)
def scope(**options: Any) -> None:
    """List the names of a package, or those visible at a place.

    \b
    Examples:
      relay scope cart/cart.go
      relay scope --name strings --prefix Trim
    """
    _ask("scope", **options)


@_query(
    "complete",
    *_PLACE,
    _PREFIX,
    click.option("--max", type=int, help="At most so many [default: 50]."),
)
def complete(**options: Any) -> None:
    """List what can be written at a place, or the members of a named type or package.

    \b
    Examples:
      relay complete main.go --at 'total := cart.'
      relay complete --name cart.Item
    """
    _ask("complete", **options)


@_query("type", *_PLACE)
def type_(**options: Any) -> None:
    """Show the declaration and docs of a name, or of the one at a place.

    \b
    Examples:
      relay type main.go --at 'cart.Total'
      relay type --name cart.Total
    """
    _ask("type", **options)


def _ask(op: str, *, root: Path, as_text: bool, **options: Any) -> None:
    user = caller.current()
    try:
        params = _params(**options)
        result = user.ask(root, op, params, "cli")
    except Exception as failure:
        error = explain(failure)
        if not as_text:
            user.write(frames.encode({"error": error.to_json()}), False)
        raise error from None
    if as_text:
        user.say(text.render(result))
    else:
        user.write(frames.encode(to_json(result)), False)
    raise SystemExit(text.exit_code(result))


def _params(
    *,
    content_from: str | None,
    edit: Sequence[tuple[str, str]],
    edits: str | None,
    others: Sequence[str],
    delete: Sequence[str],
    **plain: Any,
) -> dict[str, Any]:
    replacements = [{"old": old, "new": new} for old, new in edit]
    replacements += _json_list(edits, "--edits") if edits else []
    files: list[Any] = [{"file": file, "delete": True} for file in delete]
    for other in others:
        file, _, source = other.partition("=")
        if other.lstrip().startswith(("{", "[")):
            files += _json_list(other, "--with")
        elif source:
            files.append({"file": file, "content": _read(source)})
        else:
            raise RelayError("protocol", f"--with {other} has no text; write --with FILE=PATH")
    content = None if content_from is None else _read(content_from)
    params = plain | {"content": content, "edits": replacements or None, "with": files or None}
    return {key: value for key, value in params.items() if value is not None}


def _json_list(given: str, flag: str) -> list[Any]:
    try:
        value = orjson.loads(given)
    except orjson.JSONDecodeError as error:
        raise RelayError("protocol", f"{flag} is not JSON ({error}); see --help") from None
    return value if isinstance(value, list) else [value]


def _read(source: str) -> str:
    try:
        data = caller.current().read(source)
        if len(data) > LARGEST_INPUT:
            raise RelayError("protocol", f"{source} is {OVER_THE_LIMIT}; give --edit")
        return data.decode()
    except OSError as error:
        raise RelayError(
            "protocol", f"{source} cannot be read ({error.strerror}); name a file, or - for stdin"
        ) from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RelayError(
            "protocol", f"line {line} of {source} is not UTF-8, which Go requires; save it as UTF-8"
        ) from None
