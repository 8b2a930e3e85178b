"""`replay run`, around a small suite whose "real" server is a replayed gopls."""

import re
import subprocess
import sys

import pytest

import replay
from tests.replay import stories
from tests.replay.suites import ALL, Suite
from tests.support.marks import with_links, with_signals


def test_it_replays_in_any_order_with_no_server(suite):
    before = suite.files()
    assert suite.run(*ALL[::-1]) == (0, "")
    assert suite.files() == before and list(suite.top.glob("replay-*")) == []


def test_unused_transcripts_are_listed_and_fail_a_strict_run(suite):
    status, said = suite.run("hover_and_edit")
    assert status == 0
    assert re.fullmatch(r"replay: unused .*--prune.*: gopls.jsonl, gopls.2.jsonl\n", said)
    assert suite.run("hover_and_edit", options=["--strict"])[0] == 1


def test_the_commands_words_arrive_as_they_were_given(suite):
    words = ["*", "~", "%PATH%", "$PATH"]
    command = [sys.executable, "-c", "import sys; print(*sys.argv[1:])", *words]
    done = stories.run_replay("run", "--as", "gopls", suite.folder, "--", *command)
    assert done.stdout.split() == words


def test_it_fails_with_the_command(suite):
    assert suite.run("tour", "fail")[0] == 3


def test_it_fails_on_a_mismatch_that_the_command_ignores(suite):
    status, said = suite.run("careless")
    assert status == 1 and "unrecorded request textDocument/hover at main.go:9:7" in said
    assert "`--record new` adds what is missing" in said
    (command,) = re.findall(r"with its recording: replay (diff .*)", said)
    assert "character: 6" in stories.run_replay(*stories.words_of(command)).stdout


def test_new_adds_only_what_is_missing(suite):
    before = suite.files()
    assert suite.run("break_and_fix", server=True)[0] == 1
    assert suite.run("tour", "break_and_fix", options=["--record", "new"], server=True)[0] == 0
    assert suite.files() == {**before, "gopls.4.jsonl": suite.files()["gopls.4.jsonl"]}
    assert suite.run("break_and_fix", *ALL)[0] == 0


def test_a_launch_that_left_nothing_does_not_hide_the_later_ones(tmp_path):
    suite = Suite(tmp_path)
    status, said = suite.run("version", "stillborn", "tour", server=True)
    assert status == 0 and "launches 3, recorded 2" in said


def test_all_keeps_each_recording_in_its_file_and_its_unchanged_lines(suite):
    before = suite.files()
    (suite.folder / "gopls.2.jsonl").write_bytes(before["gopls.2.jsonl"].replace(b"wrong", b"old"))
    assert suite.run(*ALL[::-1], options=["--record", "all"], server=True)[0] == 0
    after = suite.files()
    assert [name for name in after if after[name] != before[name]] in ([], ["gopls.2.jsonl"])
    assert b"wrong type" in after["gopls.2.jsonl"]


def test_all_on_a_part_of_the_suite_keeps_the_rest(suite):
    before = suite.files()
    assert suite.run("tour", options=["--record", "all"], server=True)[0] == 0
    assert suite.files() == before


def test_a_failed_run_replaces_nothing_unless_asked(suite):
    before, names = suite.files(), ["break_and_fix"] * 3 + ["fail"]
    status, said = suite.run(*names, options=["--record", "all"], server=True)
    assert status == 3 and "is as it was" in said and suite.files() == before
    assert suite.run(*names, options=["--record", "all", "--keep-failed"], server=True)[0] == 3
    assert suite.files() != before


def without_command(lines):
    del lines[0]["command"]


def test_an_imported_log_takes_any_arguments(tmp_path):
    suite = Suite(tmp_path)
    suite.folder.mkdir()
    stories.spoiled("tour", suite.folder, without_command)
    assert suite.run("tour serve") == (0, "")


@pytest.mark.parametrize("name", ["other.jsonl", "other.2.jsonl", "imported.jsonl"])
def test_a_server_never_replaces_what_may_be_anothers_recording(tmp_path, name):
    suite = Suite(tmp_path)
    suite.folder.mkdir()
    spoil = without_command if name == "imported.jsonl" else list
    stories.spoiled("tour", suite.folder, spoil).rename(suite.folder / name)
    before = suite.files()
    _, said = suite.run("version", options=["--as", "other=gopls", "--record", "all"], server=True)
    assert "gopls: launches 1, recorded 1" in said
    assert b'servers = ["gopls"]' in suite.files("*")["replay.toml"]
    assert suite.files() == {**before, "gopls.jsonl": suite.files().get("gopls.jsonl")}


@with_links
def test_a_link_to_nothing_is_named(suite):
    (suite.folder / "lost.jsonl").symlink_to("nowhere")
    status, said = suite.run("tour")
    assert status == 2 and "lost.jsonl: cannot read it" in said


@with_signals
def test_an_interrupted_run_replaces_nothing(suite):
    before = suite.files()
    script = "from tests.replay.small_suite import *; main(['break_and_fix'] * 3); print(); input()"
    words = ["run", "--as", "gopls", "--record", "all", "--keep-failed", suite.folder, "--"]
    command = [*stories.REPLAY, *words, sys.executable, "-uc", script]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=suite.env(True), stdin=pipe, stdout=pipe) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 143
    assert suite.files() == before


def test_what_is_refused(tmp_path):
    suite = Suite(tmp_path)
    for (status, said), expected in [
        (suite.run("tour", server=True, CI="true"), (2, "run with --record once")),
        (suite.run("tour"), (2, "cannot record gopls")),
        (suite.run("tour", options=["--as", "bin/other"], server=True), (2, "the name on PATH")),
        (suite.run("tour", options=["--as", "gopls"], server=True), (2, "is given twice")),
        (suite.run(server=True), (1, "never started gopls")),
    ]:
        assert status == expected[0] and expected[1] in said
    assert not suite.folder.exists() and list(tmp_path.glob("replay-*")) == []


def test_one_cause_is_said_once(suite):
    status, said = suite.run('INITIALIZE={"capabilities": {}}', "tour", "tour")
    assert status == 1 and said.count("unrecorded") == 1
    status, said = suite.run("careless", "careless", "careless")
    assert said.count("unrecorded") == 1 and "the same 2 more times" in said


def test_a_mismatch_is_said_once_where_the_server_shares_the_suites_stderr(suite):
    status, said = suite.run("LOUD=1", "careless")
    assert status == 1 and said.count("+++ sent") == 1


def test_what_follows_from_a_mismatch_is_not_listed(suite):
    status, said = suite.run("mistyped")
    assert status == 1 and said.count("unrecorded") == 1 and "mismatches 2" in said


def test_a_failure_with_no_mismatch_lists_what_was_awaited(suite):
    status, said = suite.run("never_edits")
    assert status == 1 and re.search(r"waited for.*\n.*gopls.3.jsonl:\d+: \S+/didChange\n", said)


def test_a_suite_that_kills_its_server_is_not_cut_off(tmp_path):
    suite = Suite(tmp_path)
    suite.record("killing")
    transcript = suite.folder / "gopls.jsonl"
    assert not replay.read_transcript(transcript).cut_off
    assert replay.check_transcript(transcript) == []
    assert suite.run("killing", options=["--strict"]) == (0, "")
