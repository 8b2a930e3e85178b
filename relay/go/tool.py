"""Finding and running the user's `go`, in a way that never rewrites go.mod or go.sum."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from relay.base.budget import Budget, Cancel
from relay.base.children import Child
from relay.base.errors import CancelledError, RelayError

OLDEST_GO = (1, 24)
INSTALL_GO = "install Go 1.24 or newer from https://go.dev/dl/, or name it in GO_AI_NATIVE_GO"


def executable(name: str, platform: str = sys.platform) -> str:
    return f"{name}.exe" if platform == "win32" else name


def find_go(env: Mapping[str, str]) -> Path | None:
    """The go tool that GO_AI_NATIVE_GO names, else the one on PATH."""
    found = shutil.which(env.get("GO_AI_NATIVE_GO") or "go", path=env.get("PATH", ""))
    return Path(found).absolute() if found else None


def require_go(env: Mapping[str, str]) -> Path:
    go = find_go(env)
    if go is None:
        named = env.get("GO_AI_NATIVE_GO")
        cause = f"GO_AI_NATIVE_GO ({named}) is not an executable" if named else "go is not on PATH"
        raise RelayError("workspace-unloadable", f"{cause}; {INSTALL_GO}")
    return go


def go_settings(
    names: Sequence[str], env: Mapping[str, str], budget: Budget | None = None
) -> dict[str, str]:
    """What `go env` says outside any module, where no go.mod or go.work has a say."""
    done = run_go(["env", "-json", *names], Path(os.sep), env, budget)
    try:
        settings: dict[str, str] = json.loads(done.stdout)
    except ValueError:
        raise refusal(done) from None
    return settings


def refusal(done: subprocess.CompletedProcess[str]) -> RelayError:
    """For a go that could not say what its settings are."""
    said = " ".join(done.stderr.split())[-500:] or f"it ended with status {done.returncode}"
    return RelayError("workspace-unloadable", f"go does not work: {said}; `go env` must succeed")


def go_env(env: Mapping[str, str]) -> dict[str, str]:
    """The environment for `go` and for programs that run it.

    Where go runs in the user's tree, give it `Toolchain.env`, which has the saved GOFLAGS too.
    """
    result = dict(env)
    flags = env.get("GOFLAGS", "")
    if "-mod=mod" in flags:
        result["GOFLAGS"] = flags.replace("-mod=mod", "-mod=readonly")
    if env.get("GO_AI_NATIVE_GO") and (go := find_go(env)):
        result["PATH"] = os.pathsep.join([str(go.parent), env.get("PATH", "")])
    return result


def run(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    budget: Budget | None = None,
    *,
    is_low: bool = False,
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end under `go_env`, and capture its output. `is_low`: its priority."""
    with Child(argv, cwd=cwd, env=go_env(env), is_low=is_low) as child:
        if budget is None:
            out, err = child.process.communicate()
        else:
            what = " ".join([Path(argv[0]).name, *argv[1:2]])
            try:
                with budget.cancel.waking(child.kill):
                    out, err = child.process.communicate(timeout=budget.left())
            except subprocess.TimeoutExpired:
                raise budget.failure(what) from None
            if budget.cancel.requested:
                raise budget.failure(what)
    return subprocess.CompletedProcess(
        argv, child.process.returncode, out.decode(errors="replace"), err.decode(errors="replace")
    )


def follow(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    cancel: Cancel,
    goes_on: Callable[[str], bool],
) -> subprocess.CompletedProcess[str] | None:
    """As `run`, but each line of stdout goes to `goes_on` as it comes. None if that ended it."""
    with ThreadPoolExecutor(1) as pool, Child(argv, cwd=cwd, env=go_env(env)) as child:
        out, err = child.process.stdout, child.process.stderr
        assert out
        assert err
        said = pool.submit(err.read)
        with cancel.waking(child.kill):
            has_ended = all(goes_on(line.decode(errors="replace")) for line in out)
            status = child.process.wait() if has_ended else None
        child.kill()
        text = said.result().decode(errors="replace")
    if cancel.requested:
        raise CancelledError
    return None if status is None else subprocess.CompletedProcess(argv, status, "", text)


def run_go(
    args: Sequence[str], cwd: Path, env: Mapping[str, str], budget: Budget | None = None
) -> subprocess.CompletedProcess[str]:
    """Run `go ARGS`. Raises `workspace-unloadable` where there is no go."""
    go = require_go(env)
    try:
        return run([str(go), *args], cwd, env, budget)
    except OSError as error:
        detail = f"go cannot be run ({error.strerror}); {INSTALL_GO}"
        raise RelayError("workspace-unloadable", detail) from None


def check_version(version: str) -> None:
    """Refuse a toolchain whose version text (`go1.23.4`) is older than the relay supports."""
    match = re.search(r"go(\d+)\.(\d+)", version)
    if match and (int(match[1]), int(match[2])) < OLDEST_GO:
        raise RelayError("workspace-unloadable", f"{match[0]} is too old; {INSTALL_GO}")


def overlay_flag(folder: Path, replacements: Mapping[Path, Path | None]) -> str:
    """Has go read other files in place of these. None hides one. The table goes in `folder`."""
    table = {str(file): str(other or "") for file, other in replacements.items()}
    (path := folder / "overlay.json").write_text(json.dumps({"Replace": table}))
    return f"-overlay={path}"
