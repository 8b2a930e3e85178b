"""What must stay quick to import."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "slow"),
    [
        ("replay.framing", {"json", "pathlib", "subprocess", "replay._format"}),
        ("replay.jsonrpc", {"click", "jsonschema", "lsprotocol", "replay._format"}),
        ("replay._launch", {"click", "dataclasses", "jsonschema", "lsprotocol", "orjson"}),
        ("replay.pytest_plugin", {"click", "jsonschema", "lsprotocol"}),
        ("replay.__main__", {"jsonschema", "lsprotocol"}),
    ],
)
def test_a_module_loads_nothing_slow(module, slow):
    script = (
        f"import sys; had = {{*sys.modules}}; import {module}; print(*sys.modules.keys() - had)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert module in loaded
    assert loaded & slow == set()
