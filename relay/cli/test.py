"""`relay test`."""

import contextlib
import math
import os
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from relay.base.children import scratch
from relay.base.errors import ProjectError, RelayError
from relay.base.model import Finding
from relay.cli import caller
from relay.cli.common import session_options
from relay.cli.conform import engine_for, finish, format_option, root_above, root_option
from relay.cli.floor import RelayOf, teller
from relay.discipline import output
from relay.floor import fast, gate, results
from relay.floor.nearest import alone
from relay.floor.revision import Revision, head_of
from relay.floor.schedule import Reporter
from relay.floor.toolbox import Toolbox, failure
from relay.go import listing, paths


@click.command()
@click.argument("packages", nargs=-1)
@root_option
@format_option
@click.option("--since", "ref", metavar="REF", help="What the change is from [default: HEAD]")
@click.option("--run", "regex", metavar="REGEX", default="", help="As for `go test -run`.")
@click.option(
    "--budget",
    metavar="SECONDS",
    type=click.FloatRange(0, 86400, min_open=True),
    help="Stop after so long. The next call goes on from there.",
)
@click.option("--all-failures", is_flag=True, help="Go on after a failure.")
@session_options
def test(
    packages: tuple[str, ...],
    root: Path | None,
    style: str,
    ref: str | None,
    regex: str,
    budget: float | None,
    all_failures: bool,
) -> None:
    """Run the tests that reach your change, nearest first, and stop at the first failure.

    PACKAGES are as for `go test`. They run whole, unless --since is given. Exits 0 if every test
    within reach passed, 1 on a failure, and 2 if some did not run.

    \b
    Examples:
      relay test
      relay test --since main --budget 30
      relay test ./cart --run TestTotal
    """
    began = time.monotonic()
    if budget is not None and math.isnan(budget):
        raise click.UsageError("--budget takes a number of seconds")
    root = root or root_above()
    reporter = Reporter(show=teller(style, quiet=False), fail_fast=not all_failures)
    with engine_for(root) as engine, scratch() as folder:
        try:
            project = engine.project()
            tools = Toolbox(root, engine.reader, project.config)
            if ref is None:
                revision = head_of(root, os.environ, folder)
            else:
                revision = Revision(root, os.environ, ref, folder, is_whole=False)
            only = _folders(tools, packages) if packages else None
            is_whole = revision is None or (only is not None and ref is None)
            request = alone.RunOptions(revision, only, is_whole, regex, budget, began)
            errors = partial(_compile_errors, RelayOf(root, caller.current()), tools, request)
            known = gate.parse_baseline(project.tree.text(gate.BASELINE_FILE))
            result = alone.run(tools, known, request, reporter, errors)
        except ProjectError as error:
            result = alone.RunSummary(results.Step("setup", errors=[str(error)]))
    steps, counts = [result.step], {"passed": result.passed, "skipped": result.skipped}
    verdict = results.verdict(steps)
    if style == "sarif":
        result.step.notes += [f"no test ran: {result.idle}"] if result.idle else []
        finish(verdict, results.as_sarif(steps, root))
    if style == "json":
        more = {"left": result.left, "no_test_ran": result.idle or None}
        finish(verdict, results.as_json(steps, "test") | counts | more)
    finish(verdict, _text(result, reporter.told))


def _text(result: alone.RunSummary, told: Sequence[Finding]) -> str:
    counts = [f"{result.passed} passed"]
    counts += [f"{result.skipped} skipped"] if result.skipped else []
    counts += [f"{result.left} left"] if result.left else []
    report = f"{results.as_text([result.step], 'test', told)} ({', '.join(counts)})"
    return f"no test ran: {output.plain(result.idle)}\n{report}" if result.idle else report


def _folders(tools: Toolbox, patterns: Sequence[str]) -> set[str]:
    """go reads the patterns, in the working folder if that is in the project."""
    own = paths.Paths(tools.root)
    here = own.name(Path.cwd().resolve())
    here = "." if here.startswith("..") else here
    done = tools.run("go", ["list", "-find", *listing.WITH_ERRORS, "--", *patterns], here)
    if done.returncode:
        raise ProjectError(failure("go list", done))
    example = "name packages as for `go test`, such as ./cart or ./..."
    if complaint := listing.complaint(done.stdout):
        raise ProjectError(f"{complaint}; {example}")
    listed = listing.read(done.stdout, own)
    if not listed:
        raise ProjectError(f"{' '.join(patterns)} matches no package; {example}")
    for package in listed:
        if package.path == "command-line-arguments" or package.folder.startswith(".."):
            raise ProjectError(f"{package.path} is no package of {tools.root}; {example}")
    return {package.folder for package in listed}


def _compile_errors(relay: RelayOf, tools: Toolbox, request: alone.RunOptions) -> list[Finding]:
    """Those that a running relay knows of already. go would find them too."""
    changed = request.revision.changed if request.revision else []
    with contextlib.suppress(RelayError, ProjectError):
        if changed and relay.is_warm():
            found = fast.compile_errors(tools, changed, relay.judge)
            return [
                f for f in found if request.only is None or paths.folder_of(f.file) in request.only
            ]
    return []
