"""Slow work is kept, and holds up nothing that is quick."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from relay import RelayError
from tests.support.scenarios import places

CART = "cart/cart.go"
BRIEF = dict.fromkeys(["GO_AI_NATIVE_READY_TIMEOUT", "GO_AI_NATIVE_OP_TIMEOUT"], "2")


def go_that(folder, verbs, first):
    """The variable for a go that runs a line of shell before those verbs."""
    (go := folder / "bin/go").parent.mkdir()
    go.write_text(
        f'#!/bin/sh\ncase $1 in {verbs}) {first};; esac\nexec {shutil.which("go")} "$@"\n'
    )
    go.chmod(0o755)
    return {"GO_AI_NATIVE_GO": str(go)}


def is_busy(ask):
    with pytest.raises(RelayError, match="still at work"):
        ask()
    return True


def once_it_answers(ask):
    while True:
        try:
            return ask()
        except RelayError as error:
            assert "still at work" in error.detail


def test_a_gopls_that_is_at_work_is_kept_and_hears_what_changed_meanwhile(agent_at, shop, tmp_path):
    (slow := tmp_path / "slow").touch()
    # Only gopls's own `go list` asks for the compiled files.
    wait = f'case "$*" in *-compiled=true*) while [ -e {slow} ]; do :; done;; esac'
    agent = agent_at(shop, **BRIEF, **go_that(tmp_path, "list", wait))

    def rename():
        return agent.validate(CART, "func Total(", "func Sum(")

    assert is_busy(rename)
    pid = agent.oracle.gopls_pid
    agent.write(
        "till/t.go", 'package till\n\nimport "example.com/shop/cart"\n\nvar _ = cart.Total\n'
    )
    assert is_busy(rename) and is_busy(rename)
    slow.unlink()
    assert places(once_it_answers(rename)) == ["checkout/checkout.go:17", "till/t.go:5"]

    def new_import():
        return agent.validate(CART, "package cart\n", 'package cart\n\nimport "sort"\n')

    slow.touch()
    assert is_busy(new_import) and is_busy(new_import) and is_busy(new_import)
    slow.unlink()
    assert [d["code"] for d in once_it_answers(new_import)["diagnostics"]] == ["UnusedImport"]
    assert agent.oracle.gopls_pid == pid


def test_a_quick_query_passes_one_that_waits_for_the_compiler(agent_at, shop, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    hold = f"if mv {gate} {gate}.used 2> /dev/null; then read _ < {gate}.used; fi"
    agent = agent_at(shop, **go_that(tmp_path, "build", hold))
    opener = os.open(gate, os.O_PATH)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(agent.validate, CART, "item.Price *", "2 * item.Price *", confirm=True)
        with open(f"/proc/self/fd/{opener}", "w"):  # noqa: PTH123  # once the compiler reads it
            assert places(agent.validate(CART, "item.Count)", "item.Size)")) == ["19"]
            assert not slow.done()
        assert slow.result()["verdict"] == "pass"
    os.close(opener)
