"""The pinned Go tools that the live chain and the benchmarks run, installed into a cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

GOPLS_VERSIONS = ("v0.16.2", "v0.20.0", "v0.23.0")
NEWEST_GOPLS = GOPLS_VERSIONS[-1]

# (program, version) -> the Go package that builds it
PINNED = {
    **{("gopls", version): "golang.org/x/tools/gopls" for version in GOPLS_VERSIONS},
}


class MissingToolError(Exception):
    """A live test or a benchmark needs a program that is not installed."""


def _path(program: str, version: str) -> Path:
    folder = platformdirs.user_cache_path("gopls-relay") / "tools" / f"{program}-{version}"
    return folder / (f"{program}.exe" if sys.platform == "win32" else program)


def find(program: str, version: str | None = None) -> Path:
    """Return a pinned program, in its newest pinned version unless one is named."""
    version = version or [v for name, v in PINNED if name == program][-1]
    path = _path(program, version)
    if not path.is_file():
        raise MissingToolError(
            f"{program} {version} is not installed; run: .venv/bin/python -m tools.toolchain"
        )
    return path


def install() -> None:
    """Build each pinned program that the cache lacks."""
    if shutil.which("go") is None:
        raise SystemExit("go is not on PATH; install Go 1.26 or newer from https://go.dev/dl/")
    for (program, version), package in PINNED.items():
        path = _path(program, version)
        if not path.is_file():
            print(f"installing {program} {version}", file=sys.stderr)
            subprocess.run(
                ["go", "install", f"{package}@{version}"],
                env={**os.environ, "GOBIN": str(path.parent)},
                cwd=Path.home(),
                check=True,
            )


if __name__ == "__main__":
    install()
