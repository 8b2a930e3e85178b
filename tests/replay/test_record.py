"""The recorder. Its server here is a replayed gopls, or a program that is no server at all."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

import replay
from replay._format.profiles import GoplsProfile
from replay._format.transcript import encode_transcript
from replay.framing import encode_frame
from tests.replay import stories
from tests.replay.stories import REPLAY
from tests.support.marks import with_signals

COPY = "import os\nwhile data := os.read(0, 4096): os.write(1, data)"
CAT = [sys.executable, "-c", COPY]


@pytest.fixture
def output(tmp_path):
    return tmp_path / "new folder" / "t.jsonl"


@pytest.fixture
def record(connect, output):
    def start(sample, *options, server=(), **more):
        source = [*REPLAY, "serve", stories.sample(sample), *server]
        return connect(*REPLAY, "record", "-o", output, *options, "--", *source, **more)

    return start


def timeless(path):
    return re.sub(rb'"ms":[\d.]+', b"", path.read_bytes()).splitlines()[1:]


def test_recording_a_replay_gives_the_same_file(record, output):
    assert stories.break_and_fix(record("break_and_fix")) == [[], ["undefined: missing"], []]
    assert timeless(output) == timeless(stories.sample("break_and_fix"))
    assert replay.read_transcript(output).header["server"] == {
        "name": "gopls",
        "version": "v0.20.0",
    }


def test_bytes_pass_unchanged_and_garbage_is_kept(output):
    frame = encode_frame(b'{ "method" : "a",\n"params": ["\\ud800"]}')
    data = b"banner \xff\n" + frame.lower() + encode_frame(b"no json") + frame[:-3]
    done = subprocess.run([*REPLAY, "record", "-o", output, *CAT], input=data, capture_output=True)
    assert (done.returncode, done.stdout) == (0, data)
    said = [e for e in replay.read_transcript(output).entries if e.sender == "server"]
    assert [entry.kind for entry in said] == ["raw", "message", "raw", "raw", "exit"]
    assert said[1].body["params"] == ["\ud800"]


def test_large_messages_in_both_directions_do_not_deadlock(output):
    data = encode_frame(json.dumps({"method": "a", "params": ["x" * 3_000_000]}).encode()) * 2
    done = subprocess.run([*REPLAY, "record", "-o", output, *CAT], input=data, capture_output=True)
    assert done.stdout == data
    assert [entry.method for entry in replay.read_transcript(output).entries].count("a") == 4


def test_a_killed_recorder_has_all_that_the_client_saw(record, serve, output):
    editor = record("hover_and_edit").begin()
    editor.open()
    seen = editor.hover_text()
    editor.process.kill()
    editor.process.wait()

    assert replay.read_transcript(output).cut_off
    again = serve(output).begin()
    again.open()
    assert again.hover_text() == seen


def test_a_crash_is_recorded_and_replayed(record, serve, output):
    crashing = record("tour", server=["--fault", "crash@textDocument/didOpen"])
    for start in (lambda: crashing, lambda: serve(output)):
        editor = start().begin()
        editor.open()
        assert editor.process.wait() == 2
        assert "injected crash" in editor.finish()[1]


@with_signals
def test_a_signal_reaches_the_server_and_is_not_replayed_as_a_crash(record, serve, output):
    editor = record("tour").begin()
    editor.process.terminate()
    assert editor.process.wait() == -signal.SIGTERM
    assert serve(output).begin().finish() == (0, "")


def test_rules_keep_secrets_out_and_need_no_repeating(record, serve, output):
    ignoring = ["--ignore", "initialize:params.initializationOptions"]
    options = ["--redact", "params.initializationOptions.key", "--var", "LICENCE", "--drop", "my/*"]
    env = {**os.environ, "LICENCE": "first-licence"}
    editor = record("tour", *options, server=[*ignoring, "--drop", "my/*"], env=env)
    editor.begin(initializationOptions={"key": "hunter2", "text": "is first-licence"})
    editor.notify("my/heartbeat", {"at": 1})
    assert editor.end()[0] == 0
    assert re.findall("hunter2|first-licence|heartbeat", output.read_text(encoding="utf-8")) == []

    editor = serve(output, env={**env, "LICENCE": "other-licence"})
    editor.begin(initializationOptions={"key": "swordfish", "text": "is other-licence"})
    editor.notify("my/heartbeat", {"at": 2})
    assert editor.end() == (0, "")


def test_a_missing_server_leaves_the_old_transcript(output):
    output.parent.mkdir()
    output.write_text("old")
    done = stories.run_replay("record", "-o", output, "--", "no-such-server")
    assert done.returncode == 2 and "install it or give its full path" in done.stderr
    assert output.read_text(encoding="utf-8") == "old"


def test_an_output_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    done = stories.run_replay("record", "-o", tmp_path / "file" / "t", sys.executable)
    assert done.returncode == 2 and "cannot write" in done.stderr


def test_gopls_samples_hold_nothing_of_the_machine():
    text = stories.sample("standard_library").read_text(encoding="utf-8")
    assert "file://${GOROOT}/src/fmt/print.go" in text
    assert re.findall(r'file:///|logMessage|"processId":\d|"token":"\d|\\"Deps', text) == []


def test_a_private_module_proxy_is_hidden(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("GOPROXY", "https://ci:pw@go.corp.example:8443/cache,direct")
    profile = GoplsProfile()
    profile.variables()
    said = {"params": "get https://go.corp.example:8443/cache/a/@v/list: lookup go.corp.example"}
    assert profile.scrub("window/showMessage", said) == {
        "params": "get https://proxy.invalid/a/@v/list: lookup proxy.invalid"
    }


def test_chance_order_is_settled():
    entries = replay.read_transcript(stories.sample("break_and_fix")).entries
    shuffled = list(entries)
    reply = shuffled.pop([entry.method for entry in entries].index("workspace/configuration") + 1)
    shuffled.insert(-1, reply)
    assert encode_transcript({}, GoplsProfile().settle(shuffled)) == encode_transcript({}, entries)

    files = {e.body["params"]["uri"]: e for e in entries if "publish" in (e.method or "")}
    ordered = [files[uri] for uri in sorted(files)]
    assert len(ordered) == 2 and GoplsProfile().settle(ordered[::-1]) == ordered


def test_recording_again_rewrites_only_the_lines_that_changed(record, output):
    def session(*positions):
        editor = record("hover_and_edit").begin()
        editor.open()
        for position in positions:
            editor.hover(position)
        editor.end()
        return output.read_bytes().splitlines()

    first = session(stories.ON_GREETING)
    assert session(stories.ON_GREETING) == first
    other = session(stories.ON_COUNT)
    assert len(other) == len(first) and len(set(other) - set(first)) == 2


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_an_interrupted_recording_leaves_the_old_one(record, output, stop):
    stories.tour(record("tour"))
    old = output.read_bytes()
    editor = record("hover_and_edit").begin()
    getattr(editor.process, stop)()
    editor.process.wait()
    assert output.read_bytes() == old
    assert replay.read_transcript(f"{output}.partial").entries[0].method == "initialize"

    stories.hover_and_edit(record("hover_and_edit"))
    assert output.read_bytes() != old and list(output.parent.iterdir()) == [output]


def test_an_interrupted_recording_leaves_a_file_that_cannot_be_read(record, output):
    conflicted = b"<<<<<<< HEAD\n" + stories.sample("tour").read_bytes()
    output.parent.mkdir()
    output.write_bytes(conflicted)
    editor = record("tour").begin()
    editor.process.kill()
    editor.process.wait()
    assert output.read_bytes() == conflicted
    stories.tour(record("tour"))
    assert not replay.read_transcript(output).cut_off


def test_a_recording_shim_that_is_never_launched_loses_nothing(tmp_path):
    for path in stories.SAMPLES.glob("version_then_session*"):
        shutil.copy(path, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    first = tmp_path / "version_then_session.jsonl"
    replay.write_shim(tmp_path / "bin" / "gopls", first, record=[sys.executable])
    assert len(before) == 2 and {path: path.read_bytes() for path in before} == before


def test_only_the_random_progress_tokens_of_gopls_are_numbered(record, output, tmp_path):
    named = tmp_path / "named.jsonl"
    named.write_bytes(stories.sample("tour").read_bytes().replace(b"progress-1", b"a/Indexing"))
    for options, token in ([["--profile", "none"], "a/Indexing"], [[], "progress-1"]):
        editor = record(named, *options).begin()
        editor.end()
        assert f'"token":"{token}"' in output.read_text(encoding="utf-8")


def test_stderr_is_replayed_without_its_paths_and_secrets(record, serve, output, tmp_path):
    def log(lines):
        at = lines.index(stories.answer_to(lines, "initialize"))
        lines.insert(at, {"from": "server", "stderr": "at ${ROOT} with Save\n"})

    talkative = stories.spoiled("tour", tmp_path, log)
    record(talkative, "--redact", "**.diagnosticsTrigger").begin().end()
    editor = serve(output, root=tmp_path / "other")
    assert editor.begin().end() == (0, f"at {editor.root} with <redacted>\n")

    record(talkative, "--drop", "stderr").begin().end()
    assert serve(output).begin().end() == (0, "")
