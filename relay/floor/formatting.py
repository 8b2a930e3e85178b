"""The gofmt step."""

import difflib
from collections.abc import Sequence

from relay.base.model import Finding
from relay.floor.results import Step, Violation
from relay.floor.toolbox import Toolbox, failure
from relay.go import output, paths
from relay.go.text import common_ends, printable

_FILES_A_RUN = 200  # a command line has a limit
_MOST_DIFF_LINES = 20


def gofmt(
    step: Step, tools: Toolbox, files: Sequence[str] | None = None, *, by_hunk: bool = False
) -> None:
    """`by_hunk` reports each place in a file, so that a new one shows among old ones."""
    places = tools.places()
    named = [
        f"./{file}"  # so that no name reads as a flag
        for file in (tools.files if files is None else files)
        if file.endswith(".go") and "/." not in f"/{file}"
        if tools.only is None or paths.folder_of(file) in tools.only
    ]
    for start in range(0, len(named), _FILES_A_RUN):
        run = tools.run("gofmt", ["-l", *named[start : start + _FILES_A_RUN]])
        unparsed = {problem.path: problem for problem in output.parse(run.stderr)[0][::-1]}
        step.violations += map(places.compile_error, reversed(unparsed.values()))
        if run.returncode != 0 and not unparsed:
            step.errors.append(failure("gofmt", run))
        for path in run.stdout.splitlines():
            file = places.file(path)
            report = hunks if by_hunk else unformatted
            step.violations += report(file, places.text(file), tools.run("gofmt", [path]).stdout)


def unformatted(file: str, text: str, formatted: str) -> list[Finding]:
    """`text` has LF line ends and no byte order mark, so neither counts against a file."""
    old, new = printable(text).split("\n"), formatted.split("\n")
    if old == new:
        return []
    diff = list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]
    return [_violation(file, min(common_ends(old, new)[0] + 1, len(old)), diff)]


def hunks(file: str, text: str, formatted: str) -> list[Finding]:
    old, new = printable(text).split("\n"), formatted.split("\n")
    return [
        _violation(
            file,
            min(start + 1, len(old)),
            [*(f"-{line}" for line in old[start:end]), *(f"+{line}" for line in new[first:last])],
        )
        for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def _violation(file: str, line: int, diff: list[str]) -> Finding:
    cut = ["..."] if diff[_MOST_DIFF_LINES:] else []
    return Violation(
        "gofmt",
        file,
        line,
        "the file is not formatted",
        "Go source has one layout, gofmt's",
        "run gofmt -w on it",
        detail="\n".join(diff[:_MOST_DIFF_LINES] + cut),
        essence="\n".join(diff),
    )
