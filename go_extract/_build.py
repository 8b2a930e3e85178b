"""Building the Go program, once, into the user's cache."""

import hashlib
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from go_extract._errors import ExtractorError

_SOURCE = Path(__file__).parent / "src"
_BUILD_SECONDS = 300
_ALTERNATIVE = "or name a built extractor in GO_AI_NATIVE_EXTRACT"


def find_executable(env: Mapping[str, str], go: Path | None) -> Path:
    """The program that GO_AI_NATIVE_EXTRACT names, with no fallback; else our own build."""
    named = env.get("GO_AI_NATIVE_EXTRACT")
    if not named:
        return build(env, go)
    found = shutil.which(named, path=env.get("PATH", ""))
    if found is None:
        raise ExtractorError(
            f"GO_AI_NATIVE_EXTRACT ({named}) is not an executable; "
            "unset it to have the extractor built with go"
        )
    return Path(found).absolute()


def build(env: Mapping[str, str], go: Path | None, cache: Path | None = None) -> Path:
    """Return the cached program, building it first if its source or `go` is newer."""
    sources = [p for p in sorted(_SOURCE.iterdir()) if not p.name.endswith("_test.go")]
    key = hashlib.sha256(f"{sys.platform} {platform.machine()}".encode())
    for source in sources:
        key.update(b"\0%b\0%b" % (source.name.encode(), source.read_bytes()))
    folder = (cache or platformdirs.user_cache_path("gopls-relay")) / "go_extract"
    target = folder / (key.hexdigest()[:16] + (".exe" if sys.platform == "win32" else ""))
    # A Go installed since the build may know syntax that the cached parser does not.
    if target.is_file() and (go is None or go.stat().st_ctime <= target.stat().st_mtime):
        return target
    if go is None:
        raise ExtractorError(
            "the extractor is built with go, which was not found; install Go 1.24 or newer from "
            f"https://go.dev/dl/, {_ALTERNATIVE}"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Each build has its own output and ends in an atomic rename, so two cannot collide.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            output = Path(scratch, target.name)
            _compile(go, output, env)
            output.replace(target)
    except (OSError, subprocess.TimeoutExpired) as error:
        if not target.is_file():
            raise ExtractorError(
                f"cannot build the extractor in {folder}: {error}; "
                f"make that folder writable, {_ALTERNATIVE}"
            ) from error
    return target


def _compile(go: Path, output: Path, env: Mapping[str, str]) -> None:
    # The user's settings describe their project's target, not this machine.
    host = {name: value for name, value in env.items() if name not in ("GOOS", "GOARCH")}
    host |= {"GOFLAGS": "-buildvcs=false", "GOWORK": "off", "GO111MODULE": "on", "CGO_ENABLED": "0"}
    result = subprocess.run(
        [str(go), "build", "-o", str(output), "."],
        cwd=_SOURCE,
        env=host,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_BUILD_SECONDS,
    )
    if result.returncode != 0 or not output.is_file():
        said = result.stderr.decode(errors="replace").strip()[-500:]
        raise ExtractorError(
            f"{go} could not build the extractor: {said}; use Go 1.24 or newer, {_ALTERNATIVE}"
        )
