"""`relay hook --floor`: the floor's verdict on what one agent has changed."""

import contextlib
import json
import math
import sys
from collections.abc import Mapping
from pathlib import Path

from relay.agents.resident.jobs import RequestContext
from relay.agents.turn.questions import Violations
from relay.base.budget import Budget
from relay.base.errors import ProjectError, RelayError
from relay.base.schema import Json
from relay.floor import revision
from relay.floor.results import STOPPED
from relay.go import tool

_LIMIT = "GO_AI_NATIVE_FLOOR_TIMEOUT"
_SECONDS = 110.0  # with the stop's own checks; `relay setup` has hosts wait for 120


def run(
    root: Path, earlier: Mapping[str, bytes | None], context: RequestContext, began: float
) -> Violations:
    """Against the tree as it is, but for the files that the agent has changed."""
    try:
        since = revision.snapshot(root, context.env, earlier)
        steps = _steps(root, since, context, began)
    except (ProjectError, OSError) as error:
        return Violations({}, {}, "", f"the floor does not judge it: {error}")
    found: dict[str, str] = {}
    waivers: dict[str, str] = {}
    for v in (v for step in steps for v in step["violations"]):
        line = f"{v['file']}:{v['line']}: {v['rule']}: {v['message']}"
        if name := v.get("accept"):  # which stays the same while the agent works on
            waivers[name] = "\n".join(filter(None, [waivers.get(name), line]))
        else:
            found[v["id"]] = line
    unfinished = [f"{step['name']}: {e}" for step in steps for e in step["errors"]]
    if any(step["reason"] == STOPPED for step in steps):
        unfinished.append("it stopped at its first violation")
    errors = "; ".join(unfinished)
    return Violations(found, waivers, since, errors and f"the floor could not finish: {errors}")


def _steps(root: Path, since: str, context: RequestContext, began: float) -> list[Json]:
    """In a process of its own, so that the time limit ends all of it."""
    env, seconds = context.env, math.nan
    with contextlib.suppress(ValueError):
        seconds = float(env.get(_LIMIT) or _SECONDS)
    if not 0 < seconds <= 86400:
        raise ProjectError(f"{_LIMIT} is {env[_LIMIT]!r}; set it to a number of seconds")
    argv = [sys.executable, "-P", "-m", "relay", "floor", "--root", str(root), "--since", since]
    budget = Budget(_LIMIT, seconds, began + seconds, context.cancel)
    try:
        done = tool.run([*argv, "--format=json", "--quiet", "--fail-fast"], root, env, budget)
        steps: list[Json] = json.loads(done.stdout)["steps"]
    except RelayError:
        raise ProjectError(
            f"the stop's checks took over {seconds:g} s; raise {_LIMIT}, and the host's limit"
        ) from None
    except ValueError:
        raise ProjectError(done.stderr.strip()[-400:]) from None
    return steps
