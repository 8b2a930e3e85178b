"""Asking about each mistake, and holding the answer against the original and the compiler."""

import itertools
import os
import random
import re
import secrets
import time
from collections.abc import Iterator
from typing import cast

from relay.base import children
from relay.base.model import Diagnostic, Verdict
from relay.base.query import Query, Write
from relay.base.schema import Json
from relay.bench.names import mistakes
from relay.bench.names.mistakes import Mistake
from relay.go import tool
from relay.go.paths import folder_of
from relay.names import slips, ways_out
from relay.names.packages import PackageFinder
from relay.oracle.core import Core

_TIMED_EVERY = 4
_MOST_FRUITLESS = 200
_UNKNOWN = re.compile(r"undefined|unknown field|not exported|unexported")


def run(core: Core, packages: PackageFinder, count: int, seed: int) -> Iterator[Json]:
    """One mistake of each kind in a file, then another file."""
    dice, made, fruitless = random.Random(seed), 0, 0
    headers = packages.index.headers(sorted(packages.graph.listed))
    files = sorted(file for file, found in headers.items() if found.active and not found.native)
    for turn in itertools.count():
        if not files or made >= count or (fruitless := fruitless + 1) > _MOST_FRUITLESS:
            return
        file = dice.choice(files)
        text = packages.text(file)
        if ways_out.regenerate(file, packages) or _ask(core, file, text, advised=False)[0].problems:
            continue
        declared = {f.symbol.name for f in packages.around(file).declared() if not f.symbol.owner}
        specs = packages.source(file).imports
        paths = {spec.alias or packages.at(spec.path).name: spec.path for spec in specs}
        paths = {name: path for name, path in paths.items() if name not in ("_", ".")}
        for kind in mistakes.KINDS:
            mistake = made < count and mistakes.make(
                kind, text, declared, paths, dice, packages.tree.reader
            )
            if mistake and (entry := _judge(core, packages, file, mistake, paths)):
                made, fruitless = made + 1, 0
                yield entry | (
                    _times(core, file, text, mistake) if turn % _TIMED_EVERY == 0 else {}
                )


def _judge(
    core: Core, packages: PackageFinder, file: str, mistake: Mistake, paths: dict[str, str]
) -> Json | None:
    """None where the mistake is a real name too."""
    # Pinned, so that the file as it was does not give the answer away.
    core.call(Query("update", (Write(file, mistake.text),)))
    verdict, _ = _ask(core, file, mistake.text, advised=True)
    core.call(Query("update", (Write(file),)))
    own = [d for d in verdict.problems if d.file == file and _UNKNOWN.search(d.message)]
    error = next(
        (d for d in own if d.start.line == mistake.line and mistake.written in d.message), None
    )
    if error is None or any(d.is_syntax for d in verdict.problems):
        return None
    rank = mistake.rank(error.candidates, paths)
    entry: Json = {"kind": mistake.kind, "file": file, "line": mistake.line, "rank": rank}
    entry |= {"message": error.message, "meant": f"{mistake.path} {mistake.name}".strip()}
    entry |= {"fix": error.fix, "tried": error.tried}
    return entry | ({"refused": _refusal(packages, file, mistake, own)} if error.tried else {})


def _refusal(packages: PackageFinder, file: str, mistake: Mistake, errors: list[Diagnostic]) -> str:
    """What go says against the repaired file. Nothing, if that is the original again."""
    found = ((slips.slip_of(error, mistake.text), error) for error in errors if error.tried)
    repairs = [(slip, error.candidates[0]) for slip, error in found if slip]
    text, _ = slips.repaired(file, mistake.text, repairs, packages.tree.reader)

    def essence(code: str) -> object:
        source = packages.tree.reader.source(file, code)
        first = source.details.declarations[0].line if source.details.declarations else 1
        return code.split("\n")[first - 1 :], source.header.imports

    if essence(text) == essence(packages.text(file)):
        return ""
    paths, env = packages.tree.paths, packages.tree.env
    with children.scratch() as folder:
        (folder / "text").write_text(text, encoding="utf-8")
        overlay = tool.overlay_flag(folder, {paths.absolute(file): folder / "text"})
        verb = ["test", "-c", "-vet=off"] if file.endswith("_test.go") else ["build"]
        flags = [overlay, f"-tags={','.join(packages.tree.home.tags)}"]
        done = tool.run_go([*verb, *flags, "-o", os.devnull], paths.absolute(folder_of(file)), env)
    return done.stderr if done.returncode else ""


def _times(core: Core, file: str, text: str, mistake: Mistake) -> Json:
    """Each after a clean edit of the file, which is timed too."""
    times = {}
    for advised, name in ((False, "bare"), (True, "advised")):
        _ask(core, file, text, advised=advised)
        times[f"clean_{name}"] = _ask(core, file, text, advised=advised)[1]
        times[name] = _ask(core, file, mistake.text, advised=advised)[1]
    return {"seconds": times}


def _ask(core: Core, file: str, text: str, *, advised: bool) -> tuple[Verdict, float]:
    """A new comment keeps earlier answers out of it."""
    write = Write(file, f"{text}// {secrets.token_hex(6)}\n")
    began = time.perf_counter()
    verdict = core.call(Query("validate", (write,), fixes_for=None if advised else frozenset()))
    return cast(Verdict, verdict), time.perf_counter() - began
