"""The part of the vet step that checks other platforms and tags, as `validate` of a folder does."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace

from relay.base.model import Diagnostic, Finding, Overlays
from relay.floor.results import Step
from relay.floor.toolbox import Toolbox
from relay.go import paths
from relay.go.plan import NEVER_BUILT
from relay.oracle.confirmation import Confirmer, ConfirmRequest
from relay.oracle.judgement import some


def check(
    step: Step, tools: Toolbox, within: Collection[str] | None, earlier: Overlays | None
) -> None:
    """With the files as they were `earlier`: all that uses those and built then, the programs
    outside `./...` too. Without: the packages that have a file for another build."""
    packages, places = tools.packages, tools.places()
    layout = packages.tree.layout
    own = [
        file
        for file, header in packages.headers.items()
        if header.listed and header.target != tools.home and not tools.leaves_out(file)
        if within is None or paths.folder_of(file) in within
        if not places.source(file).details.wanted_tags & NEVER_BUILT
    ]
    folders = set(map(paths.folder_of, own))

    def is_wanted(unit: str) -> bool:
        is_script = unit in packages.headers
        if earlier is None:
            return unit in folders and layout.is_listed(unit)
        return not tools.leaves_out(unit if is_script else f"{unit}/")

    def counts(d: Diagnostic) -> bool:
        """A system that was only picked to satisfy, say, !linux is none that shared files claim."""
        system, folder = d.build.partition("/")[0], paths.folder_of(d.file)
        wanted = (places.source(f).details.wanted_tags for f in own if paths.folder_of(f) == folder)
        is_claimed = system == tools.home.system or any(system in tags for tags in wanted)
        return earlier is not None or d.file in own or (folder in folders and is_claimed)

    confirmer = Confirmer(packages.tree, nullcontext, lambda _: False)
    word = confirmer.confirm(ConfirmRequest(lambda: earlier, others=is_wanted), tools.budget())
    found = (d for d in word.problems if counts(d) and not tools.leaves_out(d.file))
    step.add(_violation(d, tools) for d in found)
    step.notes += (skip.reason for skip in word.skipped)
    if unchecked := [file for file in sorted(own) if not _can_be_built(file, tools)]:
        step.notes.append(
            f"build constraints leave {some(unchecked)} unchecked; "
            "run the floor with GOOS, GOARCH or GO_AI_NATIVE_TAGS set for them"
        )


def _can_be_built(file: str, tools: Toolbox) -> bool:
    """A build for another system has no cgo, so what a cgo file declares would be missing."""
    headers, folder = tools.packages.headers, paths.folder_of(file)
    if (target := headers[file].target) is None:
        return False
    has_cgo = any(
        h.uses_cgo and h.active for f, h in headers.items() if paths.folder_of(f) == folder
    )
    return target.system == tools.home.system or not has_cgo


def _violation(d: Diagnostic, tools: Toolbox) -> Finding:
    found = tools.places().diagnosed(d)
    why = f"{found.why} (in the build for {d.build})" if d.build else found.why
    return replace(found, why=why, introduced=d.introduced)
