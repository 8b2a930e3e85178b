"""Where cells, seams and the registry are, as folders and as import paths."""

from dataclasses import dataclass
from functools import cached_property

from relay.discipline.config import Config
from relay.go import paths
from relay.go.layout import Layout


@dataclass(frozen=True)
class Cells:
    config: Config
    layout: Layout

    def import_path(self, folder: str) -> str:
        return self.layout.import_path(folder) or folder

    @cached_property
    def _prefix(self) -> str | None:
        return self.layout.import_path(self.config.cells_dir or ".")

    def cell_folder(self, cell: str) -> str:
        return paths.inside(self.config.cells_dir or ".", cell)

    def imported_cell(self, import_path: str) -> str | None:
        if self.config.cells_dir is None:
            return None
        if self._prefix is None:
            inside = f"/{import_path}".partition(f"/{self.config.cells_dir}/")[2]
        else:
            inside = paths.below(import_path, self._prefix) or ""
        return None if inside in ("", ".") else inside.partition("/")[0]

    def rule_against(self, file: str, cell: str) -> str | None:
        """The rule that keeps a file from importing a cell, if one does."""
        config = self.config
        if paths.is_in(file, config.cells_dir):
            return None if config.cell_of(file) in (None, cell) else "go-cell-isolation"
        if config.registry_pkg is None or paths.is_in(file, config.registry_pkg):
            return None
        return "go-flag-sites"
