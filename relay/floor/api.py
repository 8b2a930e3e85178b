"""The API pin: the exported declarations, one a line, and the step that holds the code to them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from relay.base.errors import ProjectError
from relay.base.model import Finding
from relay.discipline.documents import write_whole
from relay.discipline.facts import TypedDeclaration
from relay.discipline.project import Project
from relay.floor.results import Step, Violation
from relay.go import paths

PIN_FILE = "go-ai-native-api.txt"

_HEADER = "# relay api pin, format 1. Written by `relay floor --pin`."
_FORMAT = re.compile(r"#\s*relay api pin, format (\d+)", re.IGNORECASE)
# <folder>: <name> <kind> <type>
_LINE = re.compile(r"(.+?): (\S+) (?:func|method|type|field|embedded|var|const)\b.*")
_FIX = "run `relay floor --pin`"


class ApiEntry(NamedTuple):
    folder: str
    name: str
    text: str
    file: str  # where it stands: in the code, or in the pin
    line: int


def pin(project: Project) -> int:
    """Write the pin, and return how many declarations it has."""
    entries, problems = _surface(project, None)
    if problems:
        raise ProjectError("\n".join([*problems, f"{PIN_FILE} was left as it was"]))
    lines = list(dict.fromkeys(entry.text for entry in sorted(entries)))
    write_whole(project.tree.root / PIN_FILE, "\n".join([_HEADER, *lines]) + "\n")
    return len(lines)


def api(step: Step, project: Project, folders: Collection[str] | None = None) -> None:
    """Compare the packages in `folders`, or all of them, with the pin."""
    pinned = parse(project.tree.text(PIN_FILE) or "")
    current, step.errors = _surface(project, folders)
    if not step.errors:
        step.violations += compare(
            [entry for entry in pinned if folders is None or entry.folder in folders], current
        )


def parse(text: str) -> list[ApiEntry]:
    header = _FORMAT.match(text.lstrip())
    if header is None or header[1] != "1":
        raise ProjectError(f"{PIN_FILE} does not start with the header of format 1; {_FIX}")
    entries = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            if (match := _LINE.fullmatch(line)) is None:
                raise ProjectError(f"{PIN_FILE}:{number} is not a declaration: {line[:80]}; {_FIX}")
            entries.append(ApiEntry(match[1], match[2], line, PIN_FILE, number))
    return entries


def compare(pinned: Sequence[ApiEntry], current: Sequence[ApiEntry]) -> Iterator[Finding]:
    changes: dict[tuple[str, str], dict[str, ApiEntry]] = defaultdict(dict)
    for sign, entries, others in (("-", pinned, current), ("+", current, pinned)):
        kept = {entry.text for entry in others}
        for entry in entries:
            if entry.text not in kept:
                changes[entry.folder, entry.name][f"{sign} {entry.text}"] = entry
    for (folder, name), diff in sorted(changes.items()):
        signs = "".join(dict.fromkeys(line[0] for line in diff))
        verb = {"-": "removed from", "+": "added to", "-+": "changed in"}[signs]
        at = list(diff.values())[-1]
        yield Violation(
            "api",
            at.file,
            at.line,
            f"{name} was {verb} the API of {folder}",
            f"{PIN_FILE} holds the exported API as it was last reviewed",
            f"undo the change, or if it is meant, {_FIX} and commit the pin",
            detail="\n".join(diff),
            subject=paths.inside(folder, name),
            essence="\n".join(diff),
        )


def exported(
    declarations: Sequence[TypedDeclaration],
) -> Iterator[tuple[str, str, TypedDeclaration]]:
    """The name and description of what other packages can use of one package."""
    reachable = {d.name for d in declarations if d.kind == "type" and d.name[0].isupper()}
    interfaces = {d.name for d in declarations if d.kind == "type" and d.type.endswith("interface")}

    def is_visible(d: TypedDeclaration) -> bool:
        if d.owner:
            return d.owner in reachable and (d.name[:1].isupper() or d.kind == "embedded")
        return d.name in reachable if d.kind == "type" else d.name[0].isupper()

    # An unexported type that the API hands out has its exported members in the API.
    hidden = {d.name for d in declarations if d.kind == "type"} - reachable
    while named := hidden & {
        word for d in declarations if is_visible(d) for word in re.findall(r"(?<![.\w])\w+", d.type)
    }:
        reachable |= named
        hidden -= named
    for d in declarations:
        if is_visible(d):
            name = f"{d.owner}.{d.name or '_'}" if d.owner else d.name
            joint = "" if d.kind in ("func", "method") else " "
            receiver = " (pointer receiver)" if d.pointer else ""
            yield name, f"{d.kind}{joint}{d.type}{receiver}".strip(), d
        elif d.owner in reachable and d.owner in interfaces:
            yield f"{d.owner}._", "method (unexported)", d  # only its own package can implement it


def _surface(project: Project, folders: Collection[str] | None) -> tuple[list[ApiEntry], list[str]]:
    if folders is None:
        files = project.sources()
    else:
        files = [
            f for folder in folders for f in project.tree.files(folder) if project.config.scans(f)
        ]
    records = project.records(file for file in files if not file.endswith("_test.go"))
    packages: dict[str, list[TypedDeclaration]] = defaultdict(list)
    libraries = (record.file for record in records if record.package not in ("main", ""))
    for declaration in project.declarations(libraries):
        packages[paths.folder_of(declaration.file)].append(declaration)
    entries = [
        ApiEntry(folder, name, f"{folder}: {name} {description}", d.file, d.line)
        for folder, declarations in packages.items()
        for name, description, d in exported(declarations)
    ]
    return entries, [problem for record in records for problem in record.problems]
