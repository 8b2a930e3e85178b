import json
import re

import pytest

import replay
from tests.replay import stories
from tests.replay.stories import run_replay

SAMPLE = stories.sample("hover_and_edit")
HOSTILE = "</script><img src=x onerror=alert(1)><!--\x1b]0;title\x07\x9b2J\ud800"


def arrows(*options):
    return re.findall(r"(-->|<--) (\S+)", run_replay("show", SAMPLE, *options).stdout)


def test_the_timeline_and_its_latencies():
    text = run_replay("show", SAMPLE).stdout
    assert text.startswith("stories 1 with gopls v0.20.0: ")
    assert re.search(r"--> textDocument/hover #2  main.go:9:15\n", text)
    assert re.search(r"<-- textDocument/definition #4 \([\d.]+ ms\)  count\+é.go:3:6\n", text)
    assert re.search(r"<-- textDocument/hover #3 \([\d.]+ ms\)  func count\(\) int\n", text)
    asked, answered = replay.read_transcript(SAMPLE).entries[:2]
    assert re.search(rf"\ninitialize +1( +{answered.ms - asked.ms:.1f}){{3}}\n", text)
    assert re.search(r"\ntextDocument/hover +3 ", text)


def test_filters():
    hover = "textDocument/hover"
    assert arrows("-m", "Hover") == [("-->", hover), ("<--", hover)] * 3
    assert arrows("-m", "textDocument/did*") == [
        ("-->", f"textDocument/did{x}") for x in ("Open", "Change")
    ]
    assert arrows("--from", "server", "--grep", "HÉLLO") == [("<--", hover)]
    assert '"character": 24' in run_replay("show", SAMPLE, "-m", "definition", "-p").stdout


def test_a_filter_that_matches_nothing_lists_the_methods():
    assert "textDocument/hover" in run_replay("show", SAMPLE, "-m", "hovr").stderr


def test_the_last_words_of_a_crash(tmp_path):
    crashed = stories.spoiled(
        "tour", tmp_path, lambda ls: ls[-1].update(exit=2, stderr="panic: x\n")
    )
    assert "(exit)  2 panic: x\n" in run_replay("show", crashed).stdout


@pytest.fixture
def hostile(tmp_path):
    def spoil(lines):
        lines[0]["server"]["name"] = HOSTILE
        stories.line_of(lines, "textDocument/hover")["message"].update(
            method=HOSTILE, params=HOSTILE
        )

    return stories.spoiled("hover_and_edit", tmp_path, spoil)


@pytest.mark.parametrize("command", [["show", "-p"], ["diff", SAMPLE]])
def test_a_payload_cannot_command_the_terminal(hostile, command):
    text = run_replay(*command, hostile).stdout
    assert "\\x1b]0;title" in text and not re.search("[\x1b\x07\x9b]", text)


def test_a_payload_is_data_in_the_page(hostile, tmp_path):
    assert run_replay("show", hostile, "--html", tmp_path / "t.html").returncode == 0
    page = (tmp_path / "t.html").read_text(encoding="utf-8")
    assert "<img" not in page and "<!--" not in page and page.count("</script>") == 2
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    assert f"{HOSTILE} #2" in [row["label"] for row in data["rows"]]


def test_the_page_never_replaces_its_transcript(hostile):
    before = hostile.read_bytes()
    assert "also the input" in run_replay("show", hostile, "--html", hostile).stderr
    assert hostile.read_bytes() == before


@pytest.mark.parametrize("command", ["show", "serve"])
def test_a_missing_file(command):
    done = run_replay(command, "gone.jsonl")
    assert done.returncode == 2 and done.stderr.startswith("replay: gone.jsonl: cannot read it")


def test_a_folder(tmp_path):
    shown = stories.run_replay("show", stories.SAMPLES, "--method", "rename").stdout
    assert shown.startswith(f"== {stories.sample('tour')}\n") and shown.count("== ") == 1
    assert stories.run_replay("show", stories.SAMPLES, "--html", tmp_path).returncode == 0
    assert {page.stem for page in tmp_path.iterdir()} == {t.stem for t in stories.SAMPLES.iterdir()}
