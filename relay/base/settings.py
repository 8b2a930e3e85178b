"""What the environment can configure about a session."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from relay.base.budget import Budget, Cancel
from relay.base.errors import RelayError

_BUDGETS = {
    "ready": 45.0,
    "op": 30.0,
    "settle": 5.0,
    "confirm": 120.0,
    "stop": 15.0,
    "floor": 110.0,  # with the stop's own checks; `relay setup` has hosts wait for 120
    "idle": 1800.0,
}
WORK_AHEAD, _PAUSE = "GO_AI_NATIVE_WORK_AHEAD", 0.2


@dataclass(frozen=True)
class Settings:
    seconds: Mapping[str, float]
    tags: tuple[str, ...]
    push_only: bool
    stat_only: bool
    # For all resident relays together; 0 leaves that to the size of the machine.
    memory_mb: int
    # The seconds without an edit after which go starts to work ahead; None where it never does.
    work_ahead: float | None

    @classmethod
    def read(cls, env: Mapping[str, str]) -> "Settings":
        return cls(
            seconds={name: _seconds(env, name) for name in _BUDGETS},
            tags=split_tags(env.get("GO_AI_NATIVE_TAGS", "")),
            push_only=_choice(env, "GO_AI_NATIVE_CHANNEL", "pull", "push") == "push",
            stat_only=_choice(env, "GO_AI_NATIVE_WATCH", "events", "stat") == "stat",
            memory_mb=_megabytes(env, "GO_AI_NATIVE_MEMORY"),
            work_ahead=_pause(env),
        )

    def budget(self, name: str, cancel: Cancel | None = None) -> Budget:
        return Budget.start(_variable(name), self.seconds[name], cancel)

    def settling(self, budget: Budget) -> Budget:
        return budget.within(_variable("settle"), self.seconds["settle"])


def split_tags(text: str) -> tuple[str, ...]:
    tags = tuple(text.replace(",", " ").split())
    for tag in tags:
        if not re.fullmatch(r"[\w.]+", tag):
            raise RelayError("protocol", f"{tag!r} is not a build tag; write them like: e2e,linux")
    return tags


def _variable(budget: str) -> str:
    return f"GO_AI_NATIVE_{budget.upper()}_TIMEOUT"


def _seconds(env: Mapping[str, str], budget: str) -> float:
    text = env.get(_variable(budget), "").strip()
    try:
        seconds = float(text.removesuffix("s") or _BUDGETS[budget])
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86400:
        raise RelayError(
            "protocol", f"{_variable(budget)} is {text!r}; set it to seconds, from 0.001 to 86400"
        )
    return seconds


def _pause(env: Mapping[str, str]) -> float | None:
    text = env.get(WORK_AHEAD, "").strip().lower()
    if text in ("", "on", "off"):
        return None if text == "off" else _PAUSE
    if not re.fullmatch(r"(?a)\d{1,4}(\.\d*)?s?", text):
        raise RelayError("protocol", f"{WORK_AHEAD} is {text!r}; set it to on, off or seconds")
    return float(text.removesuffix("s"))


def _megabytes(env: Mapping[str, str], variable: str) -> int:
    text = env.get(variable, "").strip()
    if not (found := re.fullmatch(r"(?ai)(\d{1,9}) ?(?:([MG])i?B?)?", text or "0")):
        raise RelayError("protocol", f"{variable} is {text!r}; set it to a size like 800MB or 4GB")
    return int(found[1]) << (10 if found[2] in ("g", "G") else 0)


def _choice(env: Mapping[str, str], variable: str, *choices: str) -> str:
    value = env.get(variable, "").strip().lower() or choices[0]
    if value not in choices:
        raise RelayError("protocol", f"{variable} is {value!r}; set it to {' or '.join(choices)}")
    return value
