"""What `go build` and `go vet` say of files that are really on disk."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from relay.base.errors import RelayError
from relay.base.matching import unmatched
from relay.base.settings import Settings
from relay.bench.scratch import Scratch
from relay.go import output, tool
from relay.go.paths import Paths
from relay.go.text import decode, line_at

_ABOUT_THE_MACHINE = re.compile(r"no space left|signal: killed|C compiler .* not found")


class Complaint(NamedTuple):
    """An error, or a finding of the analyzer `code`. One with no place has no file."""

    file: str
    line: int
    message: str
    code: str = ""
    source_line: str = ""


@dataclass(frozen=True)
class Truth:
    # The command that refused the code, by its exit status; empty where neither did.
    refused_by: str
    errors: tuple[Complaint, ...] = ()
    findings: tuple[Complaint, ...] = ()

    def since(self, earlier: Sequence[Complaint]) -> "Truth":
        """Less the findings that were there before: the same words about the same line of code."""
        new = unmatched(self.findings, earlier, [_identity])
        return Truth(self.refused_by, self.errors, tuple(self.findings[index] for index in new))


class Compiler:
    """The go tool, in one scratch copy."""

    def __init__(self, scratch: Scratch, variables: Mapping[str, str] | None = None) -> None:
        self.paths = Paths(scratch.root)
        self._env = {**scratch.env, **(variables or {})}
        self._settings = Settings.read(self._env)

    def go(self, verb: str, *args: str) -> tuple[int, str, str]:
        tags = [f"-tags={','.join(self._settings.tags)}"] if self._settings.tags else []
        # The first run in a large module compiles all of it, so there is no budget.
        done = tool.run_go([verb, *tags, *args], self.paths.root, self._env)
        if done.returncode and _ABOUT_THE_MACHINE.search(done.stderr):
            raise RelayError(
                "workspace-unloadable", f"go {verb}: {done.stderr[-300:]}; repair that first"
            )
        return done.returncode, done.stdout, done.stderr

    def judge(self, built: Sequence[str], vetted: Sequence[str]) -> Truth:
        """Build some packages and, unless that fails, vet some. Only vet reads test files."""
        if built:
            status, _, said = self.go("build", "-o", os.devnull, "-buildvcs=false", *built)
            if status:
                return self._read(said, refused_by="go build")
        status, report, said = self.go("vet", "-json", *vetted)
        return self._read(f"{said}\n{report}", refused_by="go vet" if status else "")

    def _read(self, printed: str, refused_by: str) -> Truth:
        parsed, rest = output.parse(printed)
        problems = list(dict.fromkeys(map(self._placed, parsed)))
        errors = [problem for problem in problems if not problem.code]
        if refused_by and not errors:
            errors = [Complaint("", 0, self.paths.shorten(rest))]
        # go prints packages as they finish. Within a file its order says which error came first.
        return Truth(
            refused_by,
            tuple(sorted(errors, key=lambda problem: problem.file)),
            tuple(sorted(problem for problem in problems if problem.code)),
        )

    def _placed(self, problem: output.Problem) -> Complaint:
        path = self.paths.absolute(problem.path)
        text = decode(path.read_bytes()) if problem.analyzer and path.is_file() else ""
        return Complaint(
            self.paths.name(path),
            problem.line,
            self.paths.shorten(problem.message),
            problem.analyzer,
            line_at(text, problem.line).strip(),
        )


def _identity(finding: Complaint) -> tuple[str, ...]:
    words = re.sub(r"\.go:[\d:]+|line \d+", "", finding.message)
    return finding.file, finding.code, words, finding.source_line
