"""`relay hook --floor`: the floor's verdict on what one agent has changed."""

import json
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from relay.agents.resident.jobs import RequestContext
from relay.agents.turn.questions import Violations
from relay.base.errors import ProjectError, RelayError
from relay.base.schema import Json
from relay.base.settings import Settings
from relay.floor import revision
from relay.floor.results import STOPPED
from relay.go import tool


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
    env, budget = context.env, Settings.read(context.env).budget("floor", context.cancel)
    budget = replace(budget, ends=began + budget.seconds)
    argv = [sys.executable, "-P", "-m", "relay", "floor", "--root", str(root), "--since", since]
    try:
        done = tool.run([*argv, "--format=json", "--quiet", "--fail-fast"], root, env, budget)
        steps: list[Json] = json.loads(done.stdout)["steps"]
    except RelayError:
        fix = f"raise {budget.setting}, and the host's limit"
        raise ProjectError(f"the stop's checks took over {budget.seconds:g} s; {fix}") from None
    except ValueError:
        raise ProjectError(done.stderr.strip()[-400:]) from None
    return steps
