"""The `lsp_replay` fixtures: a server is recorded once and replayed after."""

import time
from collections.abc import Generator

import pytest
from _pytest.terminal import TerminalReporter  # public only from pytest 8.4 on

from replay._play import pytest_wrap
from replay._play.pytest_doubles import DOUBLES, STARTED, LspReplay, doubles_of
from replay._play.pytest_files import UnusedTranscripts
from replay._play.shelf import MODES
from replay._play.textdiff import printable

__all__ = ["LspReplay"]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("replay", "recorded language servers")
    group.addoption(
        "--lsp-record",
        choices=MODES,
        help="which transcripts to record: none, the missing ones, those with something new, "
        "or all. Default: none if $CI is set, else once",
    )
    group.addoption(
        "--lsp-strict", action="store_true", help="fail on recorded messages that were never sent"
    )
    group.addoption(
        "--lsp-unused",
        choices=["report", "fail"],
        default="report",
        help="what to do about transcripts that no test used",
    )
    group.addoption("--lsp-pace", help="keep the server's pauses: a factor, or a cap such as 20ms")
    group.addoption(
        "--lsp-wrap", action="store_true", help="replay each server that pytest-lsp starts"
    )
    parser.addini("lsp_ignore", "fields that are not compared", "linelist")
    parser.addini("lsp_redact", "fields that are not stored", "linelist")
    parser.addini("lsp_drop", "notifications that are left out", "linelist")
    parser.addini("lsp_exclude", "files that a workspace's fingerprint leaves out", "linelist")
    parser.addini("lsp_variables", "environment variables stored as ${NAME}", "linelist")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[STARTED] = time.time()
    config.pluginmanager.register(UnusedTranscripts(config), UnusedTranscripts.NAME)
    if config.getoption("--lsp-wrap"):
        config.pluginmanager.register(pytest_wrap)


@pytest.fixture
def lsp_replay(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> LspReplay:
    """Give the command that stands in for a language server: `lsp_replay(["gopls"])`."""
    return doubles_of(request.node, tmp_path_factory)


@pytest.fixture(scope="module")
def lsp_replay_module(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> LspReplay:
    """`lsp_replay`, for a server that the tests of a module share."""
    return doubles_of(request.node, tmp_path_factory)


@pytest.fixture(scope="session")
def lsp_replay_session(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> LspReplay:
    """`lsp_replay`, for a server that all tests share."""
    return doubles_of(request.node, tmp_path_factory)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    for node in item.listchain():
        if doubles := node.stash.get(DOUBLES, None):
            doubles._judge(report)
    return report


def pytest_terminal_summary(terminalreporter: TerminalReporter) -> None:
    """What the recorder has to say of tests that pass, such as that it masked a secret."""
    reports = [report for some in terminalreporter.stats.values() for report in some]
    for remark in sorted({text for one in reports for text in getattr(one, "lsp_remarks", ())}):
        terminalreporter.line(printable(f"replay: {remark}"))
