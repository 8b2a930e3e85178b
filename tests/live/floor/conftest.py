import json
import os
import shutil
from pathlib import Path

import platformdirs
import pytest

from go_extract import find_executable
from relay.floor.strict import DATABASE
from relay.go.tool import find_go, run_go
from tests.live.floor.projects import BANK, commit
from tests.support.extractor import EXAMPLE
from tests.support.scenarios import run_relay, write_files
from tools import toolchain


@pytest.fixture
def parcels(tmp_path_factory):
    """A new copy of the example, always at one path, which go's caches are keyed by."""
    root = tmp_path_factory.getbasetemp().resolve() / "my parcels é"
    yield shutil.copytree(EXAMPLE, root)
    shutil.rmtree(root)


@pytest.fixture
def bank(tmp_path_factory):
    """A small committed module with no configuration, always at one path too."""
    root = tmp_path_factory.getbasetemp().resolve() / "my bank é"
    write_files(root, BANK)
    commit(root)
    yield root
    shutil.rmtree(root)


@pytest.fixture(scope="session")
def _caches(tmp_path_factory):
    """The floor's own cache is the run's. Those of the tools stay the machine's."""
    return {
        "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache")),
        "GOCACHE": run_go(["env", "GOCACHE"], Path.cwd(), os.environ).stdout.strip(),
        "STATICCHECK_CACHE": str(platformdirs.user_cache_path("staticcheck")),
        "GO_AI_NATIVE_EXTRACT": str(find_executable(os.environ, find_go(os.environ))),
    }


@pytest.fixture
def floor_env(_caches, tmp_path):
    named = toolchain.floor_variables() | {"GO_AI_NATIVE_GOPLS": str(toolchain.find("gopls"))}
    offline = {"GOPROXY": "off", DATABASE: (tmp_path / "vulndb").as_uri()}
    return {**os.environ, **_caches, **named, **offline, "CI": "true"}


@pytest.fixture
def floor(floor_env):
    """`floor(root, *args)`: the steps by name, once the status is seen to match the verdict."""

    def run(root, *args):
        done = run_relay(floor_env, "floor", "--root", root, "--format", "json", *args)
        answer = json.loads(done.stdout or pytest.fail(done.stderr))
        assert done.returncode == ["pass", "fail", "unknown"].index(answer["verdict"])
        return {step["name"]: step for step in answer["steps"]}

    return run
