"""`type`, `complete` and `scope` of a name, with no place. They read source and need no gopls."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from relay.base.errors import RelayError
from relay.base.model import Completion, Entry, Hover
from relay.names import symbols
from relay.names.catalog import standard
from relay.names.imports import usual_name
from relay.names.nearness import nearest
from relay.names.packages import Found, Package, PackageFinder

_MOST_OTHERS = 10
_LONGEST_VALUE = 400
Meaning = Package | Found


class Lookup:
    """`file`, if there is one, says what a short name means."""

    def __init__(self, packages: PackageFinder, name: str, file: str | None) -> None:
        self._packages, self._file = packages, file
        self._name = re.sub(r"^\./|\[.*?\]|[\s*&()\"]", "", name).rstrip("/") or "."
        self._absent: list[Package] = []
        self._meanings = self._resolve()

    def hover(self) -> Hover:
        if not self._meanings:
            return Hover("", "", others=self._near())
        meant, others = self._meanings[0], list(map(_full_name, self._meanings[1:]))
        more = [f"and {len(others[_MOST_OTHERS:])} more"] if others[_MOST_OTHERS:] else []
        found = self._package(meant) if isinstance(meant, Package) else self._declaration(meant)
        return replace(found, others=others[:_MOST_OTHERS] + more)

    def completion(self) -> Completion:
        """What the package or type has, or else what is near."""
        if not self._meanings:
            return Completion([Entry(name, 1, "") for name in self._near()], 0, near=True)
        meant = self._meanings[0]
        if isinstance(meant, Package):
            return Completion(api(meant), 0)
        return Completion([found.symbol.entry for found in self._members(meant) or [meant]], 0)

    def _resolve(self) -> Sequence[Meaning]:
        for readings in self._readings():
            found = [m for package, names in readings for m in self._inside(package, names)]
            if found:
                return found
        for package in self._absent:
            if self._name.startswith((package.path, package.name)):
                _explain_absence(package, self._packages)
        return []

    def _readings(self) -> Iterator[list[tuple[Package, list[str]]]]:
        """Each way to split the name into a package and what is in it, the likeliest first."""
        parts, packages = self._name.split("."), self._packages
        is_plain = "/" not in self._name and len(parts) <= 2
        if self._file and is_plain:
            yield [(packages.around(self._file), parts)]
        splits = [(".".join(parts[:n]), parts[n:]) for n in range(len(parts), 0, -1)][:3]
        for wide in (False, True):
            for written, names in splits:
                yield [(package, names) for package in self._called(written, wide=wide)]
            if is_plain and not wide:
                own = sorted(packages.own, key=lambda package: -packages.uses[package.path])
                yield [(package, parts) for package in own]
                yield [(package, ["", *parts]) for package in own if len(parts) == 1]
                tests = (f for f in packages.index.headers() if f.endswith("_test.go"))
                files = [f for f in sorted(tests) if packages.source(f).mentions(parts[-1])]
                yield [(packages.around(file, only=True), parts) for file in files]
                paths = [path for path, names in standard().items() if parts[0] in names]
                yield [(packages.at(path), parts) for path in self._by_use(paths)]

    def _called(self, written: str, *, wide: bool) -> list[Package]:
        packages = self._packages
        if self._file and (imported := packages.imported_as(written, packages.source(self._file))):
            return [imported]
        own = {package.path: package for package in packages.own}
        known = packages.outside.paths() if wide else {*own, *packages.uses, *standard()}
        exact = [path for path, package in own.items() if written in (path, package.folder)]
        exact += [written] if written in standard() or packages.outside.module_of(written) else []
        paths = {
            path
            for path in known
            if path.endswith(f"/{written}")
            or written == (own[path].name if path in own else usual_name(path))
        }
        return [packages.at(path) for path in dict.fromkeys([*exact, *self._by_use(paths)])]

    def _inside(self, package: Package, names: Sequence[str]) -> Sequence[Meaning]:
        if package.is_standard and names and not package.exports(names[0]):
            return []
        if not package.sources:
            self._absent.append(package)
            return []
        if not names:
            return [package]
        if not names[0]:  # a member of any type
            return [f for f in package.declared(names[1]) if f.symbol.name == names[1]]
        found = package.find(names[0])
        if found and names[1:]:
            return [each for each in self._members(found) if each.symbol.name == names[1]]
        return [found] if found else []

    def _members(self, of: Found) -> list[Found]:
        """Of a type, or of the type of a variable that names it."""
        packages = self._packages
        written = re.match(r"(?:= &?)?\*?([\w.]+)(?:\{|$)", of.symbol.type_text)
        if of.symbol.kind in ("var", "const", "field") and written:
            of = packages.resolve(written[1], of.package, of.source) or of
        found = packages.members(of) if of.symbol.kind == "type" else []
        return [
            member
            for member in found
            if symbols.is_exported(member.symbol.name)
            or (member.package.folder and member.package.path == of.package.path)
        ]

    def _near(self) -> list[str]:
        start, _, last = self._name.rpartition("." if "." in self._name.split("/")[-1] else "/")
        names: dict[str, list[str]] = {}
        outer = Lookup(self._packages, start, self._file) if start else None
        if outer and outer._meanings:
            names = {entry.name: [f"{start}.{entry.name}"] for entry in outer.completion().entries}
        if not (found := nearest(last, names)) or found[0].casefold() != last.casefold():
            for path in self._by_use({*(p.path for p in self._packages.own), *standard()}):
                package = self._packages.at(path)
                names.setdefault(package.name, []).append(path)
                declared = standard()[path] if package.is_standard else _top_level(package)
                for name in (n for n in declared if not start or n.casefold() == last.casefold()):
                    names.setdefault(name, []).append(f"{package.name}.{name}")
        near = (full for name in nearest(last, sorted(names)) for full in names[name])
        return list(dict.fromkeys(near))[:_MOST_OTHERS]

    def _by_use(self, paths: Iterable[str]) -> list[str]:
        packages = self._packages
        return sorted(
            paths, key=lambda p: (not packages.at(p).folder, -packages.uses[p], len(p), p)
        )

    def _package(self, package: Package) -> Hover:
        docs = {file: package.table(file).doc for file in package.sources}
        file = min(docs, key=lambda f: (not docs[f].startswith("Package"), not docs[f], f))
        names = " ".join(entry.name for entry in api(package))
        display = f'package {package.name} // import "{package.path}"\n\n{names}'
        return Hover(display.strip(), docs[file], file, 1)

    def _declaration(self, found: Found) -> Hover:
        text, symbol = found.text, found.symbol
        start, end = symbol.start, symbol.end
        indent = re.sub(r"\S.*", "", text[text.rfind("\n", 0, start) + 1 : start])
        source = textwrap.dedent(indent + text[start:end]).strip()
        if symbol.kind in ("var", "const"):
            source = source if len(source) <= _LONGEST_VALUE else f"{source[:_LONGEST_VALUE]}..."
            source += f" {symbol.type_text}".rstrip() if source == symbol.name else ""
        if symbol.kind == "type":  # each member has its own comment to ask for
            source = re.sub(r"(?m)^\s*(//.*)?\n", "", source)
        if not source.startswith("func"):
            source = (
                f"{symbol.kind} {symbol.owner}.{source}"
                if symbol.owner
                else f"{symbol.kind} {source}"
            )
        members = self._members(found) if symbol.kind == "type" else []
        inner = range(start, end)
        apart = (m.symbol for m in members if m.file != found.file or m.symbol.start not in inner)
        further = [symbols.in_brief(member.name, member.type_text) for member in apart]
        display = "\n\n".join(filter(None, [source, "\n".join(further)]))
        return Hover(display, symbol.doc, found.file, found.line)


def api(package: Package) -> list[Entry]:
    """What it exports at the top level, by name. A program's names are all private, and count."""
    found = {f.symbol.name: f.symbol.entry for f in package.declared() if not f.symbol.owner}
    names = (name for name in sorted(found) if symbols.is_exported(name) or package.name == "main")
    return [found[name] for name in names]


def _top_level(package: Package) -> set[str]:
    declared = (d for source in package.sources.values() for d in source.details.declarations)
    return {name for d in declared if not d.receiver for name in d.names} - {"_"}


def _full_name(meant: Meaning) -> str:
    if isinstance(meant, Package):
        return meant.path
    folder = meant.package.folder
    start = (
        meant.package.path if folder is None else meant.package.name if folder == "." else folder
    )
    return ".".join(filter(None, [start, meant.symbol.owner, meant.symbol.name]))


def _explain_absence(package: Package, packages: PackageFinder) -> None:
    outside, path = packages.outside, package.path
    module = outside.module_of(path)
    if package.folder or not (module or package.is_standard) or outside.folder_of(path):
        return
    fix = f"run `go mod download {module}`" if module else "`relay doctor` says how to get go"
    outside.forget_missing()
    raise RelayError("workspace-unloadable", f"the source of {path} is not on this machine; {fix}")
