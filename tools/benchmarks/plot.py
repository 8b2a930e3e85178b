"""Latencies as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.benchmarks.report import p50, p95


def latencies(path: Path, panels: Mapping[str, Mapping[str, Sequence[float]]]) -> None:
    """One panel for each kind of edit, with a bar for each contestant. The first is ours."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1.5 * len(panels)), dpi=110, layout="constrained")
    rows = figure.subplots(len(panels), sharex=True)
    for axes, (title, samples) in zip(rows, panels.items(), strict=True):
        middles = [p50(times) for times in samples.values()]
        tails = [p95(times) - p50(times) for times in samples.values()]
        colours = ["#007d9c", *["#b0b7bc"] * (len(samples) - 1)]
        bars = axes.barh(list(samples), middles, xerr=[[0] * len(tails), tails], color=colours)
        labels = [f"{p50(times):.0f} / {p95(times):.0f} ms" for times in samples.values()]
        axes.bar_label(bars, labels, padding=4)
        axes.invert_yaxis()
        axes.margins(x=0.2)
        axes.set_title(title, loc="left", fontsize="medium", fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
    rows[-1].set_xlabel("milliseconds for one call: p50, with a line to p95")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, metadata={"Software": None})
