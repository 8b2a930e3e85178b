"""A repository's own commits, as hunks that can be written one after another in a copy."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from relay.base import children
from relay.base.errors import RelayError
from relay.base.git import Git, GitError
from relay.bench.scratch import Scratch
from relay.go import tool

_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Hunk:
    file: str
    old: range  # lines, from 0
    lines: tuple[str, ...] | None  # None deletes the file


def latest(root: Path, env: Mapping[str, str], count: int) -> list[str]:
    """The last commits that change Go files, oldest first."""
    listing = ["rev-list", "--min-parents=1", "--no-merges", "--full-history", f"-n{count}"]
    if commits := _git(root, env, *listing, "HEAD", "--", "*.go").split():
        return commits[::-1]
    raise RelayError("protocol", f"no commit changes a Go file in {root}; fetch its history")


@contextlib.contextmanager
def copy_of(root: Path, env: Mapping[str, str]) -> Iterator[Scratch]:
    """A temporary clone of the commit that is checked out."""
    top = _git(root, env, "rev-parse", "--show-toplevel").strip()
    with children.scratch() as folder:
        copy = folder / Path(top).name
        _git(root, env, "clone", "-qn", "--shared", "-c", "core.autocrlf=false", top, str(copy))
        # A sparse checkout may lack the objects of the files that it leaves out.
        if _git(root, env, "config", "--default=false", "--bool", "core.sparseCheckout")[0] == "t":
            patterns = _git(root, env, "sparse-checkout", "list").splitlines()
            _git(copy, env, "sparse-checkout", "set", "--no-cone", *patterns)
        _git(copy, env, "reset", "-q", "--hard")
        yield Scratch(copy / root.relative_to(top), env)


class Commit:
    def __init__(self, scratch: Scratch, name: str) -> None:
        self._scratch, self.name = scratch, name
        # Each Go file that it changes, as the parent has it.
        self.old: dict[str, str | None] = {}
        self.hunks = list(self._read_hunks())

    def check_out_parent(self) -> None:
        self._git("checkout", "-q", "--force", "--detach", f"{self.name}^")
        self._git("clean", "-qfd")
        self._download()

    def write_other_files(self) -> None:
        """All but the Go files."""
        self._git("restore", f"--source={self.name}", "--", ".", ":(exclude)*.go")
        self._download()

    def text(self, file: str, hunks: Sequence[Hunk]) -> str | None:
        own = [hunk for hunk in hunks if hunk.file == file]
        lines = _lines(self.old[file] or "")
        for hunk in reversed(own):
            if hunk.lines is None:
                return None
            lines[hunk.old.start : hunk.old.stop] = hunk.lines
        return "".join(lines) if own else self.old[file]

    def _read_hunks(self) -> Iterator[Hunk]:
        diff = ["diff", "--no-renames", "--no-ext-diff", "--no-color", "--relative"]
        diff += [f"{self.name}^", self.name]
        listed = self._git(*diff, "-z", "--name-status", "--", "*.go")
        for status, file in re.findall(r"(\w)\0([^\0]+)\0", listed):
            old = None if status == "A" else self._git("show", f"{self.name}^:./{file}")
            self.old[file] = old
            if status == "D":
                yield Hunk(file, range(0), None)
                continue
            new = _lines(self._git("show", f"{self.name}:./{file}"))
            for header in _HEADER.findall(self._git(*diff, "-U3", "--", f":(literal){file}")):
                before, after = _span(*header[:2]), _span(*header[2:])
                yield Hunk(file, before, tuple(new[after.start : after.stop]))

    def _download(self) -> None:
        tool.run_go(["mod", "download"], self._scratch.root, self._scratch.env)

    def _git(self, *args: str) -> str:
        return _git(self._scratch.root, self._scratch.env, *args)


def _git(folder: Path, env: Mapping[str, str], *args: str) -> str:
    try:
        return Git.at(folder, env).run(*args).decode(errors="replace")
    except GitError as error:
        raise RelayError("protocol", f"{error} (--history needs a git checkout)") from None


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _span(first: str, length: str) -> range:
    """git names an empty span by the line before it."""
    start = int(first) - (length != "0")
    return range(start, start + int(length or 1))
