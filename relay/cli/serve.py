"""`relay serve`."""

import contextlib
import itertools
import os
import sys
import threading
from pathlib import Path

import click

from relay.cli.common import root_option, session_options
from relay.doors import frames, lines
from relay.errors import RelayError
from relay.oracle import Oracle


@click.command()
@root_option
@session_options
def serve(root: Path) -> None:
    """Answer queries on stdin and stdout, as an MCP server or in TCG-PROTOCOL-GO.

    The first line decides: one with "jsonrpc" starts MCP, any other starts TCG.

    \b
    Example:
      echo '{"proto":1,"id":1,"op":"validate","params":{"file":"a.go"}}' | relay serve
    """
    out = sys.stdout.buffer
    with Oracle(root, os.environ) as oracle:
        # gopls loads the workspace while the client is still shaking hands.
        failures: list[RelayError] = []
        starting = threading.Thread(target=_start, args=(oracle, failures), daemon=True)
        starting.start()
        incoming = frames.read_lines(sys.stdin.buffer)
        first = list(itertools.islice(incoming, 1))
        incoming = itertools.chain(first, incoming)
        if first and _is_mcp(first[0]):
            from relay.doors import mcp

            # An MCP server that cannot start stays up, so that each call can tell the model why.
            mcp.serve(oracle.call, incoming, out)
            return
        starting.join()
        if failures:
            lines.write(out, None, failures[0])
            raise SystemExit(1)
        lines.serve(oracle.call, incoming, out)


def _start(oracle: Oracle, failures: list[RelayError]) -> None:
    try:
        oracle.start()
    except Exception as error:
        failures.append(lines.explain(error))


def _is_mcp(line: bytes) -> bool:
    with contextlib.suppress(RelayError):
        return "jsonrpc" in frames.parse(line)
    return b'"jsonrpc"' in line[:200]
