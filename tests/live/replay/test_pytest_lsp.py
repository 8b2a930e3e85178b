"""`--lsp-wrap`, on tests that use pytest-lsp's own decorator and say nothing of replay."""

import os
import subprocess
from pathlib import Path

from tests.live.replay.installed import program
from tests.replay import stories

TESTS = """
from pathlib import Path
import pytest, pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient

ROOT = Path(__file__).parent
GOPLS = ClientServerConfig(server_command=["gopls", "serve"])

async def session(client):
    params = types.InitializeParams(types.ClientCapabilities(), root_uri=ROOT.as_uri())
    await client.initialize_session(params)

@pytest_lsp.fixture(config=GOPLS)
async def own(client: LanguageClient):
    await session(client)
    yield
    await client.shutdown_session()

@pytest_lsp.fixture(config=GOPLS, scope="module")
async def shared(client: LanguageClient):
    await session(client)
    yield
    await client.shutdown_session()

async def find(client, name):
    found = await client.workspace_symbol_async(types.WorkspaceSymbolParams(name))
    assert (found[0].name, found[0].location.uri.startswith(ROOT.as_uri())) == (name, True)

@pytest.mark.asyncio
async def test_own(own):
    await find(own, "count")

@pytest.mark.asyncio(loop_scope="module")
@pytest.mark.parametrize("name", ["count", "Greeting"])
async def test_shared(shared, name):
    await find(shared, name)
"""


def test_its_fixtures_are_recorded_and_replayed_at_their_scope(tmp_path):
    def run(folder, *options, path):
        command = [program("pytest-lsp/bin/pytest"), "-p", "replay.pytest_plugin", "--lsp-wrap"]
        env = {**os.environ, "PATH": path, "PYTHONPATH": str(Path(__file__).parents[3])}
        done = subprocess.run(
            [*command, *options], cwd=folder, env=env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    here = stories.make_module(tmp_path / "here")
    (here / "test_it.py").write_text(TESTS)
    run(here, "--lsp-record=once", path=f"{program('gopls').parent}:{os.environ['PATH']}")
    names = sorted(path.name for path in here.rglob("*.jsonl"))
    assert names == ["module@shared.jsonl", "test_own@own.jsonl"]

    there = here.rename(tmp_path / "there")
    assert "3 passed" in run(there, "--lsp-record=none", "--lsp-unused=fail", path="")
    assert "1 passed" in run(there, "--lsp-record=none", "-k", "Greeting", path="")
