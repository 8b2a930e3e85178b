"""What `scope` says of a file's place in the project: its cell, its seams and its imports."""

from relay.discipline import paths
from relay.discipline.project import Project
from relay.discipline.session import Json


def place(project: Project, file: str) -> Json:
    """`cell` and `seam_file`, where the configuration gives them."""
    known = {"cell": project.config.cell_of(file), "seam_file": project.config.seams_pkg}
    return {name: value for name, value in known.items() if value}


def branded(project: Project, file: str) -> tuple[list[Json], list[str]]:
    """The exported types defined on a scalar, in the file and its seams; and what was partial."""
    seams = project.package_files(project.config.seams_pkg or paths.parent(file))
    records = project.records(dict.fromkeys([file, *seams] if file.endswith(".go") else seams))
    brands = [
        {"name": item["symbol"], "seam": record.file, "heuristic": True}
        for record in records
        for item in record.of("item")
        if item["is_exported"] and "underlying" in item
    ]
    return brands, [problem for record in records for problem in record.problems]


def imports(project: Project, file: str) -> Json:
    """Which of the project's own packages a file may import, and which not."""
    config, layout = project.config, project.layout
    if config.cells_dir is None or not config.scans(file):
        return {"allowed": [], "banned": []}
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
        folder = layout.cell_folder(cell)
        if config.skips(cell):
            continue
        if layout.rule_against(file, cell):
            banned.append(layout.import_path(folder))
        else:
            folders.add(folder)
    allowed = sorted(layout.import_path(f) for f in folders if f and f != paths.parent(file))
    return {"allowed": allowed, "banned": banned}
