"""Installed outside the checkout, with only its declared dependencies, it does the main jobs."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tools import toolchain

CHECKOUT = Path(__file__).parents[3]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
LEDGER = "internal/cells/memoryledger/ledger.go"
EDIT = {"old": "func New(", "new": "func init() {}\n\nfunc Make("}


def run(*argv, status=0, **how):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=600, **how)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def from_a_wheel(folder):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.split("/")[0] for name in archive.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {
        "relay",
        "replay",
        "go_extract",
    }
    return wheel


def from_git(folder):
    """A repository of what would be committed from the working tree."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "--git-dir", folder]
    run("git", "init", "--bare", folder)
    run(*git, "--work-tree", CHECKOUT, "add", ".", cwd=CHECKOUT)
    run(*git, "--work-tree", CHECKOUT, "commit", "--no-gpg-sign", "--no-verify", "-m", "Install")
    return f"git+{folder.as_uri()}"


async def ask_over_mcp(program, root, env):
    server = StdioServerParameters(command=str(program), args=["serve"], cwd=root, env=env)
    with anyio.fail_after(120):
        async with Client(server) as client:
            answer = await client.call_tool("tcg_validate", {"file": LEDGER, "edits": [EDIT]})
    return answer.structured_content


@pytest.mark.parametrize("source", [from_a_wheel, from_git])
def test_an_installation(source, tmp_path, parcels):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("GO_AI_NATIVE_", "PYTHON"))}
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    install = ["install", "--no-compile", "-c", CHECKOUT / "tools/constraints.txt"]
    run(*PIP, "--python", venv, *install, source(tmp_path / "source"), env=env)
    shutil.rmtree(tmp_path / "source")
    relay, tcg, replay = (venv / "bin" / name for name in ("relay", "go-ai-native-tcg", "replay"))
    env |= {"GO_AI_NATIVE_GOPLS": str(toolchain.find("gopls")), "GO_AI_NATIVE_DAEMON": "on"}
    here = {"cwd": parcels, "env": env}

    found = run(venv / "bin/python", "-c", "import relay; print(relay.__file__)", **here)
    assert Path(found.strip()).is_relative_to(venv)
    assert run(tcg, "--version", **here).startswith("relay, version ")

    query = ["validate", LEDGER, "--edits", json.dumps([EDIT])]
    result = json.loads(run(relay, *query, status=1, **here))
    assert "go-unsafe-in-domain" in [finding["rule"] for finding in result["conform_findings"]]
    assert "undefined: memoryledger.New" in [found["message"] for found in result["elsewhere"]]
    assert result["facts"] and result["advice"] and not result["degraded"]
    assert run(relay, "stop", **here).startswith("stopped")

    assert anyio.run(ask_over_mcp, relay, parcels, env) == result

    transcript, shim = tmp_path / "session.jsonl", tmp_path / "bin/gopls"
    run(relay, *query, "--record", transcript, status=1, **here)
    # gopls leaves the kind of a pulled report empty, which LSP does not allow.
    assert run(replay, "check", transcript, status=1, **here).count("result.kind should be") == 1
    run(replay, "shim", shim, transcript, **here)
    env |= {"GO_AI_NATIVE_GOPLS": str(shim), "GO_AI_NATIVE_GO": shutil.which("go"), "PATH": ""}
    assert json.loads(run(relay, "--no-daemon", *query, status=1, **here)) == result
