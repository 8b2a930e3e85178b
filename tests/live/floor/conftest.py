import json
import os
import shutil

import pytest

from tests.support.extractor import EXAMPLE
from tests.support.scenarios import run_relay
from tools import toolchain


@pytest.fixture
def parcels(tmp_path_factory):
    """A new copy of the example, always at one path, which go's caches are keyed by."""
    root = tmp_path_factory.getbasetemp().resolve() / "my parcels é"
    yield shutil.copytree(EXAMPLE, root)
    shutil.rmtree(root)


@pytest.fixture
def floor_env():
    tools = ("staticcheck", "exhaustive", "gremlins", "gopls")
    named = {f"GO_AI_NATIVE_{tool.upper()}": str(toolchain.find(tool)) for tool in tools}
    return {**os.environ, **named, "CI": "true", "GOPROXY": "off"}


@pytest.fixture
def floor(floor_env):
    """`floor(root, *args)`: the steps by name, once the status is seen to match the verdict."""

    def run(root, *args):
        done = run_relay(floor_env, "floor", "--root", root, "--format", "json", *args)
        answer = json.loads(done.stdout or pytest.fail(done.stderr))
        assert done.returncode == ["pass", "fail", "unknown"].index(answer["verdict"])
        return {step["name"]: step for step in answer["steps"]}

    return run
