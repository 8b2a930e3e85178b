"""The extractor behind a test: a replay of it, the real program, or the recorder."""

import os
from pathlib import Path

import pytest

import go_extract
from relay.gotool import find_go


def real_extractor():
    return go_extract.build(os.environ, find_go(os.environ))


@pytest.fixture
def extractor(double, tmp_path):
    """Give the path for GO_AI_NATIVE_EXTRACT: `extractor()`, or `extractor("scenario")`.

    A transcript holds one run of the program, so a test that starts it twice names two scenarios.
    Requests carry text and root-relative paths only, so any root will do.
    """

    def path(scenario=None) -> Path:
        return double("go_extract", tmp_path, real_extractor, scenario)

    return path
