"""Finding and running the user's `go`, in a way that never rewrites go.mod or go.sum."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from relay.base.budget import Budget
from relay.base.children import Child
from relay.base.errors import RelayError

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


def setting(name: str, env: Mapping[str, str]) -> str:
    """A Go setting from the environment, else from the file that `go env -w` writes."""
    if env.get(name):
        return env[name]
    values = re.findall(rf"(?m)^{name}=(.*)$", saved_settings(env))
    return values[-1].strip() if values else ""


def saved_settings(env: Mapping[str, str]) -> str:
    """The text of the file that `go env -w` writes."""
    home = Path(env.get("HOME", ""))
    config = {"win32": Path(env.get("APPDATA", "")), "darwin": home / "Library/Application Support"}
    folder = config.get(sys.platform) or Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    try:
        return Path(env.get("GOENV") or folder / "go/env").read_text("utf-8", "replace")
    except OSError:
        return ""


def go_env(env: Mapping[str, str]) -> dict[str, str]:
    """The environment for `go` and for programs that run it."""
    result = dict(env)
    flags = setting("GOFLAGS", env)
    if "-mod=mod" in flags:
        result["GOFLAGS"] = flags.replace("-mod=mod", "-mod=readonly")
    if env.get("GO_AI_NATIVE_GO") and (go := find_go(env)):
        result["PATH"] = os.pathsep.join([str(go.parent), env.get("PATH", "")])
    return result


def run(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], budget: Budget | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end under `go_env`, and capture its output."""
    with Child(argv, cwd=cwd, env=go_env(env)) as child:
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


def run_go(
    args: Sequence[str], cwd: Path, env: Mapping[str, str], budget: Budget | None = None
) -> subprocess.CompletedProcess[str]:
    """Run `go ARGS`. Raises `workspace-unloadable` where there is no go."""
    return run([str(require_go(env)), *args], cwd, env, budget)


def check_version(version: str) -> None:
    """Refuse a toolchain whose version text (`go1.23.4`) is older than the relay supports."""
    match = re.search(r"go(\d+)\.(\d+)", version)
    if match and (int(match[1]), int(match[2])) < OLDEST_GO:
        raise RelayError("workspace-unloadable", f"{match[0]} is too old; {INSTALL_GO}")
