"""What each step of the floor found, the one verdict, and both as text, JSON and SARIF."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay.base.model import Finding
from relay.base.schema import Json
from relay.discipline import output, sarif
from relay.discipline.findings import finding_json

STOPPED = "--fail-fast stopped it"


@dataclass(frozen=True)
class Violation(Finding):
    """A finding with what --since needs to know of it."""

    subject: str = ""  # the test, declaration or file that it is about
    essence: str = ""  # what it shares with the same fault in a revision, if not its words
    accept: str = ""  # the name by which the caller can accept it
    says: tuple[str, ...] = ()  # for a test: each line, less what differs from run to run
    within: str = ""  # for a skip: its function
    command: str = ""  # for a test: the one that runs it alone


@dataclass
class Step:
    name: str
    violations: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # what could not run, with the fix
    notes: list[str] = field(default_factory=list)
    disabled: str = ""  # the policy's reason
    skipped: str = ""  # why there was nothing to run, or why this mode leaves it out
    is_set_up: bool = True  # if not, and it has nothing to say, the text leaves it out
    seconds: float = 0.0
    old: list[Finding] = field(default_factory=list)  # those that --since found in its revision too
    accepted: list[Finding] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.violations or self.errors:
            return "fail" if self.violations else "unknown"
        return "disabled" if self.disabled else "skipped" if self.skipped else "pass"

    def add(self, found: Iterable[Finding]) -> None:
        """Take one run's violations, less those that an earlier run has reported."""
        earlier = set(map(fault_of, self.violations))
        self.violations += [violation for violation in found if fault_of(violation) not in earlier]

    def summary(self) -> str:
        said = self.disabled or self.skipped or f"{self.seconds:.1f} s"
        counts = [
            (self.violations, output.count(len(self.violations), "violation")),
            (self.old, f"{len(self.old)} old"),
            (self.accepted, f"{len(self.accepted)} accepted"),
        ]
        said = ", ".join([*(text for found, text in counts if found), said])
        return f"{self.name:<12}{self.status:<10}{said}"


def verdict(steps: Sequence[Step]) -> str:
    """A violation is certain, so it outranks a step that could not run."""
    statuses = {step.status for step in steps}
    return next((status for status in ("fail", "unknown") if status in statuses), "pass")


def violation_text(found: Finding) -> str:
    command = found.command if isinstance(found, Violation) else ""
    return output.plain(output.finding_text(found) + (f"\n    run: {command}" if command else ""))


def as_text(steps: Sequence[Step], mode: str, told: Collection[Finding] = ()) -> str:
    """`told` are the violations that have been printed already."""
    known = set(map(fault_of, told))
    found = _distinct(step.violations for step in steps)
    lines = [violation_text(each) for each in found if fault_of(each) not in known]
    lines += [""] if lines or told else []
    for step in steps:
        if not (step.is_set_up or step.status in ("fail", "unknown", "disabled")):
            continue
        lines.append(step.summary())
        lines += [f"    error: {error}" for error in step.errors]
        lines += [f"    accepted: {v.place}: {v.rule}: {v.problem}" for v in step.accepted]
        lines += [f"    note: {note}" for note in step.notes]
    caveat = " (fast: the full floor decides)" if mode == "fast" else ""
    if mode == "since" and (old := len(list(_distinct(step.old for step in steps)))):
        caveat = f" ({output.count(old, 'old violation')} in what the change reaches)"
    name = "test" if mode == "test" else "floor"
    return output.plain("\n".join([*lines, f"{name}: {verdict(steps)}{caveat}"]))


def as_json(steps: Sequence[Step], mode: str) -> Json:
    return {
        "verdict": verdict(steps),
        "mode": mode,
        "steps": [
            {
                "name": step.name,
                "status": step.status,
                "reason": step.disabled or step.skipped or None,
                "violations": list(map(_json, step.violations)),
                "old": len(step.old),
                "accepted": list(map(_json, step.accepted)),
                "errors": step.errors,
                "notes": step.notes,
                "seconds": round(step.seconds, 3),
            }
            for step in steps
        ],
    }


def as_sarif(steps: Sequence[Step], root: Path) -> Json:
    errors = [f"{step.name}: {error}" for step in steps for error in step.errors]
    warnings = [f"{step.name}: {note}" for step in steps for note in step.notes]
    warnings += [
        f"{step.name} was {step.status}: {step.disabled or step.skipped}"
        for step in steps
        if step.disabled or step.skipped
    ]
    found = [
        *_distinct(step.violations for step in steps),
        *(replace(each, status="frozen") for each in _distinct(step.old for step in steps)),
        *(each for step in steps for each in step.accepted),
    ]
    return sarif.log(root, found, {}, errors, warnings)


def _json(found: Finding) -> Json:
    more = (
        {"accept": found.accept, "command": found.command} if isinstance(found, Violation) else {}
    )
    return finding_json(found) | {name: text for name, text in more.items() if text}


def _distinct(steps: Iterable[list[Finding]]) -> Iterator[Finding]:
    """Each violation once, though several steps may meet the same one."""
    earlier: set[Hashable] = set()
    for found in steps:
        yield from (v for v in found if fault_of(v) not in earlier)
        earlier |= set(map(fault_of, found))


def fault_of(violation: Finding) -> Hashable:
    # The compiler, vet and gofmt word one error differently, and give it different columns.
    if violation.rule == "build":
        return violation.file, violation.line
    if isinstance(violation, Violation) and violation.rule == "tests":
        return violation.subject  # its words may differ from run to run
    return violation.place, violation.problem
