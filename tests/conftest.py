from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support.tapes")

from tests.support.tapes import uses_tapes  # noqa: E402

pytest_plugins = [
    "tests.support.doubles",
    "tests.support.scenarios",
    "tests.support.tapes",
    "tests.support.extractor",
    "tests.support.isolation",
]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

LIVE = Path(__file__).parent / "live"
TRANSCRIPTS = Path(__file__).parents[1] / "transcripts"


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        choices=["replay", "live", "record"],
        default="replay",
        help="what stands behind a scenario: its transcript, the real server, or the recorder",
    )
    parser.addoption("--transcripts", type=Path, default=TRANSCRIPTS, help="transcript folder")
    parser.addoption("--others", action="store_true", help="run the tests that are no scenarios")
    parser.addoption("--makers", type=Path, help="a file in which to list each transcript's test")


def pytest_ignore_collect(collection_path, config):
    if collection_path == LIVE and config.getoption("--backend") != "live":
        return True
    return None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The live chain is the scenarios plus tests/live; the recorder runs scenarios or others."""
    backend = config.getoption("--backend")
    if backend == "replay":
        return

    def wanted(item):
        if config.getoption("--others"):
            return "double" not in item.fixturenames and uses_tapes(item)
        return "double" in item.fixturenames or (backend == "live" and LIVE in item.path.parents)

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = [item for item in items if wanted(item)]
