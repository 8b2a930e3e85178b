"""The one engine behind validate, check and the floor: a project's files, judged by the rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from relay.base.errors import ProjectError
from relay.base.model import Finding, Overlays
from relay.base.schema import Json
from relay.discipline import baseline, config, rules, suppressions
from relay.discipline.baseline import Baseline
from relay.discipline.cells import Cells
from relay.discipline.config import CONFIG_FILE
from relay.discipline.facts import Facts, Record, TypedDeclaration
from relay.discipline.spelling import did_you_mean
from relay.discipline.view import View
from relay.go import paths
from relay.go.reader import Reader
from relay.go.source import Source
from relay.go.text import printable
from relay.go.tree import Tree

T = TypeVar("T")


class Engine:
    """What outlives a query: the reader of Go text, and what was parsed.

    Given a `tree`, it shares that one's reader and what it has read.
    """

    def __init__(self, root: Path, env: Mapping[str, str], tree: Tree | None = None) -> None:
        self.root = root
        self.reader = tree.reader if tree else Reader(root, env)
        self._view = partial(View.within, tree) if tree else partial(View.of, root, self.reader)
        self.facts = Facts(self.reader.extractor)
        self._parsed: dict[tuple[str, str], tuple[str, Any]] = {}

    def project(self, overlays: Overlays | None = None) -> "Project":
        """The project as it is now. Raises `ProjectError` for a bad conform.toml."""
        return Project(self, self._view(overlays or {}))

    def parsed(self, kind: str, file: str, text: str, parse: Callable[[str], T]) -> T:
        """`parse(text)`, computed again only when the file's text changes."""
        known = self._parsed.get((kind, file))
        if known is None or known[0] != text:
            known = self._parsed[kind, file] = text, parse(text)
        value: T = known[1]
        return value

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reader.close()


@dataclass(frozen=True)
class Ruling:
    records: list[Record]
    findings: list[Finding]  # sorted; a cell's may stand in a file that was not asked about
    used: Counter[baseline.Entry]  # the baseline's entries that froze a finding
    errors: list[str]  # what could not be checked, with the fix
    warnings: list[str]


