"""`replay show --html`, in Chromium."""

import json
import subprocess

import replay
from tests.live.replay.installed import DRIVERS, program
from tests.replay import stories

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><b>bold</b>&amp;"


def browse(transcript, words, folder):
    page = folder / "page.html"
    assert stories.run_replay("show", transcript, "--html", page).returncode == 0
    command = [program("pygls/bin/python"), DRIVERS / "in_browser.py", program("chromium")]
    seen = json.loads(subprocess.check_output([*command, page, words], timeout=120))
    assert (seen["errors"], seen["requests"]) == ([], [page.as_uri()])
    return seen


def test_search_and_expand(tmp_path):
    sample = stories.sample("hover_and_edit")
    seen = browse(sample, "HÉLLO markdown", tmp_path)
    assert seen["rows"] == len(replay.read_transcript(sample).entries)
    assert "textDocument/hover" in seen["latencies"]
    assert (seen["found"], seen["count"]) == (["textDocument/hover #5"], f"1 of {seen['rows']}")
    (line,) = seen["lines"]
    assert "héllo 🌍" in sample.read_text(encoding="utf-8").splitlines()[int(line) - 1]
    assert seen["payloads before"] == 0
    assert "héllo 🌍" in json.loads(seen["payload"])["result"]["contents"]["value"]


def test_markup_stays_text_in_a_long_session(tmp_path):
    def spoil(lines):
        lines[0]["server"]["name"] = MARKUP
        hover = stories.line_of(lines, "textDocument/hover")
        lines[-1:-1] = [hover] * 2000
        stories.line_of(lines, "shutdown")["message"].update(method=MARKUP, params=[MARKUP])

    transcript = stories.spoiled("hover_and_edit", tmp_path, spoil)
    seen = browse(transcript, "onerror params", tmp_path)
    assert (seen["rows"], seen["rows after more"]) == (500, 1000)
    assert seen["found"] == [f"{MARKUP} #6"]
    assert json.loads(seen["payload"])["params"] == [MARKUP]
    assert sorted(seen["tags"]) == ["DETAILS", "PRE", "SPAN", "SUMMARY"]
    assert seen["title"] == transcript.name
