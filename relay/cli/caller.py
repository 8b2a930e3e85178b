"""Whoever typed the command line: this process, or a client of the resident relay."""

import os
import sys
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from pathlib import Path

import click

from relay.agents.inputs import Inputs
from relay.agents.resident.ask import ask
from relay.base.model import Result


@dataclass(frozen=True)
class Caller:
    """A command that the resident relay can run touches the world through this alone."""

    env: MutableMapping[str, str]
    cwd: Path
    on_terminal: bool
    # (a file, or - for stdin) -> its bytes, cut just past the limit
    read: Callable[[str], bytes]
    # (data, whether it is for stderr)
    write: Callable[[bytes, bool], None]
    # (root, op, params, transport) -> the result
    ask: Callable[[Path, str, object, str], Result]

    def say(self, text: str, *, err: bool = False) -> None:
        self.write(text.encode(errors="replace") + b"\n", err)


def this_process(inputs: Inputs) -> Caller:
    return Caller(
        env=os.environ,
        cwd=Path(),
        on_terminal=bool(sys.stdout and sys.stdout.isatty()),
        read=inputs.read,
        write=lambda data, err: click.echo(data, nl=False, err=err),
        ask=lambda root, op, params, door: ask(root, op, params, door, os.environ),
    )


def current() -> Caller:
    context = click.get_current_context().find_root()
    if not isinstance(context.obj, Caller):
        context.obj = this_process(Inputs())
    caller: Caller = context.obj
    return caller
