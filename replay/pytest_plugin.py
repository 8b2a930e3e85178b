"""The `lsp_replay` fixture: one transcript for each test, recorded once and replayed after."""

import os
import shlex
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

import replay
from replay._format.files import replace_file
from replay._format.messages import StrPath
from replay._format.transcript import launch_files, launch_path
from replay._play.pytest_files import UnusedTranscripts, transcript_stem
from replay._record.server import command_words

__all__ = ["LspReplay"]

_FIXTURE = pytest.StashKey["LspReplay"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("replay", "recorded language servers")
    group.addoption(
        "--lsp-record",
        choices=["none", "once", "all"],
        help="which transcripts to record: none, the missing ones, or all. "
        "Default: none if $CI is set, else once",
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
    parser.addini("lsp_ignore", "fields that are not compared", "linelist")
    parser.addini("lsp_redact", "fields that are not stored", "linelist")
    parser.addini("lsp_drop", "notifications that are left out", "linelist")
    parser.addini("lsp_variables", "environment variables stored as ${NAME}", "linelist")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(UnusedTranscripts(config), "replay-unused")


@dataclass(frozen=True)
class _Use:
    shim: replay.Shim
    transcript: Path
    draft: Path | None  # where it is recorded, until the test has passed


class LspReplay:
    """What the `lsp_replay` fixture gives: call it for the command that starts a server."""

    def __init__(self, item: pytest.Item, folders: pytest.TempPathFactory) -> None:
        self._item = item
        self._folders = folders
        self._uses: list[_Use] = []
        self._reported: list[str] = []
        self._passed = False

    def __call__(
        self,
        server: Sequence[StrPath],
        *,
        root: StrPath | None = None,
        name: str = "",
        rules: replay.Rules | None = None,
        strict: bool = False,
    ) -> list[str]:
        """The command to run in place of `server`. `name` tells one test's servers apart."""
        config, transcript = self._item.config, Path(f"{transcript_stem(self._item, name)}.jsonl")
        if any(use.transcript == transcript for use in self._uses):
            pytest.fail("this test has two servers; call lsp_replay with a name= for each", False)
        folder = self._folders.mktemp("lsp-replay")
        draft = folder / "draft.jsonl" if self._records(transcript) else None
        try:
            shim = replay.write_shim(
                folder / "bin" / Path(command_words(server)[0]).name,
                draft or transcript,
                root=root,
                record=server if draft else None,
                strict=strict or config.getoption("--lsp-strict"),
                rules=_configured_rules(config).merged(rules or replay.Rules()),
            )
        except replay.ReplayError as error:
            why = f"{transcript} is to be recorded: " if draft else ""
            raise pytest.fail.Exception(f"{why}{error}", pytrace=False) from None
        self._uses.append(_Use(shim, transcript, draft))
        UnusedTranscripts.note_use(self._item, transcript)
        return [str(shim.path)]

    def _records(self, transcript: Path) -> bool:
        in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
        mode = self._item.config.getoption("--lsp-record") or ("none" if in_ci else "once")
        if mode == "none" and not transcript.exists():
            pytest.fail(f"{transcript} is missing; record it with: pytest --lsp-record=once", False)
        return mode == "all" or not transcript.exists()

    def _new_problems(self) -> str:
        problems = [problem for use in self._uses for problem in use.shim.problems()]
        new = [problem for problem in problems if problem not in self._reported]
        self._reported += new
        return "\n\n".join([*new, "To record it again: pytest --lsp-record=all"] if new else [])

    def _keep_recordings(self) -> None:
        for use in self._uses:
            if use.draft:
                drafts = launch_files(use.draft)
                for stale in launch_files(use.transcript)[len(drafts) :]:
                    stale.unlink()
                for launch, draft in enumerate(drafts, 1):
                    replace_file(launch_path(use.transcript, launch), draft.read_bytes())


def _configured_rules(config: pytest.Config) -> replay.Rules:
    return replay.Rules(
        ignore=config.getini("lsp_ignore"),
        redact=config.getini("lsp_redact"),
        drop=config.getini("lsp_drop"),
        variables={n: os.environ[n] for n in config.getini("lsp_variables") if n in os.environ},
    )


@pytest.fixture
def lsp_replay(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[LspReplay]:
    """Give the command that stands in for a language server: `lsp_replay(["gopls"])`."""
    fixture = request.node.stash[_FIXTURE] = LspReplay(request.node, tmp_path_factory)
    yield fixture
    if problems := fixture._new_problems():
        pytest.fail(problems, pytrace=False)
    if fixture._passed:
        fixture._keep_recordings()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A mismatch fails the test itself, even one whose client swallowed the error."""
    report = yield
    fixture = item.stash.get(_FIXTURE, None)
    if fixture and call.when == "call":
        problems = fixture._new_problems()
        if problems and report.passed:
            report.outcome, report.longrepr = "failed", problems
        elif problems:
            report.sections.append(("replay mismatches", problems))
        fixture._passed = report.passed or hasattr(report, "wasxfail")
        if report.failed and (drafts := [use.draft for use in fixture._uses if use.draft]):
            commands = [f"replay show {shlex.quote(str(draft))}" for draft in drafts]
            advice = "A failed test's recording is not kept. To see it:"
            report.sections.append(("replay", "\n".join([advice, *commands])))
    return report
