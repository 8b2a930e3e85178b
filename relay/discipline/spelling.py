"""Naming what a user may have meant."""

import difflib
import posixpath
from collections.abc import Iterable


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A parenthesis that names the nearest choice, or nothing if none is near."""
    folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0.75)
    return f" (did you mean {folded[near[0]]}?)" if near else ""


def clean(path: str) -> str:
    """A path as people write it (./a/b/, a\\b) in its one spelling."""
    return posixpath.normpath(path.strip().replace("\\", "/"))


def leaves_root(path: str) -> bool:
    return path.startswith(("/", "../")) or path == ".." or path[1:3] == ":/"
