"""A plot of how a run approached its end."""

from __future__ import annotations

import math
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any

from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.result import Result
from sparkgraph.summaries import outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["plot_convergence"]

#: Values that span more than this factor get a logarithmic axis.
WIDE_RANGE = 100


def plot_convergence(run: Result[Any] | Graph) -> Figure:
    """The changed vertices and each numeric aggregate by superstep, as a Matplotlib figure.

    A notebook shows the figure, and its ``savefig`` writes it. It needs the extra ``plot``.

    Args:
        run: A result; or a graph, for its last run, which may be a built-in algorithm's.

    Example:
        >>> graph = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> ranks = sg.pagerank(graph)
        >>> [panel.get_title("left") for panel in sg.plot_convergence(graph).axes]
        ['Changed vertices', 'stranded', 'error']
    """
    from sparkgraph.display.canvas import PLAIN, Picture, label

    result = _result_of(run)
    series = [("Changed vertices", [float(step.changed) for step in result.history])]
    for name in result.aggregates:
        values = [_number(step.aggregates.get(name)) for step in result.history]
        if not all(map(math.isnan, values)):
            series.append((label(name, 60), values))
    figure = Picture(figsize=(7, 1 + 1.7 * len(series)), layout="constrained")
    figure.suptitle(outcome(result).capitalize())
    panels = figure.subplots(len(series), sharex=True, squeeze=False)[:, 0]
    for panel, (name, values) in zip(panels, series, strict=True):
        panel.set_title(name, loc="left", fontsize="medium", **PLAIN)
        _plot(panel, values)
    if panels[0].get_yscale() == "linear":
        panels[0].set_ylim(0, 1.1 * max([1, *series[0][1]]))
    panels[-1].set_xlabel("Superstep")
    return figure


def _result_of(run: object) -> Result[Any]:
    result = run.last_run if isinstance(run, Graph) else run
    if isinstance(run, Graph) and result is None:
        raise ArgumentError("Nothing has run on this graph yet. Run an algorithm on it first.")
    if not isinstance(result, Result):
        raise ArgumentError(
            f"run must be a Result or a Graph, not {type(run).__name__}. After a built-in "
            "algorithm, pass its graph."
        )
    return result


def _number(value: Any) -> float:
    """A value to plot. Anything but a finite number becomes NaN, which leaves a gap in the line."""
    is_number = isinstance(value, Real | Decimal) and not isinstance(value, bool)
    return float(value) if is_number and math.isfinite(value) else math.nan


def _plot(panel: Axes, values: list[float]) -> None:
    from matplotlib.ticker import MaxNLocator

    panel.plot(range(1, len(values) + 1), values, marker="." if len(values) <= 100 else "")
    sizes = [abs(value) for value in values if abs(value) > 0]
    if sizes and max(sizes) > WIDE_RANGE * min(sizes):
        if any(value <= 0 for value in values):
            panel.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(min(sizes))))
            panel.yaxis.get_major_locator().set_params(numticks=6)  # type: ignore[call-arg]
        else:
            panel.set_yscale("log")
    elif all(value.is_integer() for value in values):
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
