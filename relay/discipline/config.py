"""conform.toml: its keys, and what they say of a path. No I/O."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from relay.base.errors import ProjectError
from relay.discipline.documents import Table, parse_toml
from relay.go import paths

CONFIG_FILE = "conform.toml"
INVARIANT_MARKERS = ("INVARIANT:", "WARNING:", "PANICS:", "MUST:", "NEVER:")
FLOOR_STEPS = ("gofmt", "vet", "tests", "staticcheck", "conform", "specmap", "test-gate")
STRICT_STEPS = ("dupl", "revive", "gosec", "deadcode", "govulncheck")

_ALWAYS_SKIPPED = ("vendor", "testdata", "node_modules", "target")
_TOP_KEYS = (
    "max_file_lines",
    "invariant_comment_markers",
    "invariant_comment_min_file_lines",
    "sarif_reports",
    "go",
    "rust",
    "typescript",
)
_GO_KEYS = (
    "roots",
    "skip_dirs",
    "exclude_substrings",
    "gated",
    "exempt",
    "cells_dir",
    "seams_pkg",
    "registry_pkg",
    "floor_disable",
)


@dataclass(frozen=True)
class Config:
    max_file_lines: int = 600
    invariant_markers: tuple[str, ...] = INVARIANT_MARKERS
    invariant_min_lines: int = 120
    sarif_reports: tuple[str, ...] = ()
    roots: tuple[str, ...] = (".",)
    skip_dirs: tuple[str, ...] = ()
    exclude_substrings: tuple[str, ...] = ("/testdata/", "/vendor/", "/fixtures/")
    gated: frozenset[str] = frozenset()
    exempt: frozenset[str] = frozenset()
    cells_dir: str | None = None
    seams_pkg: str | None = None
    registry_pkg: str | None = None
    floor_disable: Mapping[str, str] = field(default_factory=dict)  # step -> reason

    def skips(self, folder_name: str) -> bool:
        return folder_name.startswith(".") or folder_name in (*_ALWAYS_SKIPPED, *self.skip_dirs)

    def excludes(self, path: str) -> bool:
        return any(part in f"/{path}" for part in self.exclude_substrings)

    def scans(self, file: str) -> bool:
        """Whether the rules apply to a file."""
        is_source = file.endswith(".go") and not paths.base_name(file).startswith(".")
        return (
            is_source and not self.excludes(file) and bool(self.unit_names(paths.folder_of(file)))
        )

    def unit_names(self, folder: str) -> set[str]:
        """The names that `gated` and `exempt` may use for a folder; none if it is not scanned."""
        names = set()
        for root in self.roots:
            unit = paths.below(folder, root_folder(root))
            if unit is None or (unit != "." and any(map(self.skips, unit.split("/")))):
                continue
            if paths.base_name(root) != "*":
                names |= {unit, folder}
            elif unit != ".":
                names |= {unit.partition("/")[2] or ".", unit, folder}
        return names

    def is_gated(self, folder: str) -> bool:
        return folder not in self.exempt and not self.gated.isdisjoint(self.unit_names(folder))

    def cell_of(self, file: str) -> str | None:
        cell, slash, _ = (paths.below(file, self.cells_dir) or "").partition("/")
        return cell if slash else None


def root_folder(root: str) -> str:
    """The folder that an entry of `roots` starts from: dir for both dir and dir/*."""
    return paths.folder_of(root) if paths.base_name(root) == "*" else root


def parse(text: str) -> Config:
    values = parse_toml(CONFIG_FILE, text)
    for key in values:
        if key == "gated_crates" or key in _GO_KEYS:
            moved = "gated" if key == "gated_crates" else key
            raise ProjectError(
                f"{CONFIG_FILE}: {key} is not a top-level key; write it as {moved} under [go]"
            )
    top, default = Table(CONFIG_FILE, values, _TOP_KEYS), Config()
    for key in top.get("go") if isinstance(top.get("go"), dict) else ():
        if key in _TOP_KEYS:
            raise top.error(key, "is a top-level key; move it above the [go] line")
    go = top.table("go", _GO_KEYS)
    gated = go.paths("gated")
    exempt = [_exempt_unit(entry) for entry in go.tables("exempt", ("unit", "reason"))]
    disabled = [
        (entry.choice("step", FLOOR_STEPS + STRICT_STEPS), entry.text("reason"))
        for entry in go.tables("floor_disable", ("step", "reason"))
    ]
    _refuse_repeats(go, "gated", gated)
    _refuse_repeats(go, "exempt", exempt)
    _refuse_repeats(go, "floor_disable", [step for step, _ in disabled])
    if both := sorted(set(gated) & set(exempt)):
        raise go.error("exempt", f"names {both[0]}, which is gated too; keep it in one list")
    return Config(
        max_file_lines=top.integer("max_file_lines", default.max_file_lines, least=1),
        invariant_markers=top.texts("invariant_comment_markers", INVARIANT_MARKERS),
        invariant_min_lines=top.integer(
            "invariant_comment_min_file_lines", default.invariant_min_lines, least=0
        ),
        sarif_reports=top.paths("sarif_reports"),
        roots=go.paths("roots", default.roots),
        skip_dirs=go.paths("skip_dirs"),
        exclude_substrings=go.path_parts("exclude_substrings", default.exclude_substrings),
        gated=frozenset(gated),
        exempt=frozenset(exempt),
        cells_dir=go.path("cells_dir"),
        seams_pkg=go.path("seams_pkg"),
        registry_pkg=go.path("registry_pkg"),
        floor_disable=dict(disabled),
    )


def _exempt_unit(entry: Table) -> str:
    entry.text("reason")
    return entry.path("unit") or entry.text("unit")


def _refuse_repeats(table: Table, key: str, values: Sequence[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise table.error(key, f"names {value} more than once; keep one")
