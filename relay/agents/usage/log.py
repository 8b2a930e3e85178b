"""The files of usage figures: one a day, a line a call. No line holds source text or a path."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import orjson
import platformdirs

from relay.agents.switches import is_on
from relay.base.errors import CancelledError, RelayError
from relay.base.model import Result, Verdict
from relay.base.query import Query
from relay.base.schema import OPS, Json

FORMAT = 1
DAYS_KEPT = 30
LARGEST_DAY = 4 << 20
SWITCH = "GO_AI_NATIVE_USAGE"

_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.jsonl")


def folder() -> Path:
    return platformdirs.user_state_path("gopls-relay", appauthor=False) / "usage"


def day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def day_files(place: Path) -> list[Path]:
    """Oldest first."""
    return sorted(file for file in place.glob("*.jsonl") if _DAY_FILE.fullmatch(file.name))


def measure(
    call: Callable[[Query], Result], op: str, params: object, transport: str, env: Mapping[str, str]
) -> Result:
    """Make a call, and note how it went. `params` is a `Query`, or the protocol's for one."""
    outcome: Json = {"refusal": "oracle-crashed"}
    started = time.perf_counter()
    try:
        query = params if isinstance(params, Query) else Query.read(op, params)
        result = call(query)
        outcome = _judged(query, result) if isinstance(result, Verdict) else {}
        return result
    except RelayError as error:
        outcome = {"refusal": error.kind}
        raise
    except (CancelledError, KeyboardInterrupt):
        outcome = {"refusal": "cancelled"}
        raise
    finally:
        entry = {"op": op if op in OPS else "unknown", "transport": transport}
        note(entry | outcome, time.perf_counter() - started, env)


def note(entry: Json, seconds: float, env: Mapping[str, str]) -> None:
    with contextlib.suppress(OSError, RuntimeError, ValueError):  # never at a query's cost
        if is_on(env, SWITCH, True):
            append(folder(), {**entry, "ms": round(seconds * 1000, 2)}, time.time())


def append(place: Path, entry: Json, now: float) -> None:
    """Add a line with one write, so that the lines of several processes do not mix."""
    path = place / f"{day(now)}.jsonl"
    flags = os.O_WRONLY | os.O_APPEND | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
    try:
        file = os.open(path, flags)
    except FileNotFoundError:
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in day_files(place):
            if old.stem <= day(now - DAYS_KEPT * 86400):
                old.unlink(missing_ok=True)
        file = os.open(path, flags | os.O_CREAT, 0o600)
    try:
        if os.fstat(file).st_size < LARGEST_DAY:
            line = {"v": FORMAT, "time": int(now), **entry}
            os.write(file, orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    finally:
        os.close(file)


def _judged(query: Query, verdict: Verdict) -> Json:
    """`caught` counts the errors and findings that a text not yet written would have brought in."""
    news = verdict.news()
    caught = sum(d.is_error for d in news.problems) + len(news.findings)
    is_unwritten = any(write.ways for write in query.writes)
    entry = {"verdict": verdict.outcome, "caught": caught if is_unwritten else 0}
    return entry | ({"overruled": 1} if verdict.overruled else {})
