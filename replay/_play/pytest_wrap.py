"""`--lsp-wrap`: doubles for the servers that pytest-lsp starts, with no change to a test."""

import copy
import sys
from collections.abc import Generator, Iterator
from typing import Any

import pytest
from _pytest.nodes import Node

from replay._play.pytest_doubles import doubles_of

_OWNERS = pytest.StashKey[list[tuple[Node, str]]]()
_COMMANDS = pytest.StashKey[dict[str, dict[tuple[str, ...], list[str]]]]()


def pytest_sessionstart() -> None:
    if "pytest_lsp" not in sys.modules:
        raise pytest.UsageError("--lsp-wrap needs pytest-lsp; install it, or use lsp_replay")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    return (yield from _owning(item, ""))


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> Generator[None, Any, object]:
    return (yield from _owning(request.node, request.fixturename or ""))


def _owning(node: Node, name: str) -> Generator[None, object, object]:
    """A server belongs to the fixture that is being set up, or else to the running test."""
    owners = node.config.stash.setdefault(_OWNERS, [])
    owners.append((node, name))
    try:
        return (yield)
    finally:
        owners.pop()


def _double(server: list[str], node: Node, name: str, folders: pytest.TempPathFactory) -> list[str]:
    """A server that is started again, as for a fixture's next parameter, keeps its double."""
    if _COMMANDS not in node.stash:
        node.stash[_COMMANDS] = {}
        node.addfinalizer(lambda: node.stash.__delitem__(_COMMANDS))
    known = node.stash[_COMMANDS].setdefault(name, {})
    if tuple(server) not in known:
        name += f"-{len(known) + 1}" if known else ""
        known[tuple(server)] = doubles_of(node, folders)(server, name=name)
    return known[tuple(server)]


@pytest.fixture(scope="session", autouse=True)
def _lsp_wrap(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[None]:
    settings = sys.modules["pytest_lsp"].ClientServerConfig
    start = settings.start

    async def start_double(config: Any, *arguments: Any, **options: Any) -> Any:
        config = copy.copy(config)
        node, name = pytestconfig.stash[_OWNERS][-1]
        config.server_command = _double(config.server_command, node, name, tmp_path_factory)
        return await start(config, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settings, "start", start_double)
        yield
