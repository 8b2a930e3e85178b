"""`relay status` and `relay stop`."""

import os
from pathlib import Path

import click

from relay.agents import frames
from relay.agents.resident import control, place
from relay.agents.roots import shared_root
from relay.cli import caller
from relay.cli.common import root_option, text_or_json_option

_all_option = click.option("--all", "everywhere", is_flag=True, help="Those of every root.")

_DESCRIPTION = """\
{root}
  relay    {version}, pid {pid}, up {up_seconds} s; ends after {idle_seconds_left} s more of quiet
  gopls    {gopls_state}
  memory   {memory_mb} MB, with gopls
  queries  {queries} ({cancelled} cancelled); {clients} in progress
  socket   {socket}
  log      {log}"""


@click.command()
@root_option
@_all_option
@text_or_json_option
def status(root: Path, everywhere: bool, as_text: bool) -> None:
    """Show the resident relay of this root. Exits 0 if one is running, else 1.

    \b
    Examples:
      relay status
      relay status --all --format json
    """
    user = caller.current()
    found = [each for at in _roots(root, everywhere) for each in control.running(at, os.environ)]
    if not as_text:
        user.write(frames.encode({"running": found}), False)
    elif found:
        user.say("\n".join(map(_describe, found)))
    else:
        reason = place.why_unwanted(os.environ)
        outlook = f"none is used, since {reason}" if reason else "the next query starts one"
        user.say(f"{_nothing(root, everywhere)}; {outlook}")
    raise SystemExit(0 if found else 1)


@click.command()
@root_option
@_all_option
def stop(root: Path, everywhere: bool) -> None:
    """End the resident relay of this root, and its gopls.

    \b
    Examples:
      relay stop
      relay stop --all
    """
    stopped = [each for at in _roots(root, everywhere) for each in control.stop(at, os.environ)]
    lines = [f"stopped the resident relay of {each['root']}" for each in stopped]
    caller.current().say("\n".join(lines) or _nothing(root, everywhere))


def _roots(root: Path, everywhere: bool) -> list[Path | None]:
    """A hook that is given --root has a resident relay of exactly that folder."""
    return [None] if everywhere else [*sorted({root, Path(shared_root(str(root)))})]


def _describe(found: control.Status) -> str:
    state = f"{found['gopls']}, pid {found['gopls_pid']}" if found["gopls_pid"] else "not running"
    return _DESCRIPTION.format(gopls_state=state, **{"memory_mb": "?"} | found)


def _nothing(root: Path, everywhere: bool) -> str:
    if everywhere:
        return "no resident relay is running"
    return f"no resident relay is running for {root} (--all covers other roots)"
