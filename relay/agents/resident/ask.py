"""One job from a process that has no session of its own."""

import contextlib
import functools
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from relay.agents.recording import recorded
from relay.agents.resident import client, launch, place
from relay.agents.resident.session import Job, Seat, SharedSession
from relay.base.errors import RelayError

T = TypeVar("T")


def run(program: str, env: Mapping[str, str], root: Path, job: Job[T]) -> T:
    """Have the resident relay do it, else this process. `program` is as for `launch.start`."""
    root = root.resolve()
    if place.is_wanted(env):
        request = {"kind": "job", "job": pickle.dumps(job)}
        start = functools.partial(launch.start, program)
        if answer := client.ask(str(root), request, env, start=start):
            sys.stderr.write(answer["steps"])
            outcome: T | RelayError = pickle.loads(answer["outcome"])
            if isinstance(outcome, RelayError):
                raise outcome
            return outcome
    with recorded(env) as own, contextlib.closing(SharedSession(root)) as session:
        return job(Seat(session, own))
