"""A finding: where, what, why and the fix."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from relay.discipline.session import Json

Status = Literal["new", "frozen", "acknowledged"]


class Identity(NamedTuple):
    """What a finding is, apart from its line."""

    rule: str
    file: str  # empty for a finding about a whole cell
    subject: str = ""  # what was found: ambient_call:time.Now, an import path, a cell
    within: str = ""  # the declaration around it
    code: str = ""  # its line of source, with blanks collapsed


@dataclass(frozen=True)
class Finding:
    rule: str
    file: str
    line: int
    problem: str
    why: str  # a discipline:// URI, or a sentence where a tool of the floor found it
    fix: str
    column: int = 0  # from 1, in scalars; 0 if not known
    detail: str = ""  # lines of output or of a diff
    identity: Identity | None = None
    fingerprint: str = ""  # its name in a baseline of schema 1
    reason: str = ""  # of the deviation that acknowledges it
    status: Status = "new"

    @property
    def message(self) -> str:
        if self.why.startswith("discipline://"):
            return f"violates REQ {self.why}: {self.problem}; fix surface: {self.fix}"
        return f"{self.problem}; why: {self.why}; fix: {self.fix}"

    @property
    def key(self) -> Identity:
        return self.identity or Identity(self.rule, self.file, self.problem)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")

    def order(self) -> tuple[str, str, int, int]:
        return self.rule, self.file, self.line, self.column

    def to_json(self) -> Json:
        optional = {"column": self.column, "detail": self.detail, "reason": self.reason}
        return {
            "rule": self.rule,
            "message": self.message,
            "file": self.file,
            "line": self.line,
            "baselined": self.status != "new",
            "status": self.status,
            "problem": self.problem,
            "why": self.why,
            "fix": self.fix,
            "id": "|".join(self.key[:4]).rstrip("|"),
            **{name: value for name, value in optional.items() if value},
        }
