"""Building the Go program, once, into the user's cache."""

import contextlib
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
_OF_THE_PROJECT = ("GOOS", "GOARCH", "GOAMD64", "GOARM", "GOARM64", "GOROOT")
_ALTERNATIVE = "or name a built extractor in GO_AI_NATIVE_EXTRACT"


def find_executable(env: Mapping[str, str], go: Path) -> Path:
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


def is_built(env: Mapping[str, str], go: Path) -> bool:
    """Whether `find_executable` has nothing to build."""
    return bool(env.get("GO_AI_NATIVE_EXTRACT")) or _cached(go, None).is_file()


def _cached(go: Path, cache: Path | None) -> Path:
    """Each toolchain has its own build, since a newer parser knows more syntax."""
    key = hashlib.sha256(f"{sys.platform} {platform.machine()}".encode())
    with contextlib.suppress(OSError):
        key.update(b"%b %d %d" % (bytes(go.resolve()), go.stat().st_size, go.stat().st_mtime_ns))
    for source in sorted(_SOURCE.iterdir()):
        if not source.name.endswith("_test.go"):
            key.update(b"\0%b\0%b" % (source.name.encode(), source.read_bytes()))
    folder = (cache or platformdirs.user_cache_path("gopls-relay")) / "go_extract"
    return folder / (key.hexdigest()[:16] + (".exe" if sys.platform == "win32" else ""))


def build(env: Mapping[str, str], go: Path, cache: Path | None = None) -> Path:
    """Return the cached program, building it first if this `go` has not."""
    target = _cached(go, cache)
    if target.is_file():
        return target
    folder = target.parent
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
    host = {name: value for name, value in env.items() if name not in _OF_THE_PROJECT}
    host |= {"GOENV": "off", "GOFLAGS": "-buildvcs=false", "GOWORK": "off", "GO111MODULE": "on"}
    host |= {"GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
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
