"""`relay hook --floor`: at the end of a turn, the floor judges what the session has changed."""

import contextlib
import json
import math
import sys
from collections.abc import Mapping
from pathlib import Path

from relay.agents.hook import marks
from relay.agents.hook.events import Event
from relay.agents.hook.report import Answer, Report
from relay.base.budget import Budget
from relay.base.errors import ProjectError, RelayError
from relay.base.schema import Json
from relay.floor import revision
from relay.go import tool

_LIMIT = "GO_AI_NATIVE_FLOOR_TIMEOUT"
_SECONDS = 110.0  # with the stop's own checks; `relay setup` has hosts wait for 120
_MOST_STOPS_REFUSED = 3
_MOST_SHOWN = 10


def add(
    found: Answer,
    event: Event,
    given: Path | None,
    env: Mapping[str, str],
    *,
    send_back: bool,
    spent: float,
) -> Answer:
    """The hook's answer, which took `spent` seconds, with the floor's. Code that does not compile
    is sent back without it."""
    root = marks.root_of(event, str(given) if given else None, env)
    if not root or found.refuses or event.moment not in ("start", "stop"):
        return found
    mark = f"{event.session} {root} floor"
    try:
        if event.moment == "start":
            marks.leave(mark, marks.find(mark, env) or revision.snapshot(Path(root), env), env)
            if not event.is_repeat:
                marks.leave(f"{mark} stops", "", env)
            return found
        if not (start := marks.find(mark, env)):
            raise ProjectError("the start of this session was not seen")
        steps = _floor(Path(root), start, env, spent)
    except (ProjectError, RelayError, OSError) as error:
        cause = error.detail if isinstance(error, RelayError) else error
        return _with_notice(found, f"the floor does not judge this turn: {cause}")
    said = [v for step in steps for v in step["violations"]]
    lines = list(
        dict.fromkeys(f"{v['file']}:{v['line']}: {v['rule']}: {v['message']}" for v in said)
    )
    if not lines:
        errors = "; ".join(f"{step['name']}: {e}" for step in steps for e in step["errors"])
        return _with_notice(found, f"the floor could not finish: {errors}") if errors else found
    more = [f"and {len(lines) - _MOST_SHOWN} more"] if lines[_MOST_SHOWN:] else []
    text = "\n".join(["the floor fails on what this session changed", *lines[:_MOST_SHOWN], *more])
    # As for errors of the build: only while the list changes, and only so often.
    stops, now = marks.find(f"{mark} stops", env).splitlines(), ascii(sorted(v["id"] for v in said))
    if not send_back or now in stops or len(stops) >= _MOST_STOPS_REFUSED:
        return _with_notice(found, text)
    marks.leave(f"{mark} stops", "\n".join([*stops, now]), env)
    closing = (
        f"Repair these before you finish, or say why they stay. See `relay floor --since {start}`."
    )
    return Answer([*found.reports, Report("errors", text)], closing, refuses=True)


def _floor(root: Path, start: str, env: Mapping[str, str], spent: float) -> list[Json]:
    """In a process of its own, so that the time limit ends all of it."""
    seconds = math.nan
    with contextlib.suppress(ValueError):
        seconds = float(env.get(_LIMIT) or _SECONDS)
    if not 0 < seconds <= 86400:
        raise ProjectError(f"{_LIMIT} is {env[_LIMIT]!r}; set it to a number of seconds")
    argv = [sys.executable, "-P", "-m", "relay", "floor", "--root", str(root), "--since", start]
    try:
        done = tool.run(
            [*argv, "--format=json", "--quiet"], root, env, Budget.start(_LIMIT, seconds - spent)
        )
        steps: list[Json] = json.loads(done.stdout)["steps"]
    except RelayError:
        raise ProjectError(
            f"the stop's checks took over {seconds:g} s; raise {_LIMIT}, and the host's limit"
        ) from None
    except ValueError:
        raise ProjectError(done.stderr.strip()[-400:]) from None
    return steps


def _with_notice(found: Answer, text: str) -> Answer:
    return Answer([*found.reports, Report("notice", text)], found.closing)
