"""The sums of a run."""

from collections.abc import Sequence
from statistics import median

from relay.base.schema import Json
from relay.bench.names.mistakes import IMPORT, KINDS


def build(entries: Sequence[Json], setting: Json) -> Json:
    mistakes = [entry for entry in entries if entry["kind"] in KINDS]
    sizes = [entry for entry in entries if entry["kind"] not in KINDS]
    groups = {kind: [e for e in mistakes if e["kind"] == kind] for kind in KINDS}
    groups["all names"] = [e for e in mistakes if e["kind"] != IMPORT]
    totals = {kind: _sums(group) for kind, group in groups.items() if group}
    failed = any(entry.get("refused") for entry in mistakes)
    return setting | {"totals": totals, "failed": failed, "sizes": sizes, "mistakes": mistakes}


def summary(report: Json) -> str:
    lines = [f"{'':<16}asked  first  of three  tried  refused by go  time / with no advice"]
    for kind, sums in report["totals"].items():
        first, among = (sums[key] / sums["asked"] for key in ("first", "among_three"))
        times = "{slower:.2f}x, clean {clean:.2f}x".format(**sums) if "slower" in sums else ""
        counts = f"{sums['tried']:>7}{sums['refused']:>15}"
        lines.append(f"{kind:<16}{sums['asked']:>5}{first:>7.1%}{among:>10.1%}{counts}  {times}")
    for kind in dict.fromkeys(size["kind"] for size in report["sizes"]):
        own = [size for size in report["sizes"] if size["kind"] == kind]
        ours, theirs = (sum(size[side] for size in own) for side in ("ours", "theirs"))
        fewer = sum(size["ours"] < size["theirs"] for size in own)
        lines.append(f"{kind}: {ours:,} / {theirs:,} bytes, fewer in {fewer} of {len(own)}")
    return "\n".join(lines)


def _sums(entries: Sequence[Json]) -> Json:
    sums: Json = {
        "asked": len(entries),
        "first": sum(entry["rank"] == 1 for entry in entries),
        "among_three": sum(entry["rank"] is not None for entry in entries),
        "tried": sum(entry["tried"] for entry in entries),
        "refused": sum(bool(entry.get("refused")) for entry in entries),
    }
    if times := [entry["seconds"] for entry in entries if "seconds" in entry]:
        sums["slower"] = median(each["advised"] / each["bare"] for each in times)
        sums["clean"] = median(each["clean_advised"] / each["clean_bare"] for each in times)
    return sums
