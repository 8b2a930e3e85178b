"""One relay per root that stays in memory, so that a short-lived process finds gopls warm.

`place`, `wire` and `client` are on the quick path: they import only what Python has loaded by the
time it runs a script, and `_socket`.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path
    from typing import Any

__all__ = ["call"]


def call(
    root: Path, op: str, params: Mapping[str, Any], env: Mapping[str, str], transport: str = "cli"
) -> dict[str, Any]:
    """Answer one query, or raise `RelayError`. `transport` is its name in the usage figures.

    The resident relay of `root` answers, and is started if there is none. Where it is turned off or
    cannot be had, a session in this process does, for this call alone.
    """
    from relay.errors import RelayError
    from relay.resident import client, place

    root = root.resolve()
    if place.is_wanted(env):
        request = {"kind": "query", "op": op, "params": dict(params), "transport": transport}
        if answer := client.ask(str(root), request, env, start=True):
            if "error" in answer:
                raise RelayError(**answer["error"])
            result: dict[str, Any] = answer["result"]
            return result

    from relay.oracle import Oracle
    from relay.recording import recorded
    from relay.resident.session import require_query
    from relay.usage.log import measure

    require_query(op)
    with recorded(env) as own, Oracle(root, own) as oracle:
        return measure(lambda: oracle.call(op, params), op, params, transport, env)
