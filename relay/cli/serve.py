"""`relay serve`."""

import contextlib
import itertools
import os
import sys
import threading
from pathlib import Path

import click

from relay.agents import frames, lines
from relay.agents.hook import marks
from relay.agents.mcp.roots import Roots
from relay.agents.recording import recorded
from relay.agents.resident import place
from relay.base.errors import RelayError
from relay.cli.common import optional_root, session_options
from relay.oracle.core import Core

_GREETING_SECONDS = 0.5


@click.command()
@click.option("--quiet-outside-go", is_flag=True, help="Offer no MCP tool outside a Go project.")
@optional_root("the MCP host's roots, else .")
@session_options
def serve(quiet_outside_go: bool, root: Path | None) -> None:
    """Answer on stdin and stdout, in MCP or TCG-PROTOCOL-GO.

    The first line decides: one with "jsonrpc" starts MCP, any other starts TCG.

    \b
    Example:
      echo '{"proto":1,"id":1,"op":"validate","params":{"file":"a.go"}}' | relay serve
    """
    out = sys.stdout.buffer
    with (
        recorded(dict(os.environ)) as env,
        contextlib.closing(Roots(root, root or Path().resolve(), env)) as roots,
    ):
        oracle, failures = roots.oracle(roots.home), list[RelayError]()
        # gopls loads the workspace while a client is silent. An MCP host speaks at once.
        delay = _GREETING_SECONDS if place.is_wanted(env) else 0.0
        starting = threading.Timer(delay, _start, (oracle.home, failures))
        starting.daemon = True
        if is_early := roots.is_worth_loading(roots.home):
            starting.start()
        incoming = frames.read_lines(sys.stdin.buffer)
        first = list(itertools.islice(incoming, 1))
        incoming = itertools.chain(first, incoming)
        if delay:
            starting.cancel()
        if first and _is_mcp(first[0]):
            if is_early and delay:
                threading.Thread(target=_hand_over, args=(roots, starting), daemon=True).start()
            from relay.agents.mcp import server

            # An MCP server that cannot start stays up, so that each call can tell the model why.
            is_quiet = quiet_outside_go and not marks.project_at(str(roots.home))
            server.serve(roots, env, incoming, out, is_quiet=is_quiet)
            return
        if is_early:
            starting.join()
        if not (failures or oracle.home.gopls_pid):
            _start(oracle.home, failures)
        if failures:
            lines.write(out, None, failures[0])
            raise SystemExit(1)
        lines.serve(oracle.call, env, incoming, out)


def _start(oracle: Core, failures: list[RelayError]) -> None:
    try:
        oracle.start()
    except Exception as error:
        failures.append(lines.explain(error))


def _hand_over(roots: Roots, starting: threading.Thread) -> None:
    starting.join()
    roots.close()
    roots.warm(roots.home)


def _is_mcp(line: bytes) -> bool:
    with contextlib.suppress(RelayError):
        return "jsonrpc" in frames.parse(line)
    return b'"jsonrpc"' in line[:200]
