"""`--lsp-wrap`: doubles for the servers that pytest-lsp starts, with no change to a test."""

import copy
import sys
from collections.abc import Generator, Iterator
from typing import Any, cast

import pytest
from _pytest.nodes import Node

from replay._play.pytest_doubles import doubles_of

_NAME = "replay-wrap"
_COMMANDS = pytest.StashKey[dict[str, dict[tuple[str, ...], list[str]]]]()


class WrapPytestLsp:
    """A server belongs to the fixture that is being set up, or else to the running test."""

    def __init__(self) -> None:
        self._owners: list[tuple[Node, str]] = []

    def pytest_sessionstart(self) -> None:
        if "pytest_lsp" not in sys.modules:
            raise pytest.UsageError("--lsp-wrap needs pytest-lsp; install it, or use lsp_replay")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        return (yield from self._owning(item, ""))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, object]:
        return (yield from self._owning(request.node, request.fixturename or ""))

    def _owning(self, node: Node, name: str) -> Generator[None, object, object]:
        self._owners.append((node, name))
        try:
            return (yield)
        finally:
            self._owners.pop()

    def double(self, server: list[str], folders: pytest.TempPathFactory) -> list[str]:
        """A server that is started again, as for a fixture's next parameter, keeps its double."""
        node, name = self._owners[-1]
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
    wrap = cast(WrapPytestLsp, pytestconfig.pluginmanager.get_plugin(_NAME))
    settings = sys.modules["pytest_lsp"].ClientServerConfig
    start = settings.start

    async def start_double(config: Any, *arguments: Any, **options: Any) -> Any:
        config = copy.copy(config)
        config.server_command = wrap.double(config.server_command, tmp_path_factory)
        return await start(config, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settings, "start", start_double)
        yield


def wrap_pytest_lsp(config: pytest.Config) -> None:
    """This module is a plugin too, since pytest wants no wide fixture as a method."""
    config.pluginmanager.register(WrapPytestLsp(), _NAME)
    config.pluginmanager.register(sys.modules[__name__])
