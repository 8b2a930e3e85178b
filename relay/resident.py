"""Ask the resident relay of a project, from a Python program."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relay.agents.resident.ask import ask
from relay.agents.results import to_json

__all__ = ["call"]


def call(
    root: Path, op: str, params: Mapping[str, Any], env: Mapping[str, str], transport: str = "cli"
) -> dict[str, Any]:
    """Answer one query, or raise `RelayError`. `transport` is its name in the usage figures.

    The resident relay of `root` answers, and is started if there is none. Where it is turned off or
    cannot be had, a session in this process does, for this call alone.
    """
    return to_json(ask(root, op, dict(params), transport, env))
