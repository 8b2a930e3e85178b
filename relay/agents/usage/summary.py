"""The sums of usage lines, and their table. Pure."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from relay.agents.usage.log import FORMAT
from relay.base.schema import Json

_FIELDS = {"op": str, "transport": str, "ms": int | float}
_OPTIONAL = {"verdict": str, "refusal": str, "caught": int, "overruled": int}
_COLUMNS = ("op", "transport", "calls", "p50_ms", "p95_ms", "refused", "caught")


def summarise(lines: Iterable[bytes]) -> Json:
    """`unreadable` counts the lines that are damaged, or of a later format."""
    groups: dict[tuple[str, str], list[Json]] = defaultdict(list)
    unreadable = 0
    for line in lines:
        if line := line.removeprefix(b"\xef\xbb\xbf").strip():
            if entry := _parse(line):
                groups[entry["op"], entry["transport"]].append(entry)
            else:
                unreadable += 1
    every = [entry for group in groups.values() for entry in group]
    return {
        **_sums(every),
        "writes_with_errors": sum(entry.get("caught", 0) > 0 for entry in every),
        "overruled": sum(entry.get("overruled", 0) for entry in every),
        "verdicts": _counts(every, "verdict"),
        "refusals": _counts(every, "refusal"),
        "rows": [
            {"op": op, "transport": transport, **_sums(group)}
            for (op, transport), group in sorted(groups.items())
        ],
        "unreadable": unreadable,
    }


def as_text(summary: Json) -> str:
    rows = [*summary["rows"], {**summary, "op": "all", "transport": ""}]
    cells = [[name.replace("_", " ") for name in _COLUMNS]]
    cells += [[_cell(row[name]) for name in _COLUMNS] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(
            (cell.ljust if index < 2 else cell.rjust)(widths[index])
            for index, cell in enumerate(row)
        )
        for row in cells
    ]
    lines.append(
        f"\nerrors caught before a write: {summary['caught']}, "
        f"in {summary['writes_with_errors']} of the calls"
    )
    lines.append(f"times that go overruled gopls: {summary['overruled']}")
    for label in ("verdicts", "refusals"):
        if summary[label]:
            lines.append(f"{label}: {', '.join(f'{n} {k}' for k, n in summary[label].items())}")
    if summary["unreadable"]:
        lines.append(f"lines left out, as damaged or of a later format: {summary['unreadable']}")
    return "\n".join(lines)


def _parse(line: bytes) -> Json | None:
    try:
        entry = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(entry, dict) or entry.get("v") != FORMAT:
        return None
    kinds: Json = _FIELDS | {key: kind for key, kind in _OPTIONAL.items() if key in entry}
    return entry if all(isinstance(entry.get(key), kind) for key, kind in kinds.items()) else None


def _sums(entries: Sequence[Json]) -> Json:
    """Refusals are left out of the times: most take none, and would flatter them."""
    times = sorted(entry["ms"] for entry in entries if "refusal" not in entry)
    return {
        "calls": len(entries),
        "p50_ms": _percentile(times, 50),
        "p95_ms": _percentile(times, 95),
        "refused": len(entries) - len(times),
        "caught": sum(entry.get("caught", 0) for entry in entries),
    }


def _percentile(ordered: Sequence[float], percent: int) -> float | None:
    return float(ordered[math.ceil(len(ordered) * percent / 100) - 1]) if ordered else None


def _counts(entries: Sequence[Json], key: str) -> dict[str, int]:
    return dict(Counter(entry[key] for entry in entries if key in entry).most_common())


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)
