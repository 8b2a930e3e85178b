"""Telling a new violation from one that a revision already had."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from relay.base.matching import unmatched
from relay.base.model import Finding
from relay.floor.results import Step, Violation
from relay.go.reader import Reader

# file -> its text
Read = Callable[[str], str | None]

_POSITIONS = re.compile(r":?\d+-\d+|:\d+")


class _Traits(NamedTuple):
    what: Hashable
    file: str
    within: str
    code: str


# Untouched; its declaration renamed; moved to another file; its line edited.
_LIKENESSES = (
    attrgetter("what", "file", "within", "code"),
    attrgetter("what", "file", "code"),
    attrgetter("what", "within", "code"),
    attrgetter("what", "file", "within"),
)


def split(step: Step, earlier: Step, now: Read, then: Read, reader: Reader) -> None:
    """Move to `step.old` each violation that one of `earlier` accounts for."""
    _split_failures(step, earlier)
    every = _traits(step.violations, now, reader)
    # Those of other builds come only if they are new.
    sure = {i: every[i] for i, found in enumerate(step.violations) if _is_known_as_new(found)}
    unsure = [index for index in range(len(every)) if index not in sure]
    spare = _traits([v for v in earlier.violations if v.rule != "tests"], then, reader)
    new = (unsure[at] for at in unmatched([every[i] for i in unsure], spare, _LIKENESSES))
    waiting = {index: every[index] for index in new}
    if earlier.errors or any(found.rule == "build" for found in earlier.violations):
        # What does not compile hides the reports of vet and the linters.
        lines = cache(lambda file: set(map(_squeezed, (then(file) or "").split("\n"))))
        guessed = [
            index
            for index, traits in waiting.items()
            if step.violations[index].rule not in ("build", "tests")
            and traits.code.partition("\n")[0] in lines(traits.file) - {""}
        ]
        if guessed:
            step.notes.append(
                f"the revision could not be checked in full, so {len(guessed)} of the old "
                "count as old only because their line was there"
            )
        waiting = {index: traits for index, traits in waiting.items() if index not in guessed}
    waiting = dict(sorted((waiting | sure).items()))
    step.old += [found for index, found in enumerate(step.violations) if index not in waiting]
    step.violations = [step.violations[index] for index in waiting]


def _is_known_as_new(found: Finding) -> bool:
    return found.introduced and (found.rule == "build" or found.rule.startswith("vet/"))


def _split_failures(step: Step, earlier: Step) -> None:
    """A test's failure is old only if all that it says is. The test may have moved."""
    spare = [v for v in earlier.violations if isinstance(v, Violation) and v.rule == "tests"]
    for likeness in (attrgetter("subject"), attrgetter("essence")):
        for found in [v for v in step.violations if isinstance(v, Violation) and v.rule == "tests"]:
            same = (v for v in spare if likeness(v) == likeness(found))
            if old := next((v for v in same if Counter(found.says) <= Counter(v.says)), None):
                spare.remove(old)
                step.violations.remove(found)
                step.old.append(found)


def _traits(findings: Sequence[Finding], read: Read, reader: Reader) -> list[_Traits]:
    source = cache(lambda file: reader.source(file, read(file) or ""))
    lines = cache(lambda file: (read(file) or "").split("\n"))
    found = []
    for finding in findings:
        before, after = lines(finding.file)[: finding.line], lines(finding.file)[finding.line :]
        code = _squeezed(before[-1])
        # A comment belongs to what follows it.
        declarations = source(finding.file).details.declarations
        around = next((d for d in declarations if d.last_line >= finding.line), None)
        within = f"{around.receiver}.{around.names[0]}" if around else ""
        if code.startswith("//") and after:
            code += "\n" + _squeezed(after[0])
        what: Hashable = finding.key.subject if finding.identity else _words(finding)
        found.append(_Traits((finding.rule, what), finding.key.file, within, code))
    return found


def _words(finding: Finding) -> str:
    if isinstance(finding, Violation) and finding.essence:
        return finding.essence
    return _POSITIONS.sub("", finding.problem)


def _squeezed(line: str) -> str:
    return " ".join(line.split())
