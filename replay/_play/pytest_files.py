"""Where a test's transcript lives, and the report of those that no test uses."""

import os
import re
import zlib
from collections.abc import Generator
from pathlib import Path

import pytest

FOLDER = "transcripts"

_USED = pytest.StashKey[list[str]]()
_MAX_NAME_BYTES = 120


def transcript_stem(item: pytest.Item, name: str = "") -> Path:
    """`transcripts/<module>/<test>` beside the test's file, with no suffix."""
    parents = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    test = _file_name(".".join([*parents, item.name]))
    return (
        item.path.parent
        / FOLDER
        / item.path.stem
        / (f"{test}@{_file_name(name)}" if name else test)
    )


def _file_name(text: str) -> str:
    """A name that every file system takes, and that no other text gets, even by letter case."""
    safe = re.sub(r"[^A-Za-z0-9_.\[\]-]+", "-", text)[:_MAX_NAME_BYTES]
    parameters = text.partition("[")[2]
    if safe == text and parameters == parameters.lower() and not re.search(r"\.\d+$", text):
        return text
    return f"{safe}-{zlib.crc32(text.encode(errors='replace')):08x}"


class UnusedTranscripts:
    """Facts travel on test reports, which xdist carries from its workers to its controller."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._partial = any("::" in argument for argument in config.getoption("file_or_dir") or ())
        self._folders: set[Path] = set()
        self._used: set[str] = set()
        self._excused: set[str] = set()  # of tests that may have stopped before they used theirs
        self._unused: list[Path] = []

    @staticmethod
    def note_use(item: pytest.Item, transcript: Path) -> None:
        item.stash.setdefault(_USED, []).append(str(transcript.with_suffix("")))

    def pytest_deselected(self) -> None:
        self._partial = True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (item.path.parent / FOLDER).is_dir():
            facts = [str(transcript_stem(item)), item.stash.get(_USED, []), self._partial]
            vars(report)["lsp_transcripts"] = facts
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if facts := getattr(report, "lsp_transcripts", None):
            stem, used, partial = facts
            self._folders.add(Path(stem).parent)
            self._used.update(used)
            self._partial |= partial
            if not report.passed:
                self._excused.add(stem)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        complete = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        narrowed = self._partial or self._config.getoption("lf", False)
        stopped = session.shouldstop or session.shouldfail
        if not complete or narrowed or stopped or hasattr(self._config, "workerinput"):
            return
        orphaned = {
            other
            for folder in {folder.parent for folder in self._folders}
            for pattern in ("test_*", "*_test")
            for other in folder.glob(pattern)
            if not (folder.parent / f"{other.name}.py").exists()
        }
        files = sorted(file for one in self._folders | orphaned for file in one.glob("*.jsonl"))
        self._unused = [file for file in files if not self._has_owner(file)]
        if self._unused and self._config.getoption("--lsp-unused") == "fail":
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _has_owner(self, file: Path) -> bool:
        name = re.sub(r"\.\d+$", "", file.stem)
        test = str(file.with_name(name.partition("@")[0] or name))
        return str(file.with_name(name)) in self._used or test in self._excused

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._unused:
            terminalreporter.section("unused LSP transcripts", yellow=True)
            for file in self._unused:
                terminalreporter.line(os.path.relpath(file, self._config.invocation_params.dir))
            terminalreporter.line("No test used these; delete them.")
