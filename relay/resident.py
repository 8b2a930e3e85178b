"""Ask the resident relay of a project, from a Python program."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relay.agents.resident import ask
from relay.agents.results import to_json
from relay.cli.quick import RESIDENT

__all__ = ["call"]


def call(
    root: Path, op: str, params: Mapping[str, Any], env: Mapping[str, str], transport: str = "cli"
) -> dict[str, Any]:
    """Answer one query, or raise `RelayError`. `transport` is its name in the usage figures.

    The resident relay of the project that holds `root` answers, and is started if there is none.
    Where it is turned off or cannot be had, a session in this process does, for this call alone.
    """
    return to_json(ask.run(RESIDENT, env, *ask.question(root, op, dict(params), transport)))
