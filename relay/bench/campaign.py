"""A run of seeded mutations against one long-lived relay.

The relay watches one copy of the project and the toolchain builds another. Some of the edits that
compile are kept, written to disk or pinned with `update`, so that later answers depend on what the
relay remembers of earlier ones.
"""

import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from random import Random
from typing import Any

from relay.base.errors import RelayError
from relay.base.model import Overlays
from relay.base.query import Query, Write
from relay.base.schema import BAD_BYTE
from relay.bench import scratch
from relay.bench.compare import compare, verdict_of
from relay.bench.mutators import HARMLESS, MISTAKES, NoPlaceError, Subject
from relay.bench.packages import affected, has_code, list_packages, patterns
from relay.bench.scratch import Scratch
from relay.bench.truth import Compiler, Complaint, Truth
from relay.discipline.advisor import Discipline
from relay.go.listing import Listed
from relay.go.paths import folder_of
from relay.go.reader import Reader
from relay.go.text import decode, normalise
from relay.oracle.core import Core

_HARMLESS_SHARE = 0.25
_KEPT_SHARE = 0.3
_STAYING_SHARE = 0.6  # an agent makes several edits to one file before it moves on
_MOST_PINS = 2
_MOST_TRIES = 1000
_LONGEST_DIFF = 60


def run(
    root: Path, env: Mapping[str, str], numbers: Collection[int], seed: int, *, confirm: bool
) -> Iterator[dict[str, Any]]:
    """The report's entry for each of these mutations, which count from 1.

    The same seed and code give the same mutations, whichever of them are asked for.
    """
    with (
        scratch.copy_of(root, env) as watched,
        scratch.copy_of(root, env) as built,
        Core(watched.root, watched.env, Discipline) as oracle,
        Reader(built.root, built.env) as reader,
    ):
        campaign = _Campaign(oracle, reader, watched, built, Random(seed))
        oracle.start()
        for number in range(1, max(numbers) + 1):
            if number in numbers:
                yield {"number": number} | campaign.step(confirm=confirm)
            else:
                campaign.skip()


class _Campaign:
    def __init__(
        self, oracle: Core, reader: Reader, watched: Scratch, built: Scratch, random: Random
    ) -> None:
        self._reader = reader
        self._oracle, self._watched, self._built, self._random = oracle, watched, built, random
        self._toolchain = Compiler(built)
        self._packages = list_packages(self._toolchain, patterns(built))
        self._files = {
            file: package
            for package in sorted(self._packages, key=lambda package: package.path)
            for file in package.files
            if not file.startswith("../")
        }
        if not self._files:
            raise RelayError("workspace-unloadable", "there is no Go package; correct --root")
        self._file = ""
        self._drawn: set[int] = set()
        self._pins: dict[str, str] = {}
        # What vet says of each package's folder as the code stands.
        self._findings: dict[str, list[Complaint]] = {}
        self._vet_everything()

    def step(self, *, confirm: bool) -> dict[str, Any]:
        kind, texts, wanted = self._draw()
        file = next(iter(texts))
        scope = affected(self._packages, self._files[file])
        # All of them: go vet repeats what it has cached about a package's dependencies.
        before = [finding for findings in self._findings.values() for finding in findings]
        whole = self._judge(scope, texts)
        truth = whole.since(before)
        writes = tuple(Write(name, text, delete=text is None) for name, text in texts.items())
        query = Query("validate", writes)
        modes = {"default": compare(truth, verdict_of(self._oracle, query))}
        if confirm:
            modes["confirm"] = compare(
                truth, verdict_of(self._oracle, replace(query, confirm=True))
            )
        entry: dict[str, Any] = {"kind": kind, "file": file}
        entry |= {mode: asdict(comparison) for mode, comparison in modes.items()}
        if any(comparison.outcome != "agree" for comparison in modes.values()):
            entry["diff"] = self._diff(texts)
        if wanted and not truth.refused_by:
            entry["kept"] = self._keep(texts)
            self._note(scope, whole)
        return entry

    def skip(self) -> None:
        """Pass over a mutation, and leave the code as `step` would."""
        _, texts, wanted = self._draw()
        if wanted:
            scope = affected(self._packages, self._files[next(iter(texts))])
            whole = self._judge(scope, texts)
            if not whole.refused_by:
                self._keep(texts)
                self._note(scope, whole)

    def _draw(self) -> tuple[str, Overlays, bool]:
        """An edit that was not made before: its kind, and whether to keep it if it compiles."""
        random = self._random
        if not self._file or random.random() > _STAYING_SHARE:
            self._file = random.choice(list(self._files))
        for _ in range(_MOST_TRIES):
            package = self._files[self._file]
            texts = {file: self._text(file) for file in package.files}
            users = [p.path for p in self._packages if package.path in p.needs and p != package]
            table = HARMLESS if random.random() < _HARMLESS_SHARE else MISTAKES
            kind = random.choice(list(table))
            try:
                edit = table[kind](Subject(self._file, texts, users, random, self._reader))
            except NoPlaceError:
                edit = {}
            changes = frozenset(item for item in edit.items() if texts.get(item[0]) != item[1])
            if changes and hash(changes) not in self._drawn:
                self._drawn.add(hash(changes))
                return kind, edit, table is HARMLESS and random.random() < _KEPT_SHARE
            self._file = random.choice(list(self._files))
        raise RelayError("workspace-unloadable", "no Go file has code to mutate; correct --root")

    def _text(self, file: str) -> str:
        path = self._built.root / file
        return BAD_BYTE.sub("?", decode(path.read_bytes())) if path.exists() else ""

    def _judge(self, scope: Sequence[Listed], texts: Overlays) -> Truth:
        built = [package.path for package in scope if has_code(package, texts)]
        with self._built.written(texts):
            return self._toolchain.judge(built, [package.path for package in scope])

    def _vet_everything(self) -> None:
        """In one command: go would cache no findings for a package first met as a dependency."""
        truth = self._judge(self._packages, {})
        if truth.refused_by:
            file, line, message, *_ = truth.errors[0]
            place = f"{file}:{line}: " if file else ""
            raise RelayError(
                "workspace-unloadable",
                f"{truth.refused_by} fails before any mutation ({place}{message}); "
                "repair that first",
            )
        self._note(self._packages, truth)

    def _note(self, scope: Sequence[Listed], truth: Truth) -> None:
        for package in scope:
            own = [p for p in truth.findings if folder_of(p.file) == package.folder]
            self._findings[package.folder] = own

    def _keep(self, texts: Overlays) -> str:
        """Make an edit part of the code that later mutations start from, and say how."""
        self._built.write(texts)
        pinned = self._random.random() < 0.5
        for file, text in texts.items():
            self._pins[file] = text or ""
            if pinned:
                self._oracle.call(Query("update", (Write(file, text),)))
        for file in list(self._pins)[:-_MOST_PINS] if pinned else texts:
            self._watched.write({file: self._pins.pop(file)})
            self._oracle.call(Query("update", (Write(file),)))
        return "pinned" if pinned else "written"

    def _diff(self, texts: Overlays) -> str:
        lines = [
            line
            for file, text in texts.items()
            for line in difflib.unified_diff(
                self._text(file).split("\n"),
                normalise(text or "").split("\n"),
                file,
                file,
                lineterm="",
            )
        ]
        return "\n".join(lines[:_LONGEST_DIFF])
