"""The rules that a new recording takes over from the one that it replaces."""

import os
from collections.abc import Iterable
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.messages import Message
from replay._format.placeholders import REAL_ROOT
from replay._format.profiles import profile_named
from replay._format.rules import Rules
from replay._format.transcript import read_if_sound


def headers_of(files: Iterable[Path]) -> list[Message]:
    """Of those that can be read: a damaged file is there to be recorded again."""
    return [one.header for one in map(read_if_sound, files) if one]


def own_variables(header: Message) -> list[str]:
    """The variables that a user gave, and not the recorder."""
    automatic = ("HOME", REAL_ROOT, *profile_named(header.get("profile")).variable_names)
    return [name for name in header.get("variables", ()) if name not in automatic]


def hides_more(new: Message, old: Message) -> bool:
    """Whether one header has a rule or a mask that keeps out what the other's file may hold."""
    more = (set(new.get(key, ())) - set(old.get(key, ())) for key in ("redact", "drop", "masked"))
    return any(more) or not set(own_variables(new)) <= set(own_variables(old))


def with_values(rules: Rules, names: Iterable[str]) -> Rules:
    """A recording can hide only a value that it knows, so each of these variables needs one.

    An empty one in the environment is none: that is how a CI job gets a secret that it may not see.
    """
    values = {name: rules.variables.get(name, os.environ.get(name) or None) for name in names}
    known = {name: value for name, value in values.items() if value is not None}
    for name in values.keys() - known.keys():
        raise ReplayError(
            f"the recordings hide the value of {name}, which is empty or not set, so a new one "
            f"would store it; set {name}, or give --var {name}=VALUE"
        )
    return rules.merged(Rules(variables=known))


def inherited(rules: Rules, files: Iterable[Path]) -> Rules:
    """`rules`, and all that kept something out of these transcripts.

    `ignore` is not among them: it hides nothing, and a forgotten one shows as a mismatch.
    """
    for header in headers_of(files):
        rules = with_values(rules.with_header({**header, "ignore": ()}), own_variables(header))
    return rules
