"""Whoever typed the command line: this process, or a client of the resident relay."""

import os
import sys
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from relay.agents.hook import events
from relay.agents.inputs import Inputs
from relay.agents.resident import ask
from relay.agents.resident.jobs import Ask, Job
from relay.agents.roots import shared_root
from relay.base.model import Result


@dataclass(frozen=True)
class Caller:
    """A command that the resident relay can run touches the world through this alone."""

    env: MutableMapping[str, str]
    cwd: Path
    on_terminal: bool
    # (a file, or - for stdin) -> its bytes, cut just past the limit
    read: Callable[[str], bytes]
    # The host's event on stdin.
    event: Callable[[], events.Event]
    # (data, whether it is for stderr)
    write: Callable[[bytes, bool], None]
    # (root, job) -> its result
    run: Callable[[Path, Job[Any]], Any]
    # Whether the process serves others too.
    is_guest: bool = False

    def ask(self, folder: Path, op: str, params: object, transport: str) -> Result:
        """Ask the session that serves a folder, in that folder's file names."""
        folder = folder.resolve()
        root = Path(shared_root(str(folder)))
        result: Result = self.run(root, Ask(op, params, transport, folder))
        return result

    def say(self, text: str, *, err: bool = False) -> None:
        self.write(text.encode(errors="replace") + b"\n", err)


def this_process(inputs: Inputs) -> Caller:
    return Caller(
        env=os.environ,
        cwd=Path(),
        on_terminal=bool(sys.stdout and sys.stdout.isatty()),
        read=inputs.read,
        event=lambda: inputs.event or events.read(inputs.piped()),
        write=lambda data, err: click.echo(data, nl=False, err=err),
        run=partial(ask.run, os.environ),
    )


def current() -> Caller:
    context = click.get_current_context().find_root()
    if not isinstance(context.obj, Caller):
        context.obj = this_process(Inputs())
    caller: Caller = context.obj
    return caller
