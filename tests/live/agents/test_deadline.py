"""The hook's deadline. gopls is held at a gate, so no answer depends on the machine's speed."""

import os
import signal

import pytest

from tests.agents.user import CART
from tests.support.scenarios import write_files

SOON = ("--deadline", "0.2")
ERROR = "item.Size undefined"


@pytest.fixture
def gated(warm_user, tmp_path):
    """A user in a turn, who has broken a file while gopls has yet to start."""
    user, gopls, gate = warm_user, tmp_path / "gopls", tmp_path / "gate"
    os.mkfifo(gate)
    gopls.write_text(f'#!/bin/sh\nread _ < {gate}\nexec {user.env["GO_AI_NATIVE_GOPLS"]} "$@"\n')
    gopls.chmod(0o755)
    user.env |= {"GO_AI_NATIVE_GOPLS": str(gopls), "GO_AI_NATIVE_READY_TIMEOUT": "600"}
    user.open_gate = lambda: gate.write_text("\n")
    user.send = lambda name, *flags: user.hook(
        {"hook_event_name": name, "session_id": "s", "cwd": str(user.root)}, *flags
    )
    assert user.send("SessionStart")
    write_files(user.root, {CART: user.read(CART).replace("item.Count)", "item.Size)")})
    return user


def words(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


def test_a_late_answer_comes_with_the_next_event_and_only_once(gated):
    assert gated.send("PostToolUse", *SOON) is None
    announced = gated.edit(CART, "item.Size", "item.Sizes") | {"session_id": "s"}
    assert gated.hook(announced) is None  # with no deadline: it waits for no judgement
    gated.open_gate()
    assert ERROR in words(gated.send("PostToolUse"))
    assert gated.send("PostToolUse") is None


def test_a_late_answer_about_what_is_repaired_by_now_is_never_given(gated):
    assert gated.send("PostToolUse", *SOON) is None
    gated.open_gate()
    while (status := gated.resident())["clients"] or not status["queries"]:
        pass
    write_files(gated.root, {CART: gated.read(CART).replace("item.Size)", "item.Count)")})
    os.kill(status["pid"], signal.SIGSTOP)
    try:
        assert gated.send("PostToolUse", *SOON) is None
    finally:
        os.kill(status["pid"], signal.SIGCONT)
    assert gated.send("PostToolUse") is None


def test_a_resident_relay_is_started_within_the_deadline_and_the_stop_waits(gated):
    gated.run("stop")
    assert gated.send("PostToolUse", *SOON) is None
    gated.open_gate()
    assert ERROR in gated.send("Stop", "--deadline", "0.001")["reason"]


@pytest.mark.parametrize("flag", ["--block", "--no-send-back"])
def test_with_no_later_chance_to_speak_it_waits(gated, flag):
    gated.open_gate()
    assert ERROR in words(gated.send("PostToolUse", "--deadline", "0.001", flag))
