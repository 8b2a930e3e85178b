"""What `scope` says of a file's place in the project: its branded types and its imports."""

from relay.discipline.project import Project
from relay.go import paths


def branded(project: Project, file: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The exported types defined on a scalar, in the file and its seams; and what was partial."""
    seams = project.package_files(project.config.seams_pkg or paths.folder_of(file))
    records = project.records(dict.fromkeys([file, *seams] if file.endswith(".go") else seams))
    brands = [
        (item["symbol"], record.file)
        for record in records
        for item in record.of("item")
        if item["is_exported"] and "underlying" in item
    ]
    return brands, [problem for record in records for problem in record.problems]


def imports(project: Project, file: str) -> tuple[list[str], list[str]]:
    """Which of the project's own packages a file may import, and which not."""
    config, cells = project.config, project.cells
    if config.cells_dir is None or not config.scans(file):
        return [], []
    # Core is what the configuration lists apart from cells, commands and the registry.
    folders = {config.seams_pkg} | {
        unit
        for unit in config.gated | config.exempt
        if unit != "." and "cmd" not in unit.split("/") and config.unit_names(unit)
        if not paths.is_in(unit, config.cells_dir) and not paths.is_in(unit, config.registry_pkg)
    }
    if not paths.is_in(file, config.cells_dir) and not paths.is_in(file, config.seams_pkg):
        folders.add(config.registry_pkg)
    banned = []
    for cell in sorted(project.tree.listing(config.cells_dir).folders):
        folder = cells.cell_folder(cell)
        if config.skips(cell):
            continue
        if cells.rule_against(file, cell):
            banned.append(cells.import_path(folder))
        else:
            folders.add(folder)
    allowed = sorted(cells.import_path(f) for f in folders if f and f != paths.folder_of(file))
    return allowed, banned
