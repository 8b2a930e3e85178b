"""`relay init`: a conform.toml for an existing module, from what its packages look like."""

import json
from collections import Counter
from collections.abc import Sequence

from relay.base.errors import ProjectError
from relay.discipline.cells import Cells
from relay.discipline.config import Config
from relay.discipline.facts import Record
from relay.discipline.project import Project
from relay.go import paths


def propose(project: Project) -> str:
    sources = project.sources()
    if not sources:
        raise ProjectError(f"{project.tree.root} has no Go file; name a Go module with --root")
    folders = sorted({paths.folder_of(file) for file in sources})
    records = [record for record in project.records(sources) if not record.in_test]
    cells_dir = _cells_dir(folders, records)
    cells = Cells(Config(cells_dir=cells_dir), project.tree.layout)
    seams = _named("seams", folders) or _most_asserted(project, records, cells_dir)
    registry = _widest_importer(records, cells)
    if (named := _named("registry", folders)) and cells_dir:
        registry = named
    lines = [
        "# The Go discipline's policy: `relay check` applies it, and `relay validate` reports it.",
        f"max_file_lines = {Config().max_file_lines}",
        "",
        "[go]",
        'roots = ["."]',
        "",
        "# Each folder below this one is a cell: no ambient state, and no import of another cell.",
        _setting("cells_dir", cells_dir, "internal/cells"),
        "# The interfaces that cells implement.",
        _setting("seams_pkg", seams, "internal/seams"),
        "# The one package that imports cells.",
        _setting("registry_pkg", registry, "internal/registry"),
        "",
        "# Every package is gated, or has a [[go.exempt]] table with its unit and a reason.",
        "gated = [",
        *(f"    {_quoted(folder)}," for folder in folders),
        "]",
    ]
    return "\n".join(lines) + "\n"


def _cells_dir(folders: Sequence[str], records: Sequence[Record]) -> str | None:
    """A folder named cells, else one whose two or more packages all assert an imported seam."""
    children = Counter(paths.folder_of(folder) for folder in folders if folder != ".")
    asserting = {
        paths.folder_of(record.file)
        for record in records
        if any("." in fact["seam"] for fact in record.of("go_conformance"))
    }
    alike = [
        parent
        for parent, number in Counter(map(paths.folder_of, sorted(asserting))).most_common()
        if number == children[parent] > 1 and parent != "."
    ]
    return _named("cells", sorted(children)) or next(iter(alike), None)


def _most_asserted(
    project: Project, records: Sequence[Record], cells_dir: str | None
) -> str | None:
    """The project's package whose interfaces the cells assert most often."""
    votes = Counter(
        folder
        for record in records
        if paths.is_in(record.file, cells_dir)
        for imported in record.of("import")
        if (folder := project.folder_for(imported.get("to_path", ""), record.file))
        for fact in record.of("go_conformance")
        if fact["seam"].startswith(f"{paths.base_name(folder)}.")
    )
    return max(votes, key=lambda folder: votes[folder], default=None)


def _widest_importer(records: Sequence[Record], cells: Cells) -> str | None:
    """The package outside the cells that imports the most of them."""
    pairs = {
        (paths.folder_of(record.file), cell)
        for record in records
        if not paths.is_in(record.file, cells.config.cells_dir)
        for fact in record.of("import")
        if (cell := cells.imported_cell(fact.get("to_path", "")))
    }
    votes = Counter(folder for folder, _ in sorted(pairs))
    return max(votes, key=lambda folder: votes[folder], default=None)


def _named(name: str, folders: Sequence[str]) -> str | None:
    return min((f for f in folders if paths.base_name(f) == name), key=len, default=None)


def _setting(key: str, value: str | None, example: str) -> str:
    return f"{key} = {_quoted(value)}" if value else f"# {key} = {_quoted(example)}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # a JSON string is a TOML basic string
