"""The extractor behind a test: a replay of it, the real program, or the recorder."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import go_extract
from relay.cli.main import cli
from relay.go.tool import find_go

EXAMPLE = Path(__file__).parents[2] / "examples/parcels"


def real_extractor():
    return go_extract.build(os.environ, find_go(os.environ))


@pytest.fixture
def extractor(double, tmp_path):
    """Give the path for GO_AI_NATIVE_EXTRACT: `extractor()`, or `extractor("scenario")`.

    Requests carry text and root-relative paths only, so any root will do.
    """

    def path(scenario=None) -> Path:
        return double("go_extract", tmp_path, real_extractor, scenario)

    return path


@pytest.fixture
def parcels(tmp_path):
    """A copy of the example project."""
    return shutil.copytree(EXAMPLE, tmp_path.resolve() / "my parcels é")


@pytest.fixture
def conform(extractor, tmp_path):
    """`conform("check", ...)` runs a verb in this process, on `tmp_path` or on `root`."""
    env = {"GO_AI_NATIVE_EXTRACT": str(extractor())}

    def run(*args, root=tmp_path):
        return CliRunner().invoke(
            cli, [*args, "--root", str(root)], env=env, catch_exceptions=False
        )

    return run
