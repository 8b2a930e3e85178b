"""No test writes usage figures or sockets in the real home, or leaves a resident relay behind."""

import itertools
import os

import pytest

from relay.agents.resident import control


@pytest.fixture(scope="session", autouse=True)
def _folders_of_the_run(tmp_path_factory):
    """For fixtures wider than a test. Yields a maker of fresh folders."""
    top, numbers = tmp_path_factory.mktemp("user"), itertools.count()

    def move(patch):
        folder = top / str(next(numbers))
        folder.mkdir()
        patch.setenv("XDG_RUNTIME_DIR", str(folder))
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        patch.setenv("GO_AI_NATIVE_HOOK_DEADLINE", "off")  # no test depends on the machine's speed
        patch.setenv("GO_AI_NATIVE_STOP_TIMEOUT", "600")
        patch.setenv("GO_AI_NATIVE_WORK_AHEAD", "off")
        return dict(os.environ)

    with pytest.MonkeyPatch.context() as patch:
        env = move(patch)
        yield move
        control.stop(None, env)


@pytest.fixture(autouse=True)
def _folders_of_the_test(_folders_of_the_run):
    with pytest.MonkeyPatch.context() as patch:
        env = _folders_of_the_run(patch)
        yield
        control.stop(None, env)
