import os
import shutil
import subprocess

import pytest

import replay
from tests.replay import stories
from tests.replay.stories import run_replay
from tests.support.marks import posix_only


def test_a_shim_needs_no_environment_and_any_path_will_do(connect, tmp_path):
    path = tmp_path / ("it's é 店" if os.name == "nt" else "it's $(a) `b`\n") / "gopls"
    shim = replay.write_shim(path, stories.sample("hover_and_edit"), strict=True)
    assert stories.hover_and_edit(connect(shim.path, "serve", env={"PATH": ""}))["status"] == 0
    assert (shim.launches(), shim.problems()) == (1, [])


def test_a_killed_launch_keeps_its_problems(connect, shim_for):
    shim = shim_for("tour")
    editor = connect(shim.path).begin()
    editor.ask("no/such")
    editor.process.kill()
    (problem,) = shim.problems()
    assert problem.startswith("unrecorded request no/such")


def test_faults_go_by_launch(connect, shim_for):
    shim = shim_for("tour", faults={1: ["crash@initialize"], 0: ["error@shutdown"]})
    with pytest.raises(EOFError):
        connect(shim.path).initialize()
    assert "error" in connect(shim.path).begin().ask("shutdown")
    assert (shim.launches(), shim.problems()) == (2, [])


def test_strict_mode_notices_a_launch_that_never_came(shim_for):
    shim = shim_for("version_then_session", strict=True)
    subprocess.run([shim.path, "version"], check=True, capture_output=True)
    (problem,) = shim.problems()
    assert "version_then_session.2.jsonl was never used" in problem


@posix_only("echo is no program on Windows")
def test_recording_numbers_the_launches_and_passes_over_the_shim(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for words in (["a", "b", "c"], ["d", "e"]):
        shim = replay.write_shim(tmp_path / "bin" / "echo", tmp_path / "t.jsonl", record=["echo"])
        for word in words:
            assert subprocess.check_output(["echo", word], text=True) == f"{word}\n"
    (note,) = shim.notes()
    assert "t.3.jsonl is from an earlier run" in note

    shim = replay.write_shim(shim.path, tmp_path / "t.jsonl")
    assert [subprocess.check_output([shim.path]) for _ in range(3)] == [b"d\n", b"e\n", b"c\n"]
    assert subprocess.check_output([shim.path]) == b"d\n"
    assert subprocess.check_output([shim.path, "c"]) == b"c\n"


def test_a_version_probe_ends_though_its_input_stays_open(connect, shim_for):
    probe = connect(shim_for("version_then_session").path, "version").process
    assert probe.stdout.read().startswith(b"golang.org/x/tools/gopls")
    assert probe.wait() == 0


def test_a_damaged_transcript_is_a_problem(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"replay":9}\n')
    shim = replay.write_shim(tmp_path / "gopls", tmp_path / "t.jsonl")
    assert subprocess.run([shim.path], capture_output=True).returncode == 2
    assert "t.jsonl:1: transcript format 9" in shim.problems()[0]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"record": ["no-such-server"]}, "no such program"),
        ({"record": "cat"}, "list of words"),
        ({"record": ["cat"], "faults": {0: ["hang@1"]}}, "record first"),
        ({"faults": {0: ["melt@1"]}}, "bad fault"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, options, reason):
    with pytest.raises(replay.ReplayError, match=reason):
        replay.write_shim(tmp_path / "gopls", tmp_path / "t.jsonl", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_real_program_is_never_overwritten(tmp_path):
    program = tmp_path / ("gopls.cmd" if os.name == "nt" else "gopls")
    program.write_bytes(b"\x7fELF")
    done = run_replay("shim", tmp_path / "gopls", stories.sample("tour"))
    assert done.returncode == 2 and "is not a shim" in done.stderr
    assert program.read_bytes() == b"\x7fELF"


def test_names_that_differ_in_a_version_are_two_shims(tmp_path):
    names = ["ls-2.1", "ls-2.2"]
    shims = [replay.write_shim(tmp_path / name, stories.sample("tour")) for name in names]
    assert [shim.path.name.removesuffix(".cmd") for shim in shims] == names


def test_the_commands(connect, tmp_path):
    path = tmp_path / "gopls"
    assert run_replay("shim", path, stories.sample("tour"), "--fault", "2:error@1").returncode == 0
    program = shutil.which("gopls", path=tmp_path)  # with .cmd on Windows
    editor = connect(program).begin()
    assert "error" in connect(program).initialize()
    assert run_replay("problems", path).returncode == 0
    editor.ask("no/such")
    done = run_replay("problems", path)
    assert done.returncode == 1 and "no/such" in done.stdout
