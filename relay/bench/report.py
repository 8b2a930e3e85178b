"""The JSON report of a run, and its summary for people."""

from collections import Counter
from collections.abc import Iterator, Sequence

from relay.base.schema import Json
from relay.bench.compare import OUTCOMES, VERDICTS

MODES = ("default", "confirm")
_LISTED = 20


def build(entries: Sequence[Json], setting: Json) -> Json:
    """`setting` is what it takes to repeat the run: the versions and the seed."""
    return {
        "schema": 1,
        "harness": "go-ai-native-tcg bench",
        **setting,
        "failed": sum(bool(faults(entry)) for entry in entries),
        "summary": {
            mode: tally([entry[mode] for entry in entries])
            for mode in MODES
            if entries and mode in entries[0]
        },
        "cases": [entry for entry in entries if "pass" in entry],
        "mutations": [entry for entry in entries if "pass" not in entry],
    }


def tally(comparisons: Sequence[Json]) -> Json:
    """An edit that got no verdict counts against `agreement`."""
    outcomes = Counter(comparison["outcome"] for comparison in comparisons)
    pairs = Counter((comparison["toolchain"], comparison["relay"]) for comparison in comparisons)
    return {
        "edits": len(comparisons),
        "agreement": outcomes["agree"] / len(comparisons),
        "outcomes": {outcome: outcomes[outcome] for outcome in OUTCOMES},
        "matrix": {
            row: {column: pairs[row, column] for column in (*VERDICTS, "unknown")}
            for row in VERDICTS
        },
    }


def faults(entry: Json) -> list[str]:
    """What is wrong with a case or a mutation, a line for each fault."""
    if "pass" in entry:
        return [] if entry["pass"] else [f"{entry['name']}: {entry['detail']}"]
    return [
        f"#{entry['number']} {entry['kind']} in {entry['file']}, {mode}, "
        f"{_words(entry[mode]['outcome'])}: {entry[mode]['detail']}"
        for mode in MODES
        if mode in entry and entry[mode]["outcome"] != "agree"
    ]


def share(counts: Json) -> str:
    """A tally's agreement, rounded down so that only all is 100%."""
    agreed, edits = counts["outcomes"]["agree"], counts["edits"]
    return f"{agreed} of {edits} ({agreed * 10_000 // edits / 100:.2f}%)"


def summary(report: Json) -> str:
    cases, mutations = report["cases"], report["mutations"]
    parts = [f"{len(cases)} cases"] if cases else []
    parts += [f"{len(mutations)} mutations (seed {report['seed']})"] if mutations else []
    what = " and ".join(parts)
    what += "" if report["complete"] else " before the run was cut short"
    lines = [f"{what}, with gopls {report['gopls']} and {report['go']}"]
    for mode, counts in report["summary"].items():
        lines += ["", *_mode(mode, counts)]
    gaps = [case for case in cases if case["known_gap"] and case["pass"]]
    if gaps:
        lines += ["", "known gaps, still open:"]
        lines += (f"  {case['name']}: {_words(case['default']['outcome'])}" for case in gaps)
    if found := [f"  {fault}" for entry in [*cases, *mutations] for fault in faults(entry)]:
        lines += ["", "to look at:", *found[:_LISTED]]
        if len(found) > _LISTED:
            lines.append(f"  and {len(found) - _LISTED} more, in --report")
    return "\n".join([*lines, "", f"{report['failed']} failed"])


def _mode(mode: str, counts: Json) -> Iterator[str]:
    outcomes = counts["outcomes"]
    always = ("false_clean", "unknown")
    rest = [f"{n} {_words(o)}" for o, n in outcomes.items() if o in always or (n and o != "agree")]
    yield f"{mode}: {share(counts)} agree; {', '.join(rest)}"
    yield "  go \\ relay  " + "".join(f"{column:>9}" for column in (*VERDICTS, "unknown"))
    for row, cells in counts["matrix"].items():
        yield f"  {row:12}" + "".join(f"{count:9}" for count in cells.values())


def _words(outcome: str) -> str:
    return outcome.replace("_", " ")
