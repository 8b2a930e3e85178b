"""From the places that Go tools print to findings in the project's files."""

import contextlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from relay.base.model import Diagnostic, Finding
from relay.go import paths
from relay.go.output import Problem
from relay.go.reader import Reader
from relay.go.source import Source
from relay.go.text import decode, from_bytes, line_at, position_at, printable


@dataclass(frozen=True)
class Places:
    """Reads the paths of a tool that ran in `folder`, a root-relative one."""

    root: Path
    reader: Reader
    folder: str = "."

    def file(self, path: str) -> str:
        """The path from the root; the absolute one if it is outside."""
        absolute = Path(os.path.normpath(self.root / self.folder / path))
        inside = absolute.is_relative_to(self.root)
        return printable((absolute.relative_to(self.root) if inside else absolute).as_posix())

    def text(self, file: str) -> str:
        with contextlib.suppress(OSError):
            return decode((self.root / file).read_bytes())
        return ""

    def source(self, file: str) -> Source:
        return self.reader.source(file, self.text(file))

    def finding(self, rule: str, problem: Problem, why: str, fix: str) -> Finding:
        """Tools count columns in bytes; a finding counts them in scalars."""
        file, column = self.file(problem.path), problem.column
        if column > 1 and not (line := line_at(self.text(file), problem.line)).isascii():
            column = from_bytes(line, column - 1) + 1
        what, _, detail = problem.message.partition("\n")
        return Finding(rule, file, max(problem.line, 1), what, why, fix, column, detail)

    def package_clause(self, folder: str) -> tuple[str, int]:
        """The place that stands for a whole package: the clause of its first file."""
        names = (source.name for source in (self.root / folder).glob("*.go"))
        file = paths.inside(folder, min(names, default="go.mod"))
        return file, position_at(self.text(file), self.source(file).details.clause[0]).line

    def package_error(self, folder: str, said: str) -> Finding:
        """An error with no place of its own: from the linker, or an import cycle."""
        file, line = self.package_clause(folder)
        return self.compile_error(Problem(str(self.root / file), line, 0, " ".join(said.split())))

    def diagnosed(self, d: Diagnostic) -> Finding:
        problem = Problem(d.file, d.start.line, 0, d.message, d.source)
        found = self.compile_error(problem) if d.is_error else self.analyzed(problem)
        return replace(found, column=d.start.character + 1)

    def analyzed(self, problem: Problem) -> Finding:
        name = problem.analyzer
        why = f"vet's {name} check finds code that compiles but is almost always wrong"
        fix = f"correct it as the message says; `go tool vet help {name}` explains the check"
        return self.finding(f"vet/{name}", problem, why, fix)

    def compile_error(self, problem: Problem) -> Finding:
        fix = "correct it at this place"
        if "invalid BOM in the middle" in problem.message:
            fix = "save the file without a byte order mark, which breaks coverage in go"
        return self.finding("build", problem, "the code must compile", fix)
