"""What must stay quick to import."""

import json
import subprocess
import sys

import pytest

import replay
from replay._format.placeholders import Placeholders
from replay.framing import encode_frame
from tests.replay import stories


@pytest.mark.parametrize(
    ("module", "slow"),
    [
        ("replay.framing", {"json", "pathlib", "subprocess", "replay._format"}),
        ("replay.jsonrpc", {"click", "jsonschema", "lsprotocol", "replay._format"}),
        ("replay._launch", {"click", "dataclasses", "jsonschema", "lsprotocol", "orjson"}),
        ("replay._launch", {"difflib", "hashlib", "subprocess"}),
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
def test_a_plain_serve_answers_with_only_what_it_needs(root, flags):
    def run(*words, stdin=b""):
        command = [sys.executable, "-X", "importtime", *words]
        done = subprocess.run(command, input=stdin, capture_output=True, check=True)
        lines = done.stderr.decode().splitlines()
        return done.stdout, {line.split("|")[-1].strip() for line in lines}

    tour, flags = stories.sample("tour"), [root if flag == "ROOT" else flag for flag in flags]
    initialize = Placeholders(str(root), {}).reveal(replay.read_transcript(tour).entries[0].body)
    request = encode_frame(json.dumps(initialize).encode())
    answer, loaded = run("-m", "replay", "serve", tour, *flags, stdin=request)
    slow = {"click", "difflib", "hashlib", "pathlib", "subprocess", "urllib.parse"}
    assert b'"capabilities"' in answer and "replay._play.player" in loaded
    assert (loaded - run("-c", "import runpy")[1]) & slow == set()
