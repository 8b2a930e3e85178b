"""Ranking completions: what the rules ban at a place goes last, and its replacement first."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from relay.base.model import Entry, Position
from relay.base.schema import Json
from relay.discipline import advice, rules, seams
from relay.discipline.project import Project
from relay.go import paths
from relay.names import symbols

_SKIPS = ("Skip", "Skipf", "SkipNow")
# How gopls names the package of a candidate that is a package, or that is not imported yet.
_ORIGIN = re.compile(r'^"([^"]+)"$|\(from "([^"]+)"\)$')


def rank(
    project: Project, file: str, position: Position, entries: Sequence[Entry]
) -> Sequence[Entry]:
    if not entries or not project.config.scans(file):
        return entries
    bans = _Bans(project, file, project.locate(file, *position))
    reasons = [bans.reason(entry) for entry in entries]
    judged = list(zip(entries, reasons, strict=True))
    allowed = [e for e, reason in judged if not reason and e.name not in bans.replacements]
    banned = [replace(e, banned=reason) for e, reason in judged if reason]
    return [*bans.replacements.values(), *allowed, *banned]


class _Bans:
    """What is banned at one place. `replacements` gathers the seams in reach for what was asked."""

    def __init__(self, project: Project, file: str, place: Json) -> None:
        self._project = project
        self._file = file
        self._place = place
        self._qualifier: str = place.get("qualifier", "")
        # A name that the package declares in another file is no package waiting to be imported.
        self._unimported = place.get("unbound", False) and not any(
            item["symbol"] == self._qualifier and item["kind"] != "method"
            for record in project.records(project.package_files(paths.folder_of(file)))
            for item in record.of("item")
        )
        self._through_seam = cache(lambda cell: advice.through_seam(project, file, cell))
        self.replacements: dict[str, Entry] = {}

    def reason(self, entry: Entry) -> str | None:
        match = _ORIGIN.search(entry.type_text)
        origin = (match[1] or match[2]) if match else ""
        if reason := self._cell(entry.name, origin):
            return reason
        if self._place.get("deviation"):
            return None
        return self._ambient(entry.name, origin) or self._skip(entry.name)

    def _cell(self, name: str, origin: str) -> str | None:
        cells = self._project.cells
        head = self._qualifier or name.partition(".")[0]
        cell = cells.imported_cell(origin or self._place.get("imports", {}).get(head, ""))
        if cell is None or (rule := cells.rule_against(self._file, cell)) is None:
            return None
        section = 2 if rule == "go-cell-isolation" else 6
        return advice.cite(f"{rule}: {self._through_seam(cell)}", section)

    def _ambient(self, name: str, origin: str) -> str | None:
        member = self._place["ambient"].get(name)
        if member is None or not rules.is_cell_code(self._file, self._project.config):
            return None
        if self._place.get("unbound") and not (self._unimported and member.startswith(origin)):
            return None
        found = seams.replacement(self._project, self._file, member, self._place)
        if found and found.call:
            kind = symbols.METHOD if found.method else symbols.FIELD
            shown = f"func{found.method.type}" if found.method else found.seam
            entry = Entry(found.call, kind, shown, replaces=member)
            self.replacements.setdefault(found.call, entry)
        hint = advice.instead_of(self._project, member, found)
        return advice.cite(f"ambient state is banned in a cell; {hint}", 2)

    def _skip(self, name: str) -> str | None:
        subject, _, method = f"{self._qualifier}.{name}".lstrip(".").rpartition(".")
        if method not in _SKIPS or not self._file.endswith("_test.go"):
            return None
        types = [v["type"] for v in self._place["variables"] if v["name"] == subject]
        if not any(type_text.lstrip("*").startswith("testing.") for type_text in types):
            return None
        return advice.cite("a known failure is recorded in the tests baseline, not skipped", 10)
