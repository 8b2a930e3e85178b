"""What a resident relay's process runs: the server, and in it the command lines of its clients."""

import sys
from pathlib import Path

import click

from relay.agents.hook.events import Event
from relay.agents.resident import server
from relay.agents.resident.connection import ClientRequest
from relay.agents.resident.session import Declined
from relay.base.schema import Json
from relay.cli import quick
from relay.cli.caller import Caller
from relay.cli.main import cli


def _command(connection: ClientRequest) -> Json:
    """Run the command that the client's own process would, on the client's behalf."""
    request, streams = connection.request, {False: b"", True: b""}

    def write(data: bytes, err: bool) -> None:
        streams[err] += data

    if quick.verb_of(request["argv"]) is None:
        raise Declined
    caller = Caller(
        env=connection.env,
        cwd=Path(request["cwd"]),
        on_terminal=request["on_terminal"],
        read=connection.read,
        event=lambda: Event.unpack(request["event"]),
        write=write,
        run=connection.do,
        is_guest=True,
    )
    try:
        status = cli.main(
            request["argv"], "relay", standalone_mode=False, obj=caller, help_option_names=[]
        )
    except SystemExit as ending:
        status = ending.code
    except (click.ClickException, click.Abort):
        raise Declined from None  # help and usage are for the client's terminal
    return {"stdout": streams[False], "stderr": streams[True], "status": status or 0}


if __name__ == "__main__":
    server.main(_command, *sys.argv[2:])
