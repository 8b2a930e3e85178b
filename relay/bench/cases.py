"""Running a corpus: each case through the relay, and through the toolchain on a written copy."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

from relay.base.model import Verdict
from relay.base.query import Query
from relay.base.schema import Json
from relay.bench import scratch
from relay.bench.compare import Agreement, compare
from relay.bench.corpus import Case
from relay.bench.packages import patterns
from relay.bench.truth import Compiler, Truth
from relay.discipline.advisor import Discipline
from relay.oracle.core import Core


def truths(cases: Sequence[Case], root: Path, env: Mapping[str, str]) -> Iterator[Truth]:
    """What the toolchain says of the whole project with each case written into a copy of it."""
    edits = [case.texts(root) for case in cases]
    with scratch.copy_of(root, env) as copy:
        everything = patterns(copy)
        before: dict[object, Truth] = {}
        for case, texts in zip(cases, edits, strict=True):
            toolchain = Compiler(copy, case.go_env)
            with copy.written(texts):
                truth = toolchain.judge(everything, everything)
            setting = frozenset(case.go_env.items())
            if truth.findings and setting not in before:
                before[setting] = toolchain.judge([], everything)
            yield truth.since(before[setting].findings) if truth.findings else truth


def run(
    cases: Sequence[Case], root: Path, env: Mapping[str, str], *, confirm: bool
) -> Iterator[Json]:
    """The report's entry for each case."""
    with Core(root, env, Discipline) as oracle:
        for case, truth in zip(cases, truths(cases, root, env), strict=True):
            oracle.start()
            query, times = Query.read("validate", case.params), []
            for _ in range(3):
                start = time.perf_counter()
                result = cast(Verdict, oracle.call(query))
                times.append(round((time.perf_counter() - start) * 1000))
            confirmed = None
            if confirm:
                confirmed = cast(Verdict, oracle.call(replace(query, confirm=True)))
            yield entry(case, truth, result, confirmed) | {"warm_ms": times}


def entry(case: Case, truth: Truth, result: Verdict, confirmed: Verdict | None = None) -> Json:
    """Judge a case by the relay's `result`, and by its result with `confirm` if there is one."""
    modes = {"default": compare(truth, result)}
    if confirmed is not None:
        modes["confirm"] = compare(truth, confirmed)
    rules = {f.rule for f in result.findings if not f.baselined}
    rules |= {d.code for d in result.problems if d.source == "discipline"}
    oracle_error = modes["default"].relay == "error"
    if case.strict:
        build_red = bool(truth.refused_by)
        faults = list(_disagreements(case, modes))
        faults += (f"an unexpected finding of {r}" for r in sorted(rules - {*case.conform_rules}))
    else:
        # The reference format knows `go build` and the edited file. A break elsewhere can only
        # count for the relay.
        build_red = truth.refused_by == "go build"
        own = any(d.is_error and d.file == result.file for d in result.problems)
        oracle_error = own or (oracle_error and build_red and not case.gap)
        faults = []
        if oracle_error != (case.build_red and not case.gap):
            faults.append(f"the relay gives {'an' if oracle_error else 'no'} error")
    if build_red != case.build_red:
        faults.append(
            f"build_red is wrong: the toolchain's verdict is {modes['default'].toolchain}"
        )
    if case.strict or not case.gap:
        faults += _missing(case, result, rules)
    return {
        "name": case.name,
        "kind": case.kind,
        "pass": not faults,
        "known_gap": bool(case.gap),
        "oracle_error": oracle_error,
        "build_red": build_red,
        "conform_rules": sorted(rules),
        "detail": "; ".join(faults),
        **{mode: asdict(comparison) for mode, comparison in modes.items()},
    }


def _disagreements(case: Case, modes: Mapping[str, Agreement]) -> Iterator[str]:
    first, second = modes["default"], modes.get("confirm")
    if case.gap and first.outcome != case.gap:
        yield f"the known gap ({case.gap}) is now {first.outcome}; update the case"
    if not case.gap and first.outcome != "agree":
        yield f"{first.outcome}: {first.detail}"
    if second and second.outcome != (case.gap if case.gap_with_confirm else "agree"):
        yield f"with confirm, {second.outcome}: {second.detail}"


def _missing(case: Case, result: Verdict, rules: set[str]) -> Iterator[str]:
    messages = [d.message for d in result.problems]
    for words in case.messages:
        if not any(words in message for message in messages):
            yield f"no diagnostic says {words!r}"
    for rule in sorted(set(case.conform_rules) - rules):
        yield f"no new finding of {rule}"
