"""On/off settings in the environment."""

from collections.abc import Mapping


def is_on(env: Mapping[str, str], variable: str, default: bool) -> bool:
    value = env.get(variable, "").strip().lower()
    return value not in ("off", "0", "false", "no") if value else default
