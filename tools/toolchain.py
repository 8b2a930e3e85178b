"""The pinned Go tools that the live chain and the benchmarks run, installed into a cache."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from relay.floor import pins, toolbox

GOPLS_VERSIONS = ("v0.16.2", "v0.20.0", "v0.23.0")
NEWEST_GOPLS = GOPLS_VERSIONS[-1]

# (program, version) -> the Go package that builds it
PINNED = {
    **{("gopls", version): "golang.org/x/tools/gopls" for version in GOPLS_VERSIONS},
    **{(program, version): package for program, version, package in pins.TOOLS},
}
# Where this variable is set, `find` builds what is missing.
ON_DEMAND = "GOPLS_RELAY_BUILD_ON_DEMAND"


class MissingToolError(Exception):
    """A live test or a benchmark needs a program that is not installed."""


def _path(program: str, version: str) -> Path:
    folder = platformdirs.user_cache_path("gopls-relay") / "tools" / f"{program}-{version}"
    return folder / (f"{program}.exe" if sys.platform == "win32" else program)


def find(program: str, version: str | None = None) -> Path:
    """Return a pinned program, in its newest pinned version unless one is named."""
    version = version or [v for name, v in PINNED if name == program][-1]
    path = _path(program, version)
    if not path.is_file() and os.environ.get(ON_DEMAND):
        _build(program, version)
    if not path.is_file():
        raise MissingToolError(
            f"{program} {version} is not installed; run: .venv/bin/python -m tools.toolchain"
        )
    return path


def floor_variables() -> dict[str, str]:
    """The environment that has the floor take its pinned tools."""
    return {toolbox.variable_for(name): str(find(name)) for name, _, _ in pins.TOOLS}


def _build_old_gopls(package: str, version: str, path: Path) -> None:
    """Build gopls v0.16.2, which `go install` cannot compile from Go 1.25 on.

    One helper of that release reaches into token.FileSet's private layout, which changed. Go 1.25
    added the same operation as a public method, so the vendored helper is pointed at it.
    """
    with tempfile.TemporaryDirectory() as folder:

        def go(*args: str) -> None:
            subprocess.run(["go", *args], cwd=folder, check=True)

        go("mod", "init", "build")
        go("get", "-tool", f"{package}@{version}")
        go("mod", "vendor")
        helper = Path(folder, "vendor/golang.org/x/tools/internal/tokeninternal/tokeninternal.go")
        source = re.sub(
            r"(?ms)(^func AddExistingFiles[^\n]*\n).*?^}$",
            r"\1\tfset.AddExistingFiles(files...)\n}\nvar _, _ = fmt.Sprint, sort.Slice",
            helper.read_text(encoding="utf-8"),
        )
        helper.write_text(source, encoding="utf-8")
        go("build", "-o", str(path), package)


def _build(program: str, version: str) -> None:
    if shutil.which("go") is None:
        raise MissingToolError(
            "go is not on PATH; install Go 1.26 or newer from https://go.dev/dl/"
        )
    print(f"installing {program} {version}", file=sys.stderr)
    package, path = PINNED[program, version], _path(program, version)
    if (program, version) == ("gopls", "v0.16.2"):
        _build_old_gopls(package, version, path)
    else:
        subprocess.run(
            ["go", "install", f"{package}@{version}"],
            env={**os.environ, "GOBIN": str(path.parent)},
            cwd=Path.home(),
            check=True,
        )


def install() -> None:
    """Build each pinned program that the cache lacks."""
    try:
        for program, version in PINNED:
            if not _path(program, version).is_file():
                _build(program, version)
    except MissingToolError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    install()
