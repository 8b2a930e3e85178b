"""The doubles of one pytest node: of a test, or of all that share a wider fixture."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest
from _pytest.nodes import Node

from replay._format.errors import ReplayError
from replay._format.files import replace_file
from replay._format.messages import StrPath
from replay._format.rules import Rules
from replay._format.shell import command_line
from replay._format.transcript import encode_transcript, launch_files
from replay._play.catalogue import Card
from replay._play.causes import once_each
from replay._play.pytest_files import UnusedTranscripts, transcript_stem
from replay._play.shelf import (
    beside,
    cards_of,
    default_mode,
    finished,
    in_order_of_launch,
    plan,
    supersedes,
)
from replay._play.shim import Shim, install
from replay._record.inherited import inherited
from replay._record.server import command_words

STARTED = pytest.StashKey[float]()
DOUBLES = pytest.StashKey["LspReplay"]()


@dataclass(frozen=True)
class _Use:
    shim: Shim
    transcript: Path
    draft: Path | None  # where it is recorded, until its tests have passed
    old: list[Card]  # of a shared server, or in the mode `new`
    rules: Rules


class LspReplay:
    """What the `lsp_replay` fixtures give: call it for the command that starts a server."""

    def __init__(self, item: Node, folders: pytest.TempPathFactory) -> None:
        self._node, self._config = item, item.config
        self._folders = folders
        self._shared = not isinstance(item, pytest.Item)
        self._mode = self._config.getoption("--lsp-record") or default_mode()
        self._uses: list[_Use] = []
        self._reported: Counter[str] = Counter()
        self._passed = self._shared

    def __call__(
        self,
        server: Sequence[StrPath],
        *,
        root: StrPath | None = None,
        name: str = "",
        rules: Rules | None = None,
        strict: bool = False,
    ) -> list[str]:
        """The command to run in place of `server`. `name` tells one test's servers apart."""
        config, transcript = self._config, Path(f"{transcript_stem(self._node, name)}.jsonl")
        if any(use.transcript == transcript for use in self._uses):
            pytest.fail("this test has two servers; call lsp_replay with a name= for each", False)
        folder, rules = self._folders.mktemp("lsp-replay"), self._rules(rules)
        files = self._recordings(transcript)
        draft = folder / "draft.jsonl" if not files or self._mode in ("new", "all") else None
        try:
            rules = inherited(rules, files) if draft else rules
            old = cards_of(files, rules) if self._shared or self._mode == "new" else []
            shim = install(
                folder / "bin" / Path(command_words(server)[0]).name,
                draft or transcript,
                root=root,
                record=server if draft else None,
                strict=strict or (config.getoption("--lsp-strict") and not self._shared),
                rules=rules,
                pace=config.getoption("--lsp-pace"),
                shared=old if self._shared else None,
                suite=[transcript, self._node.path],
            )
        except ReplayError as error:
            why = f"{transcript} is to be recorded: " if draft else ""
            raise pytest.fail.Exception(f"{why}{error}", pytrace=False) from None
        self._uses.append(_Use(shim, transcript, draft, old, rules))
        UnusedTranscripts.note_use(self._node, transcript)
        return [str(shim.path)]

    def _rules(self, more: Rules | None) -> Rules:
        ini = self._config.getini
        return Rules(
            ignore=ini("lsp_ignore"),
            redact=ini("lsp_redact"),
            drop=ini("lsp_drop"),
            exclude=ini("lsp_exclude"),
            variables={n: os.environ[n] for n in ini("lsp_variables") if os.environ.get(n)},
        ).merged(more or Rules())

    def _recordings(self, transcript: Path) -> list[Path]:
        files = beside(transcript) if self._shared else launch_files(transcript)
        if self._shared and self._mode != "none" and hasattr(self._config, "workerinput"):
            # What another worker has just recorded holds only that worker's tests.
            files = [path for path in files if path.stat().st_mtime < self._config.stash[STARTED]]
        if self._mode == "none" and not files:
            pytest.fail(f"{transcript} is missing; record it with: pytest --lsp-record=once", False)
        return files

    def _new_problems(self, *, last: bool) -> str:
        """A shared server may yet be launched again, so only its `last` call misses launches."""
        ask = Shim.problems if last or not self._shared else Shim.mismatches
        new = Counter(problem for use in self._uses for problem in ask(use.shim)) - self._reported
        self._reported += new
        if not new:
            return ""
        notes = [note for use in self._uses for note in use.shim.notes()]
        causes = {cause for use in self._uses for cause in use.shim.causes()}
        shown = once_each([problem for problem in new if problem in causes] or new)
        return "\n\n".join([*shown, *notes, "To record it again: pytest --lsp-record=all"])

    def _judge(self, report: pytest.TestReport) -> None:
        """A mismatch fails the test itself, even one whose client swallowed the error."""
        if report.when == "call":
            problems = self._new_problems(last=False)
            if problems and report.passed:
                report.outcome, report.longrepr = "failed", problems
            elif problems:
                report.sections.append(("replay mismatches", problems))
            elif report.failed and (awaited := [x for u in self._uses for x in u.shim.awaited()]):
                report.sections.append(("replay still waited for", "\n".join(awaited)))
            self._passed |= not self._shared and (report.passed or hasattr(report, "wasxfail"))
        self._passed &= not report.failed
        if remarks := [text for use in self._uses if use.draft for text in use.shim.remarks()]:
            vars(report)["lsp_remarks"] = remarks  # for the summary, also from a worker of xdist
        drafts = [use.draft for use in self._uses if use.draft]
        if report.failed and drafts:
            commands = [command_line("replay", "show", draft) for draft in drafts]
            advice = "A failed test's recording is not kept. To see it:"
            report.sections.append(("replay", "\n".join([advice, *commands])))

    def _close(self) -> None:
        if problems := self._new_problems(last=True):
            pytest.fail(problems, pytrace=False)
        for use in self._uses if self._passed else ():
            if use.draft:
                self._keep(use, beside(use.draft))

    def _keep(self, use: _Use, drafts: list[Path]) -> None:
        fresh = finished(drafts, use.rules)
        if self._shared:
            whole = UnusedTranscripts.of(self._config).ran_all(self._node)
            kept = plan(fresh, use.old, use.transcript, mode=self._mode, whole=whole)
            if whole and fresh and self._mode != "new":
                kept.stale += [Path(card.path) for card in kept.left]
        elif len(fresh) > len(use.old) or any(map(supersedes, fresh, use.old)):
            kept = in_order_of_launch(fresh, launch_files(use.transcript), use.transcript)
        else:
            return
        for path, transcript in kept.new.items():
            replace_file(path, encode_transcript(transcript.header, transcript.entries))
        for path in kept.stale:
            path.unlink()


def doubles_of(node: Node, folders: pytest.TempPathFactory) -> LspReplay:
    """They end with the node, after each fixture that is set up from now on."""
    if DOUBLES not in node.stash:
        doubles = node.stash[DOUBLES] = LspReplay(node, folders)

        def close() -> None:
            del node.stash[DOUBLES]
            doubles._close()

        node.addfinalizer(close)
    return node.stash[DOUBLES]
