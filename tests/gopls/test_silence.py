"""gopls replies to a sweep that it has not done. Each fault is injected into a real recording."""

import json

import pytest

import replay
from tests.conftest import TRANSCRIPTS
from tests.gopls.test_faults import CHECKOUT, pin_a_rename
from tests.support.scenarios import Agent, on_both_channels
from tests.support.tapes import without_gopls


def is_publish(entry):
    return entry.get("message", {}).get("method") == "textDocument/publishDiagnostics"


def silent(entry):
    return [] if is_publish(entry) else [entry]


def about_older_text(entry):
    if is_publish(entry):
        entry["message"]["params"] |= {"version": 1, "diagnostics": []}
    return [entry]


def broken_off(entry):
    if not is_publish(entry):
        return [entry]
    entry["message"]["params"]["diagnostics"] = []
    params = {"type": 1, "message": "warning: while diagnosing snapshot: out of memory"}
    log = {"jsonrpc": "2.0", "method": "window/logMessage", "params": params}
    return [entry | {"message": log}, entry]


@on_both_channels
@pytest.mark.parametrize(
    ("fault", "words"),
    [(silent, "published nothing"), (about_older_text, "current text"), (broken_off, "memory")],
)
def test_a_sweep_that_looks_clean_and_proves_nothing(server, shop, tmp_path, fault, words):
    lines = (TRANSCRIPTS / f"gopls-{server}/story_of_a_pin.jsonl").read_bytes().splitlines()
    entries = (changed for line in lines for changed in fault(json.loads(line)))
    (faulty := tmp_path / "faulty.jsonl").write_text("".join(json.dumps(e) + "\n" for e in entries))
    shim = replay.write_shim(tmp_path / "bin/gopls", faulty, root=shop)
    agent = Agent(shop, {**without_gopls(), "GO_AI_NATIVE_GOPLS": str(shim.path)})
    with agent.oracle:
        pin_a_rename(agent)
        result = agent.validate(CHECKOUT, "return 0,", "return 1,")
    assert result["verdict"] == "unknown"
    assert words in result["skipped"][0]["reason"]
