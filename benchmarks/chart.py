"""The README's chart: the headline cases on executors, and below them in local mode."""

import io

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.comparisons import OURS, Comparison, chosen, seconds
from benchmarks.recorded import Results

MODES = {"executors": "Two executors", "local": "Local mode"}
#: The last is one that a peer wins.
CASES = {
    "pagerank": "PageRank",
    "components": "Connected components",
    "shortest-paths": "Shortest paths",
    "degrees": "Degrees",
}


def svg(results: Results) -> str:
    figure = Figure(figsize=(9, 3), layout="constrained")
    figure.supxlabel("Seconds for 17 million edges; shorter is faster", fontsize=9)
    for strip, (mode, where) in zip(figure.subfigures(len(MODES)), MODES.items(), strict=True):
        strip.suptitle(where, x=0.005, ha="left", fontsize=10, fontweight="bold")
        for panel, (case, work) in zip(strip.subplots(1, len(CASES)), CASES.items(), strict=True):
            _draw(panel, work, [c for c in chosen(results, case=case, mode=mode) if not c.way])
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None})
    return text.getvalue()


def _draw(panel: Axes, work: str, compared: list[Comparison]) -> None:
    """Each panel has a scale of its own."""
    sides = {OURS: compared[0].ours, **{each.peer: each.theirs for each in compared}}
    lengths = [each.median for each in sides.values()]
    colors = ["#e25a1c" if name == OURS else "#a9b1ba" for name in sides]
    bars = panel.barh(list(sides), lengths, color=colors, height=0.72)
    panel.bar_label(bars, [seconds(each) for each in sides.values()], padding=3, fontsize=9)
    panel.set_title(work, loc="left", fontsize=9)
    panel.set(xticks=[], xlim=(0, 1.35 * max(lengths)), ylim=(2.5, -0.5))
    panel.tick_params(length=0, labelsize=9)
    panel.spines[:].set_visible(False)
