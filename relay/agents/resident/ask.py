"""One query from a process that has no session of its own."""

import pickle
from collections.abc import Mapping
from pathlib import Path

from relay.agents.recording import recorded
from relay.agents.resident import client, place
from relay.agents.resident.session import require_query
from relay.agents.usage.log import measure
from relay.base.errors import RelayError
from relay.base.model import Result
from relay.discipline.advisor import Discipline
from relay.oracle.core import Core


def ask(root: Path, op: str, params: object, transport: str, env: Mapping[str, str]) -> Result:
    """`params` is a `Query`, or the protocol's params for one."""
    root = root.resolve()
    if place.is_wanted(env):
        request = {"kind": "query", "asked": pickle.dumps((op, params, transport))}
        if answer := client.ask(str(root), request, env, start=True):
            outcome: Result | RelayError = pickle.loads(answer)
            if isinstance(outcome, RelayError):
                raise outcome
            return outcome
    require_query(op)
    with recorded(env) as own, Core(root, own, Discipline) as core:
        return measure(core.call, op, params, transport, env)
