"""What must stay quick to import."""

import subprocess
import sys

import pytest

from tests.replay import stories


@pytest.mark.parametrize(
    ("module", "slow"),
    [
        ("replay.framing", {"json", "pathlib", "subprocess", "replay._format"}),
        ("replay.jsonrpc", {"click", "jsonschema", "lsprotocol", "replay._format"}),
        ("replay._launch", {"click", "dataclasses", "jsonschema", "lsprotocol", "orjson"}),
        ("replay._launch", {"difflib", "hashlib", "subprocess", "typing"}),
        ("replay.pytest_plugin", {"click", "jsonschema", "lsprotocol"}),
        ("replay._cli", {"jsonschema", "lsprotocol"}),
    ],
)
def test_a_module_loads_nothing_slow(module, slow):
    script = (
        f"import sys; had = {{*sys.modules}}; import {module}; print(*sys.modules.keys() - had)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert module in loaded
    assert loaded & slow == set()


@pytest.mark.parametrize("flags", [[], ["--stdio"], ["--root", "ROOT"]])
def test_a_plain_serve_plays_a_session_with_only_what_it_needs(connect, root, flags):
    def imports(stderr):
        return {line.split("|")[-1].strip() for line in stderr.splitlines()}

    flags = [root if flag == "ROOT" else flag for flag in flags]
    python = [sys.executable, "-X", "importtime"]
    editor = connect(*python, *stories.REPLAY[1:], "serve", stories.sample("tour"), *flags)
    editor.initialize()
    bare = subprocess.run([*python, "-c", "import runpy"], capture_output=True, text=True)
    loaded = imports(editor.finish()[1]) - imports(bare.stderr)
    slow = {"click", "difflib", "hashlib", "pathlib", "subprocess", "typing", "urllib.parse"}
    assert "replay._play.player" in loaded
    assert loaded & slow == set()
