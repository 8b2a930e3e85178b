"""Errors that no other name cures: a refused import, a lacking method, a generated file."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from relay.base.model import Candidate, Diagnostic
from relay.go.paths import base_name, folder_of, is_in
from relay.names.catalog import is_standard, parent_of_internal, standard
from relay.names.imports import usual_name
from relay.names.nearness import NEAR, nearness
from relay.names.packages import Found, PackageFinder
from relay.names.symbols import in_brief

_GENERATED = re.compile(r"// Code generated (?:by )?(.*?)[.;, ]*DO NOT EDIT")
_LACKING = re.compile(r"(\S+) does not (?:implement|satisfy) (\S+) \(missing method (\w+)\)")
_PATH = re.compile(r"[\w.~+-]+(?:/[\w.~+-]+)*")


def regenerate(file: str, packages: PackageFinder) -> str:
    """Empty for a file that people write."""
    marked = _GENERATED.match(packages.source(file).details.generated)
    if not marked:
        return ""
    name, folder = base_name(file), folder_of(file)
    directives = [
        (name not in directive.text, other)
        for other in packages.index.headers([folder])
        for directive in packages.source(other).details.directives
        if directive.text.startswith("//go:generate ")
    ]
    by = f" by {marked[1][:80]}" if marked[1] else ""
    how = f"; {min(directives)[1]} has a go:generate line" if directives else ""
    return f"{file} is generated{by}: do not edit it, but generate it again{how}"


def missing_methods(
    errors: Iterable[Diagnostic], packages_of: Callable[[str], PackageFinder | None]
) -> dict[Diagnostic, str]:
    """All types that lack the same methods are named in one fix."""
    needs: dict[Diagnostic, str] = {}
    owners: dict[str, dict[str, str]] = defaultdict(dict)
    lack = functools.cache(_lack)
    for error in errors:
        said, packages = _LACKING.search(error.message), packages_of(error.file)
        if said and packages and (found := lack(*said.groups(), error.file, packages)):
            needs[error], owner = found
            place = f"{owner.symbol.name} ({owner.file}:{owner.line})"
            owners[needs[error]][place] = regenerate(owner.file, packages)
    fixes = {}
    for methods, types in owners.items():
        written = ", ".join(place for place, again in types.items() if not again)
        generated = (
            f"{place} lacks {methods}, but {again}" for place, again in types.items() if again
        )
        fixes[methods] = ". ".join(
            [f"add {methods} to {written}", *generated] if written else generated
        )
    return {error: fixes[methods] for error, methods in needs.items()}


def _lack(
    owner: str, interface: str, method: str, file: str, packages: PackageFinder
) -> tuple[str, Found] | None:
    """The type checker names one method. This gives all that are lacking, and the type."""
    lacking, wanted = _type(owner, file, packages), _type(interface, file, packages)
    if not (lacking and wanted and lacking.package.folder):
        return None
    has = {member.symbol.name for member in packages.members(lacking)}
    methods = {m.symbol.name: m.symbol.type_text for m in packages.members(wanted)}
    briefs = (in_brief(name, text) for name, text in methods.items() if name not in has)
    return (" and ".join(briefs), lacking) if method in methods.keys() - has else None


def refused_path(error: Diagnostic, packages: PackageFinder) -> str:
    """The import that an error is about, if any."""
    text, source = packages.text(error.file), packages.source(error.file)
    for spec, (_, end) in zip(source.imports, source.details.import_spans, strict=True):
        is_here = text.count("\n", 0, end) + 1 == error.start.line and spec.path in error.message
        if is_here and "not used" not in error.message and "redeclared" not in error.message:
            return spec.path if _PATH.fullmatch(spec.path) else ""
    return ""


def for_import(path: str, file: str, packages: PackageFinder) -> tuple[str, list[Candidate]]:
    """The way out, or else the paths that may have been meant."""
    outside, package, own = packages.outside, packages.at(path), packages.around(file)
    parent, module = parent_of_internal(path), outside.module_of(path)
    if parent is not None and not is_in(own.path, parent):
        inside = parent or "the standard library"
        move = ", or move the package out of internal/" if package.folder and not module else ""
        return f"only {inside} may import it: use what that exports{move}", []
    if package.folder and package.sources:
        if package.name == "main":
            return "a main package cannot be imported: move what you need into another", []
        if not packages.may_import(file, package):
            return f"{path} and {own.path} need each other: move what both use into a third", []
        return "", []
    if package.folder or is_standard(path):
        return "", _like(path, [*(each.path for each in packages.own), *standard()], file, packages)
    if outside.vendor:
        first = "" if module else "require its module in go.mod, "
        return f"it is not vendored: {first}write the import, then run `go mod vendor`", []
    outside.forget_missing()
    if not module:
        near = _like(path, [*(each.path for each in packages.own), *packages.uses], file, packages)
        near = [each for each in near if nearness(path, each.name) > NEAR and each.name != path]
        return ("", near) if near else (f"no required module has it: run `go get {path}`", [])
    if outside.folder_of(path) is None:
        return f"its module is not on this machine: run `go mod download {module}`", []
    if package.sources:
        return "go.sum may lack what it needs: write the import, then run `go mod tidy`", []
    inner = [each for each in outside.paths() if outside.module_of(each) == module]
    return "", _like(path, inner, file, packages)


def _like(path: str, paths: list[str], file: str, packages: PackageFinder) -> list[Candidate]:
    name = usual_name(path)
    scores = {
        each: score + nearness(path, each)
        for each in paths
        if each != path and (score := nearness(name, usual_name(each))) >= NEAR
    }
    ranked = sorted(scores, key=lambda each: (-scores[each], -packages.uses[each], each))
    return [Candidate(p, "") for p in ranked if packages.may_import(file, packages.at(p))][:3]


def _type(written: str, file: str, packages: PackageFinder) -> Found | None:
    """By the type checker's name for it, which may be of a package that the file lacks."""
    written = re.sub(r"^\*+|\[.*", "", written)
    qualifier, _, name = written.rpartition(".")
    if qualifier.startswith('"'):
        return packages.at(qualifier.strip('"')).find(name)
    if found := packages.resolve(written, packages.around(file), packages.source(file)):
        return found
    named = (package.find(name) for package in packages.own if package.name == qualifier)
    return next(filter(None, named), None)
