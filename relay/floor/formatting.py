"""The gofmt step."""

import difflib
from collections.abc import Sequence

from relay.base.model import Finding
from relay.floor.places import Places
from relay.floor.results import Step
from relay.floor.toolbox import Toolbox, failure
from relay.go import output
from relay.go.text import common_ends, printable

_FILES_A_RUN = 200  # a command line has a limit
_MOST_DIFF_LINES = 20


def gofmt(step: Step, tools: Toolbox, files: Sequence[str] | None = None) -> None:
    places = Places(tools.root)
    named = [
        f"./{file}"  # so that no name reads as a flag
        for file in (tools.files if files is None else files)
        if file.endswith(".go") and "/." not in f"/{file}"
    ]
    for start in range(0, len(named), _FILES_A_RUN):
        run = tools.run("gofmt", ["-l", *named[start : start + _FILES_A_RUN]])
        unparsed = {problem.path: problem for problem in output.parse(run.stderr)[0][::-1]}
        step.violations += map(places.compile_error, reversed(unparsed.values()))
        if run.returncode != 0 and not unparsed:
            step.errors.append(failure("gofmt", run))
        for path in run.stdout.splitlines():
            file = places.file(path)
            step.violations += unformatted(
                file, places.text(file), tools.run("gofmt", [path]).stdout
            )


def unformatted(file: str, text: str, formatted: str) -> list[Finding]:
    """`text` has LF line ends and no byte order mark, so neither counts against a file."""
    old, new = printable(text).split("\n"), formatted.split("\n")
    if old == new:
        return []
    diff = list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]
    cut = ["..."] if diff[_MOST_DIFF_LINES:] else []
    finding = Finding(
        "gofmt",
        file,
        min(common_ends(old, new)[0] + 1, len(old)),
        "the file is not formatted",
        "Go source has one layout, gofmt's",
        "run gofmt -w on it",
        detail="\n".join(diff[:_MOST_DIFF_LINES] + cut),
    )
    return [finding]
