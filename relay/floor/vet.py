"""The vet step: the code builds and links, and `go vet` has nothing to say of it."""

import os
import re
import secrets
from collections.abc import Collection, Iterator

from relay.base.model import Finding, Overlays
from relay.floor import other_builds
from relay.floor.results import Step
from relay.floor.toolbox import GoModule, Run, Toolbox, failure
from relay.go import output, paths
from relay.oracle.go_command import machine_fault, vet_flags

_PLACELESS = re.compile(r"(?m)^(?:# |package )(\S+).*\n((?:(?!# |package |go: ).+\n?)+)")


def vet(
    step: Step,
    tools: Toolbox,
    crossed: Collection[str] | None = None,
    earlier: Overlays | None = None,
) -> None:
    """Other builds are tried for the packages in the folders `crossed`, or else for all. With the
    files as they were `earlier`, they are tried for all that uses those."""
    for module in tools.modules():
        _vet_module(step, tools, module)
    build(step, tools)
    if not tools.is_copy:
        other_builds.check(step, tools, crossed, earlier)
    if not (tools.modules() or step.violations or earlier):
        step.skipped = "no package is left to check"


def _vet_module(step: Step, tools: Toolbox, module: GoModule) -> None:
    """go caches a package that it vetted only as a dependency as one with no findings. So the
    project's packages among the dependencies are named too, as in `GoCommand.vet`."""
    folder, own = module.places.folder, {package.folder for package in module.packages}
    flags = vet_flags(tools.layout.build_of(paths.inside(folder, "-")), tools.env)
    needed = {f for f in tools.packages.vetted_with(own) if any((tools.root / f).glob("*.go"))}
    named = [os.path.relpath(tools.root / f, tools.root / folder) for f in sorted(needed)]
    run = tools.run("go", ["vet", *flags, *module.patterns, *(f"./{n}" for n in named)], folder)
    if run.returncode != 0 and needed:
        # One of their tests may be to blame. Under a key that is never used again, none is harmed.
        once = f"-printf.funcs=once{secrets.token_hex(4)}"
        run = tools.run("go", ["vet", *flags, once, *module.patterns], folder)
    found = violations(run, module)
    found = [v for v in found if v.rule == "build" or paths.folder_of(v.file) not in needed]
    step.add(found)
    if run.returncode != 0 and not found:
        step.errors.append(failure("go vet", run))
    elif said := output.unchecked(run.stdout):
        step.errors.append(f"go vet printed what is no finding: {said[0][:400]}; repair that")


def build(step: Step, tools: Toolbox) -> None:
    """vet neither compiles nor links, so it passes a main package with no main."""
    for module in tools.modules():
        if code := [package.path for package in module.packages if package.has_code]:
            named = module.patterns if module.whole else code
            args = ["build", "-buildvcs=false", "-o", os.devnull, *named]
            run = tools.run("go", args, module.places.folder)
            found = violations(run, module)
            step.add(found)
            if run.returncode != 0 and not found:
                step.errors.append(failure("go build", run))


def violations(run: Run, module: GoModule) -> list[Finding]:
    """What one run of `go build` or `go vet -json` reports."""
    places = module.places
    problems, _ = output.parse(f"{run.stdout}\n{run.stderr}")
    found = [
        places.analyzed(problem) if problem.analyzer else places.compile_error(problem)
        for problem in problems
    ]
    if run.returncode != 0 and all(problem.analyzer for problem in problems):
        found += _placeless(run.stderr, module)
    return list(dict.fromkeys(found))


def _placeless(stderr: str, module: GoModule) -> Iterator[Finding]:
    folders = {package.path: package.folder for package in module.packages}
    for path, said in _PLACELESS.findall(stderr):
        if path in folders and said[0] != "{" and not machine_fault(said):
            yield module.places.package_error(folders[path], said)
