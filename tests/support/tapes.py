"""go and go_extract behind a test: their tapes, the real programs, or those being recorded."""

import functools
import os
from pathlib import Path

import pytest

import go_extract
from relay.go.reader import Reader
from relay.go.tool import require_go
from tools import tape

VARIABLES = {"go": "GO_AI_NATIVE_GO", "go_extract": "GO_AI_NATIVE_EXTRACT"}
_WITHOUT_GO = Path(__file__).parents[1] / "replay"


@functools.cache
def real(program):
    env = {name: value for name, value in os.environ.items() if name not in VARIABLES.values()}
    go = require_go(env)
    return go if program == "go" else go_extract.build(env, go)


def uses_tapes(item):
    return _WITHOUT_GO not in item.path.parents


def taped():
    """The variables that name this test's stand-ins; none where it runs on the real programs."""
    return {name: os.environ[name] for name in VARIABLES.values() if name in os.environ}


def without_gopls():
    """The environment of a machine that has go, and no other tool."""
    return {"PATH": "", **taped()}


@pytest.fixture(autouse=True)
def _tapes(request, tmp_path, tmp_path_factory):
    backend = request.config.getoption("--backend")
    if backend == "live" or not uses_tapes(request.node):
        yield
        return
    folder, tapes = tmp_path_factory.mktemp("tapes"), request.config.getoption("--transcripts")
    with pytest.MonkeyPatch.context() as patch:
        for name in tape.GO_SETTINGS:
            patch.delenv(name, raising=False)
        patch.setenv("GOENV", "off")
        for program, variable in VARIABLES.items():
            recorded = real(program) if backend == "record" else None
            path = tape.write_stand_in(
                program, folder, tapes=tapes, root=tmp_path.resolve(), real=recorded
            )
            patch.setenv(variable, str(path))
        yield
    assert tape.misses(folder) == [], f"run: tools/record {request.node.originalname}"


@pytest.fixture
def reader(tmp_path):
    """For a project in `tmp_path`."""
    with Reader(tmp_path.resolve(), dict(os.environ)) as made:
        yield made
