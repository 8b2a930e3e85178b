"""What each step of the floor found, the one verdict, and both as text, JSON and SARIF."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from relay.base.model import Finding
from relay.base.schema import Json
from relay.discipline import output, sarif
from relay.discipline.findings import finding_json


@dataclass
class Step:
    name: str
    violations: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # what could not run, with the fix
    notes: list[str] = field(default_factory=list)
    disabled: str = ""  # the policy's reason
    skipped: str = ""  # why there was nothing to run, or why this mode leaves it out
    seconds: float = 0.0

    @property
    def status(self) -> str:
        if self.violations or self.errors:
            return "fail" if self.violations else "unknown"
        return "disabled" if self.disabled else "skipped" if self.skipped else "pass"

    def add(self, found: Iterable[Finding]) -> None:
        """Take one run's violations, less those that an earlier run has reported."""
        earlier = set(map(_fault, self.violations))
        self.violations += [violation for violation in found if _fault(violation) not in earlier]

    def summary(self) -> str:
        said = self.disabled or self.skipped or f"{self.seconds:.1f} s"
        if self.violations:
            said = f"{output.count(len(self.violations), 'violation')}, {said}"
        return f"{self.name:<12}{self.status:<10}{said}"


def verdict(steps: Sequence[Step]) -> str:
    """A violation is certain, so it outranks a step that could not run."""
    statuses = {step.status for step in steps}
    return next((status for status in ("fail", "unknown") if status in statuses), "pass")


def as_text(steps: Sequence[Step], mode: str) -> str:
    lines = [output.finding_text(violation) for violation in _distinct(steps)]
    lines += [""] if lines else []
    for step in steps:
        lines.append(step.summary())
        lines += [f"    error: {error}" for error in step.errors]
        lines += [f"    note: {note}" for note in step.notes]
    caveat = " (fast: the full floor decides)" if mode == "fast" else ""
    return output.plain("\n".join([*lines, f"floor: {verdict(steps)}{caveat}"]))


def as_json(steps: Sequence[Step], mode: str) -> Json:
    return {
        "verdict": verdict(steps),
        "mode": mode,
        "steps": [
            {
                "name": step.name,
                "status": step.status,
                "reason": step.disabled or step.skipped or None,
                "violations": list(map(finding_json, step.violations)),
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
    return sarif.log(root, list(_distinct(steps)), {}, errors, warnings)


def _distinct(steps: Sequence[Step]) -> Iterator[Finding]:
    """Each violation once, though several steps may meet the same one."""
    earlier: set[Hashable] = set()
    for step in steps:
        yield from (v for v in step.violations if _fault(v) not in earlier)
        earlier |= set(map(_fault, step.violations))


def _fault(violation: Finding) -> Hashable:
    # The compiler, vet and gofmt word one error differently, and give it different columns.
    if violation.rule == "build":
        return violation.file, violation.line
    return violation.place, violation.problem
