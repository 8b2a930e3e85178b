"""The events that the real hosts sent in tests/live/agents/test_hosts.py draw the same replies."""

import json
import re
from pathlib import Path

import pytest

from tests.support.scenarios import write_files

EVENTS = Path(__file__).with_name("events")
HOSTS = ["Claude", "Codex", "Copilot", "CopilotWithPatches", "Gemini", "Opencode"]


def first_lines(reply):
    return re.sub(r'\\n(\\.|[^"\\])*', "", json.dumps(reply, sort_keys=True))


@pytest.mark.parametrize("host", HOSTS)
def test_the_turn_of_a_real_host(session, host):
    text = (EVENTS / f"{host}.jsonl").read_text("utf-8")
    assert not re.search("/(root|home|tmp)/", text)
    root = json.dumps(str(session.root))[1:-1]
    entries = list(map(json.loads, text.replace("$ROOT", root).splitlines()))
    replies = []
    for entry in entries:
        write_files(session.root, entry["files"])
        replies.append(session.reply(entry["event"], send_back=entry["args"] == ["hook"]))
    assert list(map(first_lines, replies)) == [first_lines(entry["reply"]) for entry in entries]
    assert sum(map(bool, replies)) >= 2
