"""`replay verify`, against a replayed gopls. tests/live runs it against real servers."""

import pytest

import replay
from tests.replay import stories
from tests.replay.stories import REPLAY


def server(path, *options):
    return [*REPLAY, "serve", str(path), *options]


@pytest.mark.parametrize("name", ["tour", "break_and_fix", "cancelled"])
def test_the_same_server_has_not_drifted(name, tmp_path):
    path, kept = stories.sample(name), tmp_path / "kept.jsonl"
    assert (
        replay.verify_transcript(path, server(path, "--strict"), root=tmp_path, output=kept) == []
    )
    assert replay.read_transcript(kept).entries[-1].body == 0


def test_another_machines_folders_are_no_drift(tmp_path):
    path, rules = stories.sample("standard_library"), replay.Rules(variables={"GOROOT": "/opt/go"})
    command = server(path, "--var", "GOROOT=/opt/go")
    assert replay.verify_transcript(path, command, root=tmp_path, rules=rules) == []


def test_drift_is_reported(tmp_path):
    def spoil(lines):
        stories.answer_to(lines, "textDocument/definition")["message"]["result"] = []

    drifted = server(stories.spoiled("tour", tmp_path, spoil))
    done = stories.run_replay("verify", stories.sample("tour"), "--root", tmp_path, "--", *drifted)
    assert (done.returncode, done.stderr) == (1, "1 difference\n")
    assert done.stdout.startswith("the answer to textDocument/definition")


@pytest.mark.parametrize(
    ("fault", "timeout", "expected"),
    [
        ("crash@textDocument/hover", 60, "exited and did not answer textDocument/hover"),
        ("hang@1", 0.2, "let 0.2 s pass"),
    ],
)
def test_a_server_that_stops_answering(tmp_path, fault, timeout, expected):
    path = stories.sample("tour")
    command = server(path, "--fault", fault)
    (found,) = replay.verify_transcript(path, command, root=tmp_path, timeout=timeout)
    assert expected in found


def test_a_missing_root(tmp_path):
    with pytest.raises(replay.ReplayError, match="is not a folder"):
        replay.verify_transcript(stories.sample("tour"), ["cat"], root=tmp_path / "gone")


@pytest.mark.parametrize("command", ["gopls serve", []])
def test_a_command_that_is_no_list_of_words(command):
    with pytest.raises(replay.ReplayError, match="list of words"):
        replay.verify_transcript(stories.sample("tour"), command)
