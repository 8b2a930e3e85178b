"""Problems that have one cause: a changed signature, a lost name, a grown interface. Pure."""

import re
from collections.abc import Hashable, Iterable

from relay.base.model import Diagnostic

# What stays the same from place to place, in the type checker's words.
_SHARED = tuple(
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"(?:not enough|too many) arguments in call to .*?(\w+)\s+have .*(want .*)",
        r".*does not (?:implement|satisfy) (\S+) \(((?:missing|wrong type for) method \w+)\)",
        r"cannot use .* as (.*) value in argument to .*?(\w+)$",
        r"assignment mismatch: .* but .*?(\w+) (returns \d+ values?)",
        r".*\.(\w+) undefined \(type \*?(.*?) has no ",
        r"undefined: (?:\w+\.)?(\w+)$",
    )
)
_QUALIFIER = re.compile(r'(?:"[^"]*"|\b\w+)\.')


def grouped(problems: Iterable[Diagnostic]) -> list[list[Diagnostic]]:
    """In the order of each cause's first problem."""
    groups: dict[Hashable, list[Diagnostic]] = {}
    for problem in problems:
        groups.setdefault(
            (problem.category, problem.introduced, problem.build, _cause(problem)), []
        ).append(problem)
    return list(groups.values())


def _cause(problem: Diagnostic) -> Hashable:
    if problem.is_syntax or problem.related:
        return problem
    for number, pattern in enumerate(_SHARED):
        if found := pattern.match(problem.message):
            return number, *(_QUALIFIER.sub("", part) for part in found.groups())
    return problem.message
