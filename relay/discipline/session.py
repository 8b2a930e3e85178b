"""What a relay session asks of the discipline. The engine loads only once a conform.toml exists."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relay.discipline.enrichment import Enrichment
    from relay.discipline.findings import Finding

CONFIG_FILE = "conform.toml"

# Root-relative path with "/" -> the file's text, or None for a deleted file.
Overlays = Mapping[str, str | None]
Json = dict[str, Any]


@dataclass(frozen=True)
class Review:
    """What the rules say of one file, ready for JSON.

    A finding's `id` is the same before and after an edit that leaves it in place. `elsewhere`
    holds findings that the file bears on but that stand in another (each has `file`): a cell's
    missing assertion is reported at its first file, whichever file lost it.
    """

    file: str
    facts: list[Json] = field(default_factory=list)
    markers: list[Json] = field(default_factory=list)
    findings: list[Json] = field(default_factory=list)
    elsewhere: list[Json] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    degraded: bool = False
    unbaselined: "Sequence[Finding]" = field(default=(), repr=False)


class Discipline:
    """One per session, for one thread at a time. A bad project or extractor never raises."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self._root = root
        self._env = env
        self._enrichment: Enrichment | None = None

    def close(self) -> None:
        if self._enrichment is not None:
            self._enrichment.close()

    def disk_changed(self, paths: Collection[str] | None) -> None:
        """Forget what was read from these root-relative files; from all of them if None."""
        if self._enrichment is not None:
            self._enrichment.disk_changed(paths)

    @property
    def active(self) -> bool:
        return (self._root / CONFIG_FILE).exists()

    def review(self, file: str, overlays: Overlays) -> Review:
        engine = self._engine(overlays)
        return engine.review(file, overlays) if engine else Review(file)

    def advise(
        self, review: Review, diagnostics: Sequence[Mapping[str, Any]], overlays: Overlays
    ) -> list[str]:
        """How to fix the review's unbaselined findings, and the type errors at a seam."""
        engine = self._engine(overlays)
        return engine.advise(review, diagnostics, overlays) if engine else []

    def scope(self, file: str, overlays: Overlays) -> Json:
        folder = posixpath.dirname(file) or file
        imports: Json = {"allowed": [], "banned": []}
        plain = {"cell": folder, "seam_file": folder, "branded": [], "imports": imports}
        engine = self._engine(overlays)
        return {**plain, "skipped": [], **(engine.scope(file, overlays) if engine else {})}

    def rank(
        self,
        file: str,
        overlays: Overlays,
        line: int,
        character: int,
        entries: list[Json],
    ) -> list[Json]:
        """Flag what is banned at a place and move it last; put the seams that replace it first."""
        engine = self._engine(overlays)
        return engine.rank(file, overlays, line, character, entries) if engine else entries

    def _engine(self, overlays: Overlays) -> "Enrichment | None":
        if not (overlays[CONFIG_FILE] is not None if CONFIG_FILE in overlays else self.active):
            return None
        if self._enrichment is None:
            from relay.discipline.enrichment import Enrichment

            self._enrichment = Enrichment(self._root, self._env)
        return self._enrichment
