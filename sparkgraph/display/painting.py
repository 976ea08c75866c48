"""Lays a sample out and paints it. Importing it needs the extra ``plot``."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from sparkgraph.display.canvas import PLAIN, Picture, label, networkx
from sparkgraph.display.sample import Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Up to these counts, vertices get their ids and edges their arrows.
MOST_LABELS, MOST_ARROWS = 50, 400
#: Matplotlib's "tab20" without its greys, the strong shades first.
PALETTE = [n for n in (*range(0, 20, 2), *range(1, 20, 2)) if n not in (14, 15)]
GREY, HOLLOW = (0.7, 0.7, 0.7, 1.0), (1.0, 1.0, 1.0, 1.0)


def paint(
    sample: Sample, title: str, name: str | None, categorical: bool, directed: bool, seed: int
) -> Picture:
    """Draw a sample of a graph. ``name`` is that of its values, or None if it has none."""
    figure = Picture(figsize=(9, 7), layout="constrained")
    axes = figure.subplots()
    axes.set_axis_off()
    axes.set_title(title, loc="left", fontsize="medium")
    if not sample.ids:
        return figure
    network = (networkx.DiGraph if directed else networkx.Graph)()
    network.add_nodes_from(range(len(sample.ids)))
    network.add_edges_from(sample.edges)
    places = _layout(network.to_undirected(), seed)
    size = min(260.0, 1200 / math.sqrt(len(places)))
    networkx.draw_networkx_edges(
        network,
        places,
        ax=axes,
        arrows=directed and len(sample.edges) <= MOST_ARROWS,
        node_size=size,
        edge_color="#808080",
        width=0.8,
        alpha=min(0.9, 20 / math.sqrt(len(sample.edges) + 1)),
    )
    colors: list[Any] = ["C0"] * len(places)
    if name is not None:
        colors = (_categories if categorical else _scale)(axes, label(name), sample.values)
    x, y = places.T
    axes.scatter(x, y, s=size, c=colors, edgecolors="#303030", linewidths=0.6, zorder=3)
    if len(places) <= MOST_LABELS:
        style: dict[str, Any] = {"ha": "center", "fontsize": 9, "zorder": 4, **PLAIN}
        style["bbox"] = {"color": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
        above = 0, math.sqrt(size) / 2 + 3
        for text, place in zip(sample.names, places, strict=True):
            axes.annotate(label(text, 21), place, above, textcoords="offset points", **style)
    axes.margins(0.06)
    return figure


def _layout(network: Any, seed: int) -> np.ndarray[Any, Any]:
    """The vertices' coordinates. Each component gets a square, or they would drift apart."""
    components = sorted(map(sorted, networkx.connected_components(network)), key=len, reverse=True)
    sides = np.sqrt([len(members) for members in components])
    width = max(sides[0], 1.15 * math.sqrt(((sides + 1) ** 2).sum()))
    places, x, top, height = np.zeros((len(network), 2)), 0.0, 0.0, sides[0]
    for members, side in zip(components, sides, strict=True):
        if x + side > width:
            x, top, height = 0.0, top - height - 1, side
        found = _component_layout(network.subgraph(members).copy(), seed)
        middle = x + side / 2, top - height / 2
        places[members] = np.array([found[member] for member in members]) * side / 2 + middle
        x += side + 1
    return places


def _component_layout(part: Any, seed: int) -> Any:
    end = min(part, key=part.degree)
    if len(part) > 3 and max(degree for _, degree in part.degree) == 2:  # A line would be crowded.
        return networkx.circular_layout(list(networkx.dfs_preorder_nodes(part, end)))
    return networkx.kamada_kawai_layout(part, pos=networkx.spring_layout(part, seed=seed))


def _categories(axes: Axes, name: str, values: list[Any]) -> list[Any]:
    """A colour for each of the most frequent values, grey for the rest, and their legend."""
    from matplotlib import colormaps

    keys = [None if value is None else repr(value) for value in values]
    examples = dict(zip(keys, values, strict=True))
    ranked = [key for key, _ in Counter(keys).most_common() if key is not None]
    colors = dict(zip(ranked, map(colormaps["tab20"], PALETTE), strict=False))
    entries: list[tuple[str, Any]] = [(label(examples[key]), c) for key, c in colors.items()]
    if others := len(ranked) - len(colors):
        entries.append((f"({others} more)", GREY))
    if None in keys:
        entries.append(("(no value)", HOLLOW))
    _legend(axes, name, entries)
    return [HOLLOW if key is None else colors.get(key, GREY) for key in keys]


def _scale(axes: Axes, name: str, values: list[Any]) -> list[Any]:
    """Colours from a scale, which is drawn beside the graph."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.ticker import MaxNLocator

    numbers = np.array([math.nan if value is None else float(value) for value in values])
    finite, scale = np.isfinite(numbers), ScalarMappable(cmap="viridis")
    if finite.any():
        scale.set_array(numbers[finite])
        ticks = MaxNLocator(integer=bool((numbers[finite] % 1 == 0).all()), min_n_ticks=1)
        bar = axes.figure.colorbar(scale, ax=axes, shrink=0.6, ticks=ticks)
        bar.set_label(name, **PLAIN)
    if not finite.all():
        text = "(no value)" if np.isnan(numbers[~finite]).all() else "(no finite value)"
        _legend(axes, "", [(text, HOLLOW)])
    return [scale.to_rgba(n) if math.isfinite(n) else HOLLOW for n in numbers]


def _legend(axes: Axes, title: str, entries: list[tuple[str, Any]]) -> None:
    from matplotlib.lines import Line2D

    dot: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 9, "mec": "#303030"}
    dots = [Line2D([], [], markerfacecolor=color, **dot) for _, color in entries]
    # The texts go in afterwards, since a legend drops any that starts with an underscore.
    legend = axes.legend(dots, [""] * len(dots), title=title, frameon=False, loc="upper left")
    legend.set_bbox_to_anchor((1, 1))
    legend.get_title().set(**PLAIN)
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=name, **PLAIN)
