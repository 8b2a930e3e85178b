"""The Go workspaces that benchmarks run on, made at run time in a temporary folder."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from relay.go.tool import run_go

REPOSITORY = Path(__file__).parents[2]


@contextlib.contextmanager
def large(copies: int = 1) -> Iterator[Path]:
    """The golang.org/x packages that the Go installation vendors, as one module.

    With `copies` above 1 the same packages stand again under `copyN/`, importing each other.
    """
    goroot = run_go(["env", "GOROOT"], Path.cwd(), os.environ).stdout.strip()
    vendored = Path(goroot, "src/cmd/vendor/golang.org/x")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "x"
        for copy in range(copies):
            prefix = f"copy{copy}/" if copy else ""
            for source in vendored.rglob("*"):
                relative = source.relative_to(vendored)
                if source.is_file() and relative.parts[0] != "build":
                    target = root / prefix / relative
                    target.parent.mkdir(parents=True, exist_ok=True)
                    moved = f'"golang.org/x/{prefix}'.encode()
                    target.write_bytes(source.read_bytes().replace(b'"golang.org/x/', moved))
        (root / "go.mod").write_text("module golang.org/x\n\ngo 1.25\n", encoding="utf-8")
        yield root


@contextlib.contextmanager
def copy_of(module: str) -> Iterator[Path]:
    """A scratch copy of one of this repository's Go modules."""
    with tempfile.TemporaryDirectory() as folder:
        yield shutil.copytree(REPOSITORY / module, Path(folder).resolve() / "module")
