"""Running a corpus: each case through the relay, and through the toolchain on a written copy."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from relay.bench import scratch
from relay.bench.compare import Comparison, compare
from relay.bench.corpus import Case
from relay.bench.packages import patterns
from relay.bench.truth import Toolchain, Truth
from relay.oracle import Oracle

Json = dict[str, Any]


def truths(cases: Sequence[Case], root: Path, env: Mapping[str, str]) -> Iterator[Truth]:
    """What the toolchain says of the whole project with each case written into a copy of it."""
    edits = [case.texts(root) for case in cases]
    with scratch.copy_of(root, env) as copy:
        everything = patterns(copy)
        before: dict[object, Truth] = {}
        for case, texts in zip(cases, edits, strict=True):
            toolchain = Toolchain(copy, case.go_env)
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
    with Oracle(root, env) as oracle:
        for case, truth in zip(cases, truths(cases, root, env), strict=True):
            oracle.start()
            times = []
            for _ in range(3):
                start = time.perf_counter()
                result = oracle.call("validate", case.params)
                times.append(round((time.perf_counter() - start) * 1000))
            confirmed = None
            if confirm:
                confirmed = oracle.call("validate", {**case.params, "confirm": True})
            yield entry(case, truth, result, confirmed) | {"warm_ms": times}


def entry(case: Case, truth: Truth, result: Json, confirmed: Json | None = None) -> Json:
    """Judge a case by the relay's `result`, and by its result with `confirm` if there is one."""
    file = case.params["file"]
    modes = {"default": compare(truth, result, file)}
    rules = {f["rule"] for f in result["conform_findings"] if not f["baselined"]}
    rules |= {d["code"] for d in result["elsewhere"] if d["source"] == "discipline"}
    faults = list(_faults(case, modes["default"], result, rules))
    if confirmed is not None:
        second = modes["confirm"] = compare(truth, confirmed, file)
        if not _agrees(case, second) and not second.outcome == case.gap == "unknown":
            faults.append(f"with confirm, {second.outcome}: {second.detail}")
    return {
        "name": case.name,
        "kind": case.kind,
        "pass": not faults,
        "known_gap": bool(case.gap),
        "oracle_error": modes["default"].relay == "error",
        "build_red": bool(truth.refused_by),
        "conform_rules": sorted(rules),
        "detail": "; ".join(faults),
        **{mode: asdict(comparison) for mode, comparison in modes.items()},
    }


def _faults(case: Case, comparison: Comparison, result: Json, rules: set[str]) -> Iterator[str]:
    if case.gap and comparison.outcome != case.gap:
        yield f"the known gap ({case.gap}) is now {comparison.outcome}; update the case"
    if case.gap and not case.strict:
        return
    if (comparison.toolchain == "error") != case.build_red:
        yield f"build_red is wrong: the toolchain's verdict is {comparison.toolchain}"
    if not case.gap and not _agrees(case, comparison):
        yield f"{comparison.outcome}: {comparison.detail}"
    messages = [d["message"] for d in result["diagnostics"] + result["elsewhere"]]
    for words in case.messages:
        if not any(words in message for message in messages):
            yield f"no diagnostic says {words!r}"
    for rule in sorted(set(case.conform_rules) - rules):
        yield f"no new finding of {rule}"
    for rule in sorted(rules - set(case.conform_rules)) if case.strict else ():
        yield f"an unexpected finding of {rule}"


def _agrees(case: Case, comparison: Comparison) -> bool:
    if case.strict:
        return comparison.outcome == "agree"
    return (comparison.toolchain == "error") == (comparison.relay == "error")
