"""What the checks of one `validate` have found, and what they could not look at."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from relay.base.model import Diagnostic, Skip


@dataclass
class Judgement:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    # Whether go found an error after gopls had found none.
    overruled: bool = False

    def add(self, found: Iterable[Diagnostic]) -> None:
        self.diagnostics += self.unsaid(found)

    def include(self, other: "Judgement") -> None:
        self.add(other.diagnostics)
        self.skipped += [skip for skip in other.skipped if skip not in self.skipped]

    def unsaid(self, found: Iterable[Diagnostic]) -> list[Diagnostic]:
        """One tool's diagnostics, less those on a line where another has said as much."""
        said = {(d.file, d.start.line, d.is_error) for d in self.diagnostics}
        said |= {(p.file, p.line, d.is_error) for d in self.diagnostics for p in d.related}
        return [d for d in found if (d.file, d.start.line, d.is_error) not in said]

    def skip(self, check: str, reason: str, *, vital: bool = False) -> None:
        if (entry := Skip(check, reason, vital)) not in self.skipped:
            self.skipped.append(entry)

    def failed(self, file: str) -> bool:
        return any(d.fails(file) for d in self.diagnostics)


def some(names: Iterable[str]) -> str:
    """A few names of a list that may be long."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:2]) + (f" and {len(unique) - 2} more" if len(unique) > 2 else "")
