"""Faults that gopls does not report in the usual build, for the stop to find."""

from collections.abc import Mapping
from typing import NamedTuple

from relay.go.paths import inside

_HELPER = "package {package}\n\nfunc SeededHelper({params}) {{}}\n"
_CALLER = 'package {package}\n\nimport it "{path}"\n\nfunc {function}() {{ it.SeededHelper() }}\n'


class Fault(NamedTuple):
    # The files that are there when the turn begins, and those that it writes.
    before: Mapping[str, str]
    after: Mapping[str, str]
    # Where go refuses the result, and under which settings.
    folder: str
    variables: Mapping[str, str] = {}


def faults_in(folder: str, package: str, path: str) -> dict[str, Fault]:
    """By kind, for the package with this folder, name and import path."""
    helper = inside(folder, "seeded.go")
    plain = {helper: _HELPER.format(package=package, params="")}
    wider = {helper: _HELPER.format(package=package, params="int")}
    twin = {
        inside(folder, "seeded_windows.go"): f"package {package}\n\nvar _ func() = SeededHelper\n"
    }
    faults = {
        "compiler": Fault(plain, {helper: f"{plain[helper]}\n//go:noinline\nvar _ int\n"}, folder),
        "platform": Fault(plain | twin, wider, folder, {"GOOS": "windows", "CGO_ENABLED": "0"}),
    }
    if package != "main":
        for kind, name, caller in [
            ("example", "_seeded", _CALLER.format(package="main", path=path, function="main")),
            ("importer", "seeded", _CALLER.format(package="seeded", path=path, function="Use")),
        ]:
            place = inside(folder, name)
            faults[kind] = Fault(plain | {inside(place, "use.go"): caller}, wider, place)
    return faults
