"""go at work in the background. It is held at a gate, so nothing depends on the machine's speed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.agents.user import CART, HARMLESS
from tests.support.scenarios import fingerprint, places, write_files

# Work ahead, which alone has GONOPROXY=none, announces itself and then waits. The link of a test
# program, which runs beside the rest, goes through.
GATED_GO = """#!/bin/sh
if [ "$GONOPROXY" = none -a "$1" != test ]; then echo "$$ $GOPROXY" > {begun}; read _ < {gate}; fi
exec {go} "$@"
"""


@pytest.fixture
def gated(warm_user, tmp_path):
    user, go, begun, gate = warm_user, tmp_path / "gated-go", tmp_path / "begun", tmp_path / "gate"
    os.mkfifo(begun)
    os.mkfifo(gate)
    go.write_text(GATED_GO.format(begun=begun, gate=gate, go=shutil.which("go")))
    go.chmod(0o755)
    user.env |= {"GO_AI_NATIVE_GO": str(go), "GO_AI_NATIVE_WORK_AHEAD": "0", "GOPROXY": "direct"}
    user.send = lambda name: user.hook(
        {"hook_event_name": name, "session_id": "s", "cwd": str(user.root)}
    )

    def job():
        pid, proxy = begun.read_text().split()
        assert proxy == "off"
        return psutil.Process(int(pid))

    user.job = job
    return user


def test_it_has_a_low_priority_delays_no_query_and_gives_way(gated):
    before = fingerprint(gated.root)
    gated.send("SessionStart")
    first = gated.job()
    assert first.nice() == 19
    assert gated.json("validate", CART, "--edit", *HARMLESS)["verdict"] == "pass"
    assert first.is_running() and fingerprint(gated.root) == before

    write_files(gated.root, {CART: gated.read(CART) + "\n//go:noinline\nvar _ int\n"})
    assert gated.send("PostToolUse") is None
    second = gated.job()
    assert not is_alive(first)
    assert "misplaced compiler directive" in gated.send("Stop")["reason"]
    assert not is_alive(second)


def test_it_compiles_copies_so_that_a_write_cannot_spoil_go_s_cache(gated):
    gated.send("SessionStart")
    (flag,) = (word for word in gated.job().cmdline() if word.startswith("-overlay="))
    copies = json.loads(Path(flag.partition("=")[2]).read_text())["Replace"]
    assert Path(copies[str(gated.root / CART)]).read_text() == gated.read(CART)


def is_alive(process):
    """It waits at the gate for ever, unless it has been killed."""
    try:
        process.wait(60)
    except psutil.TimeoutExpired:
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_other_builds_count_where_they_use_what_differs_from_head(agent):
    def git(*args):
        names = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *names, *args], cwd=agent.root, check=True)

    user = 'package main\n\nimport "example.com/shop/cart"\n\nfunc main() { cart.Old(%s) }\n'
    files = {"_new/main.go": user % "", "_old/main.go": user % "1, 2", "_out/main.go": user % ""}
    files |= {".gitignore": "_out\n", "cart/old.go": "package cart\n\nfunc Old() {}\n"}
    write_files(agent.root, files)
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "All"]):
        git(*command)
    result = agent.validate(".")
    assert result["verdict"] == "pass" and "HEAD" in result["skipped"][0]["reason"]
    agent.write("cart/old.go", "package cart\n\nfunc Old(int) {}\n")
    assert places(agent.validate(".")) == ["_new/main.go:5"]


def test_a_read_starts_a_preload_that_gives_way_to_a_query(warm_user, tmp_path):
    user, go, begun = warm_user, tmp_path / "gated-go", tmp_path / "begun"
    os.mkfifo(begun)
    # The last step of a preload asks go about the packages of other modules.
    hold = f'case "$*" in *"not .Standard"*) echo $$ > {begun}; read _ < {begun}.never;; esac'
    os.mkfifo(f"{begun}.never")
    go.write_text(f'#!/bin/sh\n{hold}\nexec {shutil.which("go")} "$@"\n')
    go.chmod(0o755)
    user.env["GO_AI_NATIVE_GO"] = str(go)
    write_files(user.root, {"far/far.go": 'package far\n\nimport _ "example.org/other"\n'})
    read = user.event("Read", file_path=CART) | {"hook_event_name": "PostToolUse"}
    assert user.hook(read) is None and user.resident() is None

    assert user.json("validate", CART)["verdict"] == "pass"
    assert user.hook(read) is None
    held = psutil.Process(int(begun.read_text()))
    assert user.json("validate", CART, "--edit", *HARMLESS)["verdict"] == "pass"
    assert not is_alive(held)
