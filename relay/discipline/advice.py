"""Advice: the fix for a finding or a type error, in the names that this project has."""

import re
from collections.abc import Iterable, Iterator

from relay.base.model import Diagnostic, Finding
from relay.discipline import seams
from relay.discipline.facts import TypedDeclaration
from relay.discipline.project import Project
from relay.go import paths

# Each ambient call costs a question to the extractor; past this many the advice only repeats.
_MOST_FINDINGS = 20
_MOST_CONSTRUCTORS = 3
_END_OF_LINE = 1 << 30

_WRONG_TYPE = re.compile(r"(?s)^cannot use .* as (?:.* )??\*?((?:\w+\.)?\w+) value in ")
_MISMATCH = re.compile(r"mismatched types \*?(\S+) and \*?([^\s)]+)")


def cite(hint: str, section: int) -> str:
    return f"{hint} (GUIDE-AI-NATIVE-GO §{section})"


def for_findings(project: Project, findings: Iterable[Finding]) -> Iterator[str]:
    distinct = {finding.key[:4]: finding for finding in findings}
    for finding in list(distinct.values())[:_MOST_FINDINGS]:
        yield f"{finding.rule}: {cite(*_hint(project, finding))}"


def for_diagnostics(
    project: Project, file: str, diagnostics: Iterable[Diagnostic]
) -> Iterator[str]:
    """Name the constructor of each of the project's types that some other value was given for."""
    for diagnostic in diagnostics:
        message = diagnostic.message
        if match := _WRONG_TYPE.search(message) or _MISMATCH.search(message):
            for type_text in match.groups():
                if hint := _construct(project, file, type_text):
                    yield f"{diagnostic.code or 'type-error'}: {cite(hint, 4)}"


def instead_of(project: Project, member: str, found: seams.InjectedSeam | None) -> str:
    """What to write in place of an ambient member."""
    if found is None:
        noun, where = seams.capability(member).noun, project.config.seams_pkg or "the cell"
        return (
            f"inject what {member} provides: declare a seam for {noun} in {where}, "
            "and take it in New"
        )
    if found.method is None:
        return f"use the injected {found.call} in place of {member}"
    seam = f"the {found.seam} seam ({_where(found.method)})"
    if found.call:
        return f"use {found.call} in place of {member}: {seam} is injected here"
    return f"inject {seam} through New, and use its {found.method.name} in place of {member}"


def through_seam(project: Project, file: str, cell: str) -> str:
    """What to depend on in place of a cell that a file may not import."""
    config = project.config
    asserted = " or ".join(seams.asserted_seams(project, cell))
    seam = asserted or f"a seam that you declare in {config.seams_pkg or 'a shared package'}"
    registry = config.registry_pkg or "the composition root"
    if config.cell_of(file):
        return f"depend on {seam}, not on cell {cell}: take it in New, and pass it from {registry}"
    return f"import cell {cell} only in {registry}, and get it from there as {seam}"


def _hint(project: Project, finding: Finding) -> tuple[str, int]:
    """What to do, and the section of the AI-native Go guide that asks for it."""
    config, subject = project.config, finding.key.subject
    kind, _, detail = subject.partition(":")
    match finding.rule, kind:
        case "go-unsafe-in-domain", "ambient_call":
            place = project.locate(finding.file, finding.line, _END_OF_LINE)
            found = seams.replacement(project, finding.file, detail, place)
            return instead_of(project, detail, found), 2
        case "go-unsafe-in-domain", "init_decl" | "blank_import":
            root = f" ({config.registry_pkg})" if config.registry_pkg else ""
            return f"register it in the composition root{root}, not on import", 2
        case "go-unsafe-in-domain", "reasonless_suppression":
            return f"{detail}: {finding.fix}", 7
        case "go-unsafe-in-domain", _:
            return finding.fix, 10 if kind == "t_skip" else 5
        case "go-cell-isolation" | "go-flag-sites", _:
            cell = project.cells.imported_cell(subject) or subject
            section = 2 if finding.rule == "go-cell-isolation" else 6
            return through_seam(project, finding.file, cell), section
        case "go-conformance-assertion", _:
            return _assertion(project, subject) or finding.fix, 2
        case "go-seam-error-cites-req", _:
            return f"{detail}: {finding.fix}", 5
    sections = {"file-length": 15, "declared-test-matrices": 11, "lint-suppression-needs-reason": 7}
    return finding.fix, sections.get(finding.rule, 3)


def _assertion(project: Project, cell: str) -> str | None:
    """The assertion for the first type of a cell that has all the methods of a seam."""
    if project.config.seams_pkg is None:
        return None
    shared = project.declarations(project.package_files(project.config.seams_pkg))
    own = project.declarations(project.package_files(project.cells.cell_folder(cell)))

    def methods(declarations: Iterable[TypedDeclaration], owner: TypedDeclaration) -> set[str]:
        return {d.name for d in declarations if d.kind == "method" and d.owner == owner.name}

    for impl in (d for d in own if d.kind == "type" and d.type != "interface"):
        for seam in (d for d in shared if d.kind == "type" and d.type == "interface"):
            if set() < methods(shared, seam) <= methods(own, impl):
                assertion = f"var _ {seam.package}.{seam.name} = (*{impl.name})(nil)"
                return f"add `{assertion}` to {impl.file}"
    return None


def _construct(project: Project, file: str, type_text: str) -> str | None:
    qualifier, _, name = type_text.rpartition(".")
    folder = _package_named(project, file, qualifier) if qualifier else paths.folder_of(file)
    if folder is None or not name.isidentifier() or not (qualifier or name[0].isupper()):
        return None
    declared = project.declarations(project.package_files(folder))
    wanted = next((d for d in declared if d.kind == "type" and d.name == name), None)
    if wanted is None:
        return None
    found = seams.constructors(declared, name)
    config = project.config
    if wanted.type == "interface" and config.registry_pkg and not config.cell_of(file):
        registry = project.declarations(project.package_files(config.registry_pkg))
        found += seams.constructors(registry, f"{wanted.package}.{name}")
    calls = [
        f"{prefix}{d.name}{d.type} ({_where(d)})"
        for d in found
        for prefix in ["" if paths.folder_of(d.file) == paths.folder_of(file) else f"{d.package}."]
        if d.name[0].isupper() or not prefix
    ]
    if calls:
        return f"make the {type_text} with {' or '.join(calls[:_MOST_CONSTRUCTORS])}"
    constants = [d.name for d in declared if d.kind == "const" and d.type.startswith(f"{name} =")]
    if constants:
        return (
            f"use one of the {type_text} constants ({_where(wanted)}): {', '.join(constants[:8])}"
        )
    if folder == config.seams_pkg and wanted.type != "interface":
        return f"{type_text} ({_where(wanted)}) has no constructor; add one there that validates it"
    return None


def _package_named(project: Project, file: str, name: str) -> str | None:
    """The folder of the project's package that a diagnostic calls `name`."""
    imported = [f.get("to_path", "") for r in project.records([file]) for f in r.of("import")]
    folders = [project.folder_for(path, file) for path in imported]
    candidates = [folder for folder in (*folders, project.config.seams_pkg) if folder]
    for folder in sorted(candidates, key=lambda folder: paths.base_name(folder) != name):
        if any(r.package == name for r in project.records(project.package_files(folder)[:1])):
            return folder
    return None


def _where(declaration: TypedDeclaration) -> str:
    return f"{declaration.file}:{declaration.line}"
