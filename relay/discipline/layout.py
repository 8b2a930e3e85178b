"""Where cells, seams and the registry are, as folders and as import paths. No I/O."""

from dataclasses import dataclass

from relay.discipline import paths
from relay.discipline.config import Config


@dataclass(frozen=True)
class Module:
    folder: str
    path: str

    def import_path(self, folder: str) -> str:
        return paths.join(self.path, paths.below(folder, self.folder) or folder)

    def folder_of(self, import_path: str) -> str | None:
        inside = paths.below(import_path, self.path)
        return None if inside is None else paths.join(self.folder, inside)


@dataclass(frozen=True)
class Layout:
    config: Config
    module: Module | None  # the one that holds the cells, if its go.mod is inside the root

    def import_path(self, folder: str) -> str:
        return self.module.import_path(folder) if self.module else folder

    def cell_folder(self, cell: str) -> str:
        return paths.join(self.config.cells_dir or ".", cell)

    def imported_cell(self, import_path: str) -> str | None:
        if self.config.cells_dir is None:
            return None
        if self.module is None:
            inside = f"/{import_path}".partition(f"/{self.config.cells_dir}/")[2]
        else:
            inside = paths.below(import_path, self.import_path(self.config.cells_dir)) or ""
        return None if inside in ("", ".") else inside.partition("/")[0]

    def rule_against(self, file: str, cell: str) -> str | None:
        """The rule that keeps a file from importing a cell, if one does."""
        config = self.config
        if paths.is_in(file, config.cells_dir):
            return None if config.cell_of(file) in (None, cell) else "go-cell-isolation"
        if config.registry_pkg is None or paths.is_in(file, config.registry_pkg):
            return None
        return "go-flag-sites"
