"""The HTML that a notebook shows for a graph and for a result. Nothing here starts a Spark job."""

from __future__ import annotations

import html
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql.types import StructType

    from sparkgraph.graph import Graph
    from sparkgraph.result import Result

#: Of a longer run, so many supersteps are shown from each end.
SUPERSTEPS_SHOWN = 5
#: Jupyter would typeset whatever stands between two dollar signs.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


def of_graph(graph: Graph, counts: Mapping[str, int]) -> str:
    """``counts`` holds those that have been asked for, since counting may evaluate the graph."""
    rows = [
        (name, _value(counts[name]) if name in counts else "not counted", _columns(schema))
        for name, schema in (("Vertices", graph.vertex_schema), ("Edges", graph.edge_schema))
    ]
    notes = [] if graph.last_run is None else [f"Last run: {outcome(graph.last_run)}."]
    if len(counts) < len(rows):
        notes.append("vertex_count and edge_count count them, which may take Spark jobs.")
    title = "Directed graph" if graph.directed else "Undirected graph"
    return table(title, ("", "Count", "Columns"), rows, notes)


def of_result(result: Result[Any]) -> str:
    rows = [
        [
            *(_value(step.number), _value(step.changed), f"{step.seconds:.3f}"),
            *(_value(step.aggregates.get(name)) for name in result.aggregates),
        ]
        for step in result.history
    ]
    heading = ["Superstep", "Changed", "Seconds", *result.aggregates]
    if len(rows) > 2 * SUPERSTEPS_SHOWN + 1:
        rows[SUPERSTEPS_SHOWN:-SUPERSTEPS_SHOWN] = [["…"] * len(heading)]
    schema = getattr(result.vertices, "schema", None)
    notes = [] if schema is None else [f"Vertices: {_columns(schema)}"]
    return table(f"Result: {outcome(result)}", heading, rows, notes)


def outcome(result: Result[Any]) -> str:
    ending = "converged after" if result.converged else "stopped at its limit of"
    return f"{ending} {result.supersteps:,} superstep{'' if result.supersteps == 1 else 's'}"


def _columns(schema: StructType) -> str:
    return ", ".join(f"{field.name}: {field.dataType.simpleString()}" for field in schema)


def _value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"{value:,}" if type(value) is int else reprlib.repr(value)


def table(
    title: str, heading: Sequence[str], rows: Iterable[Sequence[str]], notes: Iterable[str]
) -> str:
    """A titled table with notes below it. All texts are escaped."""

    def each(tag: str, texts: Iterable[str]) -> str:
        style = 'style="text-align: left"'
        return "".join(f"<{tag} {style}>{html.escape(str(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{each('td', row)}</tr>" for row in rows)
    grid = f"<table><thead><tr>{each('th', heading)}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="{_NO_MATH}">{each("b", [title])}{grid}{each("p", notes)}</div>'