class Project:
    """One state of the project. Without a conform.toml it is not `active`, and has the defaults."""

    def __init__(self, engine: Engine, tree: View) -> None:
        self._engine = engine
        self.reader = engine.reader
        self.tree = tree
        text = tree.text(CONFIG_FILE)
        self.active = text is not None
        self.config = engine.parsed("config", CONFIG_FILE, text or "", config.parse)

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.config, self.tree.layout)

    def folder_for(self, import_path: str, file: str) -> str | None:
        """The project's folder that an import of this file means."""
        layout = self.tree.layout
        build = layout.build_of(file)
        return layout.folder_for(import_path, build) if build else None

    def refuse_misnamed(self, path: str) -> None:
        """Raise if an optional file is absent only for its letter case, or an added .txt."""
        for file in self.tree.files(paths.folder_of(path)):
            if file != path and file.lower() in (path, f"{path}.txt"):
                raise ProjectError(f"{file} is not read under that name; rename it to {path}")

    def sources(self, folder: str | None = None) -> list[str]:
        """The files that the rules apply to, below a folder or else everywhere; sorted."""
        tops = [folder] if folder else map(config.root_folder, self.config.roots)
        found = {file for top in tops for file in self.tree.walk(top, self.config.skips)}
        return sorted(filter(self.config.scans, found))

    def package_files(self, folder: str) -> list[str]:
        """The Go files directly in a folder, tests aside."""
        return [f for f in self.tree.files(folder) if f.endswith(".go") and f[-8:] != "_test.go"]

    def records(self, files: Iterable[str]) -> list[Record]:
        return self._engine.facts.records(self.tree, files, self.config.invariant_markers)

    def source(self, file: str) -> Source | None:
        text = self.tree.text(file)
        return None if text is None else self.reader.source(file, text)

    def declarations(self, files: Iterable[str]) -> list[TypedDeclaration]:
        return self._engine.facts.declarations(self.tree, files)

    def surveys(self, files: Iterable[str]) -> dict[str, Json]:
        return self._engine.facts.surveys(self.tree, files)

    def locate(self, file: str, line: int, character: int) -> Json:
        text = printable(self.tree.text(file) or "")
        return self.reader.extractor.locate(printable(file), text, line, character)

    def read_baseline(self, file: str = baseline.DEFAULT_FILE) -> Baseline:
        if (text := self.tree.text(file)) is None:
            return Baseline()
        return self._engine.parsed("baseline", file, text, lambda t: baseline.parse(file, t))

    def judge(self, files: Collection[str], frozen: Baseline) -> Ruling:
        """Apply every rule to the files, which may be deleted or of any kind."""
        scanned = [file for file in files if self.config.scans(file)]
        records = self.records(scanned)
        found = [finding for record in records for finding in rules.of_file(record, self.cells)]
        for cell in sorted({cell for file in scanned if (cell := self.config.cell_of(file))}):
            folder = self.cells.cell_folder(cell)
            if self.config.is_gated(folder):
                found += rules.of_cell(cell, self.records(self.sources(folder)))
        suppressed, warnings = self.suppressed
        found += suppressions.findings(s for file in files for s in suppressed.get(file, ()))
        findings, used = frozen.apply(sorted(found, key=Finding.order))
        errors = [problem for record in records for problem in record.problems]
        errors += self._unclassified({paths.folder_of(record.file) for record in records})
        misspelt, absent = self._missing_folders()
        return Ruling(records, findings, used, errors + misspelt, warnings + absent)

    @cached_property
    def suppressed(self) -> tuple[dict[str, list[suppressions.Suppressed]], list[str]]:
        """The suppressed results of `sarif_reports` by file, and a warning for each bad report."""
        by_file, warnings = defaultdict(list), []
        for named in self.config.sarif_reports:
            reports = [named]
            if self.tree.is_folder(named):
                inside = self.tree.walk(named, lambda _: False)
                reports = sorted(f for f in inside if f.lower().endswith((".sarif", ".json")))
            for report in reports:
                try:
                    for result in self._report(report):
                        by_file[result.file].append(result)
                except ProjectError as error:
                    warnings.append(f"{suppressions.RULE} skipped a report: {error}")
        return by_file, warnings

    def _report(self, file: str) -> list[suppressions.Suppressed]:
        if (text := self.tree.text(file)) is None:
            raise ProjectError(f"{file} does not exist; run the tool that writes it")
        root = self.tree.root.as_posix()
        return self._engine.parsed("sarif", file, text, lambda t: suppressions.parse(file, t, root))

    def _unclassified(self, folders: Iterable[str]) -> list[str]:
        gated, exempt = self.config.gated, self.config.exempt
        loose = sorted(
            folder
            for folder in folders
            if not any(name in gated or name in exempt for name in self.config.unit_names(folder))
        )
        if not loose:
            return []
        named = ", ".join(loose[:10]) + (f" and {len(loose) - 10} more" if loose[10:] else "")
        return [
            f"{CONFIG_FILE} has neither gated nor exempted {named}; add each package to go.gated, "
            "or to [[go.exempt]] with a reason"
        ]

    def _missing_folders(self) -> tuple[list[str], list[str]]:
        """Named folders that are not there: errors if misspelt, else warnings (not made yet)."""
        named = [("roots", config.root_folder(root)) for root in self.config.roots]
        named += [(k, getattr(self.config, k)) for k in ("cells_dir", "seams_pkg", "registry_pkg")]
        errors: list[str] = []
        warnings: list[str] = []
        for key, folder in named:
            if folder is None or self.tree.is_folder(folder):
                continue
            missing = folder
            while not self.tree.is_folder(paths.folder_of(missing)):
                missing = paths.folder_of(missing)
            hint = did_you_mean(
                paths.base_name(missing), self.tree.listing(paths.folder_of(missing)).folders
            )
            (errors if hint else warnings).append(
                f"{CONFIG_FILE}: go.{key} names {folder}, which is not a folder{hint}; "
                "correct it or create the folder"
            )
        return errors, warnings
