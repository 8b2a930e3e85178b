"""Real files to edit, and edits that no cache has seen."""

import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from relay.go.reader import Reader

_FUNCTION = re.compile(r"(?m)^func (?:\([^)]*\) )?(\w+)\((?!.*\.\.\.).*\{\n")
# Exported functions with callers in other packages: deep in the import graph, midway, and shallow.
LARGE_SIGNATURES = {
    "tools/internal/typeparams/coretype.go": "CoreType",
    "tools/go/types/typeutil/callee.go": "Callee",
    "mod/semver/semver.go": "Compare",
}


@dataclass(frozen=True)
class Subject:
    file: str
    text: str

    @classmethod
    def read(cls, root: Path, file: str) -> "Subject":
        return cls(file, (root / file).read_text(encoding="utf-8"))

    @property
    def package(self) -> str:
        return "./" + self.file.rpartition("/")[0]

    @property
    def has_function(self) -> bool:
        return bool(_FUNCTION.search(self.text))

    @property
    def function(self) -> re.Match[str]:
        """The first function with its signature on one line."""
        found = _FUNCTION.search(self.text)
        assert found, self.file
        return found

    @property
    def line(self) -> int:
        """The line of the statement that `body_edit` adds."""
        return self.text.count("\n", 0, self.function.end()) + 1

    def body_edit(self, statement: str = "_ = {}") -> str:
        """The text with one more statement, holding a number that is new each time."""
        at = self.function.end()
        return f"{self.text[:at]}\t{statement.format(secrets.randbits(62))}\n{self.text[at:]}"

    def compatible_edit(self, function: str) -> str:
        """The text with a variadic parameter added to a function, which breaks no caller."""
        extra = f", p{secrets.token_hex(6)} ...int"
        return re.sub(rf"(?m)^func {function}\([^)]*", lambda found: found[0] + extra, self.text)

    def signature_edit(self, function: str) -> str:
        """The text with one more parameter, of a name that is new each time, on a function."""
        return self.text.replace(
            f"func {function}(", f"func {function}(p{secrets.token_hex(6)} int, ", 1
        )


def sample(root: Path, count: int) -> list[Subject]:
    """The largest hand-written, portable file of evenly spaced packages of 300 lines or more."""
    subjects = []
    paths = {path.relative_to(root).as_posix(): path for path in root.rglob("*.go")}
    with Reader(root, os.environ) as reader:
        sources = reader.sources({file: path.read_text("utf-8") for file, path in paths.items()})
    plain = {f for f, s in sources.items() if not (s.header.constraint or s.details.generated)}
    for folder in sorted({path.parent for path in paths.values()}):
        files = [Subject.read(root, p.relative_to(root).as_posix()) for p in folder.glob("*.go")]
        usable = [s for s in files if s.has_function and s.file in plain]
        if usable and sum(s.text.count("\n") for s in files) >= 300:
            subjects.append(max(usable, key=lambda s: (len(s.text), s.file)))
    return [subjects[index * len(subjects) // count] for index in range(count)]
