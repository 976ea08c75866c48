"""A drawing of a small graph, or of a sample of a large one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, Row
from pyspark.sql.types import NumericType

from sparkgraph.arguments import require_choice, require_column, require_count
from sparkgraph.display import matches, sample
from sparkgraph.engine.state.recovery import operation
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.io.column_names import LABEL_COLUMNS
from sparkgraph.programs.frame_arguments import columns_of, require_like_ids
from sparkgraph.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["draw"]

#: More vertices than this make a blot, and take long to lay out.
MOST_VERTICES = 1000


@operation
def draw(
    graph: Graph,
    color: str | DataFrame | Result[DataFrame] | Row | None = None,
    *,
    label: str | None = None,
    column: str | None = None,
    categorical: bool | None = None,
    limit: int = 150,
    seed: int = 0,
) -> Figure:
    """The graph as a Matplotlib figure, with its vertices coloured by a column.

    A notebook shows the figure, and its ``savefig`` writes it. It needs the extra ``plot``.
    Of a larger graph it draws ``limit`` vertices around a few random edges, and the edges between
    them. Parallel edges are drawn once. A vertex whose value is null or absent is hollow.

    Args:
        graph: The graph.
        color: An algorithm's or a program's result, any DataFrame with one row for each ``id``,
            or the name of a vertex column. Given a row of ``find``, ``paths`` or ``find_cycles``,
            or a DataFrame of some, it draws just their vertices, coloured by their part in them.
        label: A vertex column to write beside the vertices, in place of their ids.
        column: The column of that result to use. The default is the first beside ``id``.
        categorical: Whether each value gets a colour of its own and a legend, and not a place on
            a scale. By default all do but numbers, and so do the numbers in ``component``,
            ``community``, ``label`` and ``predecessor``.
        limit: The most vertices to draw, up to 1,000.
        seed: Chooses the sample and the layout.

    Example:
        >>> graph = sg.testing.graph(spark, [(1, 2), (2, 3), (4, 5)])
        >>> figure = sg.draw(graph, sg.connected_components(graph))
        >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
        ['1', '4']
    """
    from sparkgraph.display import painting

    if not isinstance(graph, Graph):
        raise ArgumentError(f"graph must be a Graph, not {type(graph).__name__}.")
    require_choice("categorical", categorical, (None, True, False))
    require_count("limit", limit, least=1, optional=False)
    require_count("seed", seed, least=0, optional=False)
    if limit > MOST_VERTICES:
        raise ArgumentError(
            f"limit must be at most {MOST_VERTICES:,}, not {limit:,}. To choose what is drawn, "
            "use graph.neighborhood or graph.filter_vertices."
        )
    names = None if label is None else _values(graph, label, None)[1]
    if matches.are_given(color):
        part = matches.take(graph, color, names, int(limit))
        title = f"Shown: {len(part.ids):,} of {graph.vertex_count:,} vertices"
        return painting.paint(part, title, "part", True, graph.directed, int(seed))
    name, values = _values(graph, color, column)
    numeric = values is not None and isinstance(values.schema["value"].dataType, NumericType)
    if categorical is False and not numeric:
        raise ArgumentError("categorical=False needs a color column of numbers. Leave it out.")
    if categorical is None:
        categorical = not numeric or str(name).lower() in LABEL_COLUMNS
    part = sample.take(graph, values, names, int(limit), int(seed))
    title = f"Vertices: {graph.vertex_count:,}    Edges: {graph.edge_count:,}"
    if len(part.ids) < graph.vertex_count:
        title += f"    Shown: a sample of {len(part.ids):,}"
    return painting.paint(part, title, name, categorical, graph.directed, int(seed))


def _values(graph: Graph, color: Any, column: str | None) -> tuple[str | None, DataFrame | None]:
    """The name of the column to colour by, and that column as ``value`` beside ``id``."""
    if color is None or isinstance(color, str):
        if (name := color or column) is None:
            return None, None
        column = require_column(name, graph.vertex_columns, "vertices")
        frame = graph.vertices
    else:
        frame = color.vertices if isinstance(color, Result) else color
    require_like_ids(columns_of(frame, "color", ["id"]), "color", graph.id_type)
    name = column or next((each for each in frame.columns if each.lower() != "id"), "id")
    return name, columns_of(frame, "color", ["id", name]).toDF("id", "value")
