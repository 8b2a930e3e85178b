"""The example project, and the verbs that need only go_extract."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from relay.cli.main import cli

EXAMPLE = Path(__file__).parents[2] / "examples/parcels"


@pytest.fixture
def parcels(tmp_path):
    """A copy of the example project."""
    return shutil.copytree(EXAMPLE, tmp_path.resolve() / "my parcels é")


@pytest.fixture
def conform(tmp_path):
    """`conform("check", ...)` runs a verb in this process, on `tmp_path` or on `root`."""

    def run(*args, root=tmp_path):
        return CliRunner().invoke(cli, [*args, "--root", str(root)], catch_exceptions=False)

    return run
