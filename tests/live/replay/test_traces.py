"""`replay import`, on what gopls, Neovim and VS Code's JSON-RPC library really write."""

import os
import subprocess

import pytest

import replay
from tests.live.replay.installed import DRIVERS, program
from tests.live.replay.test_any_client_any_server import PROJECTS, run_client
from tests.replay import stories
from tools import toolchain


@pytest.fixture
def root(tmp_path):
    return stories.make_module(tmp_path / "my módule")


@pytest.mark.parametrize("version", toolchain.GOPLS_VERSIONS)
def test_a_gopls_log_is_the_session_that_the_recorder_saw(version, root, tmp_path):
    log, recorded, imported = (tmp_path / name for name in ("log", "a.jsonl", "b.jsonl"))
    gopls = [toolchain.find("gopls", version), "-rpc.trace", "-logfile", log]
    shim = replay.write_shim(tmp_path / "bin" / "gopls", recorded, record=gopls)
    with stories.Editor([shim.path], root) as editor:
        live = stories.break_and_fix(editor)

    replay.import_trace(log, imported)

    assert replay.diff_transcripts(recorded, imported) == []
    with stories.Editor([*stories.REPLAY, "serve", imported], tmp_path / "elsewhere") as editor:
        assert stories.break_and_fix(editor) == live


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_vs_code_trace_is_the_session_that_the_recorder_saw(form, root, tmp_path):
    log, recorded, imported = (tmp_path / name for name in ("log", "a.jsonl", "b.jsonl"))
    shim = replay.write_shim(tmp_path / "bin" / "gopls", recorded, record=[program("gopls")])
    command = [program("node"), DRIVERS / "with_vscode_jsonrpc.js", shim.path, root, form]
    env = {**os.environ, "NODE_PATH": str(program("node/node_modules"))}
    log.write_bytes(subprocess.check_output(command, env=env, timeout=120))

    transcript = replay.import_trace(log, imported)

    assert replay.diff_transcripts(recorded, imported) == []
    assert sum("error" in entry.body for entry in transcript.entries) == 1


def test_a_neovim_log_is_the_session_that_the_recorder_saw(tmp_path):
    recorded, imported = tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    run_client("neovim", PROJECTS["gopls"], tmp_path, recorded, record=True)

    replay.import_trace(tmp_path / "lsp.log", imported)

    assert replay.diff_transcripts(recorded, imported) == []
