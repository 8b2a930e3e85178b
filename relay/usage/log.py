"""The files of usage figures: one a day, a line a call. No line holds source text or a path."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import orjson

from relay.errors import CancelledError, RelayError
from relay.schema import OPS
from relay.switches import is_on

FORMAT = 1
DAYS_KEPT = 30
LARGEST_DAY = 4 << 20
SWITCH = "GO_AI_NATIVE_USAGE"

_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.jsonl")

Json = dict[str, Any]


def folder(env: Mapping[str, str], platform: str = sys.platform) -> Path:
    """Where the figures are. It follows `env`, which in a resident relay is the client's."""
    home = Path(env.get("HOME") or Path.home())
    state = Path(env.get("XDG_STATE_HOME", ""))
    if not state.is_absolute():
        state = {
            "win32": Path(env.get("LOCALAPPDATA") or home / "AppData/Local"),
            "darwin": home / "Library/Application Support",
        }.get(platform, home / ".local/state")
    return state / "gopls-relay" / "usage"


def day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def day_files(place: Path) -> list[Path]:
    """Oldest first."""
    return sorted(file for file in place.glob("*.jsonl") if _DAY_FILE.fullmatch(file.name))


def measure(
    call: Callable[[], Json], op: str, params: object, transport: str, env: Mapping[str, str]
) -> Json:
    """Make a call, and note how it went."""
    if not is_on(env, SWITCH, True):
        return call()
    outcome: Json = {"refusal": "oracle-crashed"}
    started = time.perf_counter()
    try:
        result = call()
        outcome = _judged(params, result) if op == "validate" else {}
        return result
    except RelayError as error:
        outcome = {"refusal": error.kind}
        raise
    except (CancelledError, KeyboardInterrupt):
        outcome = {"refusal": "cancelled"}
        raise
    finally:
        spent = round((time.perf_counter() - started) * 1000, 2)
        entry = {"op": op if op in OPS else "unknown", "transport": transport, "ms": spent}
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # never at a query's cost
            append(folder(env), entry | outcome, time.time())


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


def _judged(params: Any, result: Json) -> Json:
    """`caught` counts the errors and findings that a text not yet written would have brought in."""
    caught = 0
    if any(params.get(key) is not None for key in ("content", "edits", "with")):
        problems = [*result["diagnostics"], *result["elsewhere"]]
        caught += sum(d["introduced"] and d["category"] == "error" for d in problems)
        caught += sum(f["introduced"] and not f["baselined"] for f in result["conform_findings"])
    return {"verdict": result["verdict"], "caught": caught}
