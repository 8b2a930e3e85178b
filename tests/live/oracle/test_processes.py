"""Real processes: killing gopls, killing the relay, git, and a recording played back elsewhere."""

import contextlib
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from relay import RelayError
from relay.go import tool
from relay.gopls.locate import find_gopls
from tests.support.scenarios import RELAY, on_both_channels, places, request, run_relay, write_files

CART = "cart/cart.go"
CHECKOUT = "checkout/checkout.go"


@pytest.fixture
def env(relay_env, shop):
    return relay_env(shop)


@on_both_channels
def test_a_killed_gopls_is_replaced_and_gets_the_pins_again(agent):
    agent.call("update", {"file": CART, "content": agent.read(CART).replace("Total", "Sum")})
    pids = set()
    for number in range(3):
        assert places(agent.validate(CHECKOUT, "return 0,", f"return {number + 1},")) == ["17"]
        pids.add(agent.oracle.gopls_pid)
        os.kill(agent.oracle.gopls_pid, signal.SIGKILL)
    assert len(pids) == 3


@on_both_channels
def test_concurrent_queries_never_see_each_others_content(agent):
    def ask(number):
        new = f"missing{number} *" if number % 2 else f"{number} *"
        result = agent.validate(CART, "item.Price *", new)
        return [found["message"] for found in result["diagnostics"]]

    expected = [[f"undefined: missing{number}"] * (number % 2) for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(40))) == expected


def children(pid):
    listed = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [int(child) for text in listed for child in text.split()]


@pytest.mark.parametrize("ending", ["shutdown", "end of input", "SIGTERM", "SIGKILL"])
def test_no_child_or_temporary_folder_outlives_the_relay(env, shop, ending, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    env["TMPDIR"] = str(temporary)
    (shop / "conform.toml").write_text("")  # so that the extractor runs too
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*RELAY, "serve"], cwd=shop, env=env, **pipes) as relay:
        relay.stdin.write(request(1, "validate", file=CART).encode())
        assert b'"ok":true' in relay.stdout.readline()
        started = children(relay.pid)
        assert len(started) == 5  # gopls, the extractor, and wardens for them and a folder
        assert list(temporary.iterdir())
        handles = list(map(os.pidfd_open, started))
        if ending == "shutdown":
            relay.stdin.write(request(2, "shutdown").encode())
        elif ending == "end of input":
            relay.stdin.close()
        else:
            for pid in started:  # a stopped gopls would not notice the end of its input
                if "gopls\n" in Path(f"/proc/{pid}/comm").read_text():
                    os.kill(pid, signal.SIGSTOP)
            relay.send_signal(getattr(signal, ending))
        assert relay.wait() == 0 or ending.startswith("SIG")
    for handle in handles:
        assert select.select([handle], [], [], 60)[0], "a child is still running"
        os.close(handle)
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("watch", ["events", "stat"])
def test_git_checkout(agent_at, shop, watch):
    def git(*args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *args], cwd=shop, check=True, capture_output=True)

    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "all")
    git("checkout", "-b", "moved")
    git("mv", "cart", "basket")
    git("commit", "-m", "move")
    agent = agent_at(shop, GO_AI_NATIVE_WATCH=watch)
    for branch, verdict in [("moved", "fail"), ("main", "pass")] * 2:
        git("checkout", branch)
        assert agent.validate(CHECKOUT)["verdict"] == verdict


def test_a_recorded_session_gives_the_same_output_elsewhere_with_no_gopls(env, shop, tmp_path):
    rename = [{"old": "func Total", "new": "func Sum"}]
    session = request(1, "validate", file=CART, edits=rename)
    session += request(2, "type", file=CHECKOUT, at="cart.Total") + request(3, "scope", file=CART)

    def through(root, verb, *args, **variables):
        gopls = tmp_path / verb
        gopls.write_text(
            f"#!/bin/sh\nexec {shlex.join([sys.executable, '-m', 'replay', verb, *args])}"
        )
        gopls.chmod(0o755)
        variables["GO_AI_NATIVE_GOPLS"] = str(gopls)
        return run_relay(env | variables, "serve", stdin=session, cwd=root).stdout

    transcript = str(tmp_path / "session.jsonl")
    live = through(shop, "record", "-o", transcript, "--", env["GO_AI_NATIVE_GOPLS"])
    assert live.count('"ok":true') == 3
    elsewhere = shutil.move(shop, tmp_path / "другой root")
    only_go = {"PATH": "", "GO_AI_NATIVE_GO": shutil.which("go")}
    assert through(elsewhere, "serve", transcript, **only_go) == live


def test_gopls_is_found_where_go_installs_it(env, tmp_path):
    bare = {"GO_AI_NATIVE_GO": str(tool.require_go(env)), "HOME": str(tmp_path)}
    for folder in ("go/bin", "chosen"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "gopls").symlink_to(env["GO_AI_NATIVE_GOPLS"])
    assert find_gopls(bare) == tmp_path / "go/bin/gopls"
    tool.run_go(["env", "-w", f"GOBIN={tmp_path / 'chosen'}"], tmp_path, bare)
    assert find_gopls(bare) == tmp_path / "chosen/gopls"


def test_gopls_with_no_go(agent_at, shop):
    with pytest.raises(RelayError, match=r"workspace-unloadable.*install Go"):
        agent_at(shop, PATH="").validate(CART)


@on_both_channels
def test_a_go_list_that_fails_for_a_while_never_gives_a_bare_pass(agent_at, shop, tmp_path):
    broken, go = tmp_path / "broken", tmp_path / "bin/go"
    refusal = f'[ "$1" != env -a -e "{broken}" ] && {{ echo "go: out of order" >&2; exit 1; }}'
    write_files(tmp_path, {"bin/go": f'#!/bin/sh\n{refusal}\nexec "{shutil.which("go")}" "$@"\n'})
    go.chmod(0o755)
    agent = agent_at(shop, GO_AI_NATIVE_GO=str(go))
    assert agent.validate(CART)["verdict"] == "pass"
    broken.touch()
    agent.write(CHECKOUT, agent.read(CHECKOUT).replace("import (", 'import (\n\t_ "os"'))
    with contextlib.suppress(RelayError):
        assert agent.validate(CART, "func Total", "func Sum")["verdict"] == "unknown"
    broken.unlink()
    assert places(agent.validate(CART, "func Total", "func All")) == [f"{CHECKOUT}:18"]
    assert agent.validate(CART, "item.Price *", "2 *")["skipped"] == []
