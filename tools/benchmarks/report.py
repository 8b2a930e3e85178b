"""What a benchmark reports: a measurement, its baseline from the same run, and their ratio."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    measured: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None  # None where there is no target


def stopwatch() -> Callable[[], float]:
    """A function that gives the milliseconds since this call."""
    start = time.perf_counter()
    return lambda: (time.perf_counter() - start) * 1000


def timed(action: Callable[[], object]) -> float:
    """Milliseconds that `action` took."""
    elapsed = stopwatch()
    action()
    return elapsed()


def race(contestants: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """Time the contestants in turn, round after round, so that all meet the same noise."""
    samples: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(2 + rounds):
        for name, action in contestants.items():
            samples[name].append(timed(action))
    return {name: times[2:] for name, times in samples.items()}  # the first two warm up


def p50(samples: Sequence[float]) -> float:
    return statistics.median(samples)


def p95(samples: Sequence[float]) -> float:
    return sorted(samples)[min(len(samples) - 1, int(len(samples) * 0.95))]


def spread(samples: Sequence[float]) -> str:
    """p50 / p95 of samples in milliseconds."""
    return f"{p50(samples):.1f} / {p95(samples):.1f} ms"


def at_most(name: str, ours: Sequence[float], base: Sequence[float], limit: float | None) -> Row:
    """Our p50 as a multiple of the baseline's, which should stay within `limit`."""
    ratio = p50(ours) / p50(base)
    goal = ("", None) if limit is None else (f"at most {limit:g}x", ratio <= limit)
    return Row(name, spread(ours), spread(base), f"{ratio:.2f}x", *goal)


def faster(name: str, ours: Sequence[float], base: Sequence[float], least: float | None) -> Row:
    """How many times faster our p50 is than the baseline's, which should reach `least`."""
    ratio = p50(base) / p50(ours)
    goal = ("", None) if least is None else (f"at least {least:g}x faster", ratio >= least)
    return Row(name, spread(ours), spread(base), f"{ratio:.1f}x faster", *goal)


def table(rows: Sequence[Row]) -> str:
    """The rows as a Markdown table."""
    lines = ["| | measured | baseline | ratio | target |", "|---|---|---|---|---|"]
    for row in rows:
        target = row.target + {True: ": met", False: ": **missed**", None: ""}[row.met]
        lines.append(f"| {row.name} | {row.measured} | {row.baseline} | {row.ratio} | {target} |")
    return "\n".join(lines)
