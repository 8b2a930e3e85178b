"""The error of the discipline and the floor."""

import difflib
from collections.abc import Iterable


class ProjectError(Exception):
    """Something in the project keeps a check from running. The message names it and the fix."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A parenthesis that names the nearest choice, or nothing if none is near."""
    folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0.75)
    return f" (did you mean {folded[near[0]]}?)" if near else ""
