"""Finds what should not be committed: home folders and credentials."""

import re
from collections.abc import Iterator

from replay._format.messages import Json
from replay._format.rules import REDACTED
from replay.uris import percent_decode

_HOME = re.compile(
    r"(?<![\w.}-])(?:/home/[\w.-]+|/Users/[\w.-]+|/root(?=/)|[A-Za-z]:[\\/]+Users[\\/]+[\w.-]+)"
    r"|pytest-of-[\w.-]+"
)
_SECRETS = (
    ("a private key", re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----")),
    ("an AWS access key", re.compile(r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b")),
    ("a GitHub token", re.compile(r"\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{22})")),
    ("a GitLab token", re.compile(r"\bglpat-[\w-]{20}")),
    ("a Slack token", re.compile(r"\bxox[abeprs]-[\w-]{10}")),
    ("an API key", re.compile(r"\b(?:sk-[\w-]{32}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36})")),
    ("a JSON web token", re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8}")),
    ("a bearer token", re.compile(r"\bBearer [\w.~+/-]{20}")),
    ("a password in a URL", re.compile(r"://[^\s/:@]{1,99}:(?!\$\{)[^\s/@]{1,199}@")),
)
_SECRET_KEY = re.compile(
    r"(?:password|passwd|secret|(?:api|access|private|licen[cs]e)[_-]?key|token|authorization)$",
    re.IGNORECASE,
)
_PROGRESS_TOKENS = ("params.token", "params.workDoneToken", "params.partialResultToken")


def leaks(value: Json, path: str = "") -> Iterator[tuple[str, str]]:
    """The rule's name and a description of each leak. It never quotes a secret."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _in_text(key, f"a key of {path or 'the line'}", "")
            quotable = "*" if any(_in_text(key, "", "")) else key.replace(".", "\\.")
            yield from leaks(item, f"{path}.{quotable}" if path else quotable)
    elif isinstance(value, list):
        for item in value:
            yield from leaks(item, f"{path}.*")
    elif isinstance(value, str):
        yield from _in_text(value, path, path)


def _in_text(text: str, place: str, field: str) -> Iterator[tuple[str, str]]:
    if home := _HOME.search(percent_decode(text)):
        yield "home", f"{place} names {home[0]}; record with --root or --var NAME=FOLDER"
    kinds = [kind for kind, pattern in _SECRETS if pattern.search(text)]
    if not kinds and _is_secret_setting(text, field):
        kinds = ["a credential"]
    for kind in kinds:
        yield "secret", f"{place} looks like {kind}; record with --redact FIELD or --var NAME"


def _is_secret_setting(text: str, field: str) -> bool:
    hidden = text == REDACTED or text.startswith("${")
    named = field not in _PROGRESS_TOKENS and _SECRET_KEY.search(field[-40:])
    return bool(named) and len(text) >= 8 and not hidden
