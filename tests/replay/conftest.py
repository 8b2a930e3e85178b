import contextlib

import pytest

import replay
from tests.replay import stories


@pytest.fixture
def root(tmp_path):
    """Replay never reads the workspace, so it need not exist."""
    return tmp_path / "wörk space+1"


@pytest.fixture
def connect(root):
    """Start a command and give an editor that talks to it."""
    with contextlib.ExitStack() as stack:
        yield lambda *command, **options: stack.enter_context(
            stories.Editor(command, options.pop("root", root), **options)
        )


@pytest.fixture
def serve(connect):
    """Run `replay serve` on a sample, or on a transcript's path."""

    def start(sample, *arguments, **options):
        return connect(*stories.REPLAY, "serve", stories.sample(sample), *arguments, **options)

    return start


@pytest.fixture
def shim_for(tmp_path):
    def write(sample, **options):
        return replay.write_shim(tmp_path / "bin" / sample, stories.sample(sample), **options)

    return write
