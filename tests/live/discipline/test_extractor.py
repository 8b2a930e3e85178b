"""The Go program itself, and its build."""

import contextlib
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import go_extract
from relay.base.children import Child
from relay.go.tool import require_go, run_go

SOURCE = Path(go_extract.__file__).with_name("src")


@pytest.mark.parametrize("command", ["vet", "test"])
def test_go_has_no_complaint(command):
    done = run_go([command, "./..."], SOURCE, os.environ)
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_is_formatted_and_needs_the_standard_library_alone():
    assert subprocess.check_output(["gofmt", "-l", SOURCE]) == b""
    assert run_go(["list", "-m", "all"], SOURCE, os.environ).stdout == "goextract\n"


def test_builds_at_once_give_one_program_for_this_machine_that_is_then_reused(tmp_path):
    env = {**os.environ, "GOOS": "plan9", "GOFLAGS": "-mod=vendor"}
    go = require_go(env)
    with ThreadPoolExecutor(2) as pool:
        (program,) = set(pool.map(lambda _: go_extract.build(env, go, tmp_path), range(2)))
    assert list(program.parent.iterdir()) == [program]
    built = program.stat().st_mtime_ns
    assert go_extract.build({}, go, tmp_path) == program
    assert program.stat().st_mtime_ns == built
    children = []
    client = go_extract.Extractor(lambda: children.append(Child([program])) or children[-1])
    with contextlib.closing(client):
        assert client.extract({"a.go": "package a"})[0]["package"] == "a"
        children[0].stop()
        assert client.outline({"a.go": "package b"})[0]["package"] == "b"
    assert children[1].process.returncode == 0  # it ended by itself, at end of input


def test_a_go_that_cannot_build_it_is_reported(tmp_path):
    with pytest.raises(go_extract.ExtractorError, match="could not build the extractor"):
        go_extract.build(os.environ, Path(shutil.which("false")), tmp_path)
