"""Assembles inputs into vertex and edge DataFrames, and those into a graph."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, IntegralType, LongType, NumericType, StringType

from sparkgraph.errors import ArgumentError, InputError
from sparkgraph.io.inputs import KEYS, InputContext, InputFormat, Reading, Role

if TYPE_CHECKING:
    from sparkgraph.graph import Graph
    from sparkgraph.settings import Settings

Input = InputFormat | DataFrame
Inputs = Input | Sequence[Input]
Report = Callable[[str], object]

log = logging.getLogger("sparkgraph.io")


def read_graph(
    spark: SparkSession,
    *,
    vertices: Inputs | None = None,
    edges: Inputs | None = None,
    directed: bool | None = None,
    missing: str | None = None,
    settings: Settings | None = None,
    sources: Mapping[str, DataFrame] | None = None,
    report: Report | None = None,
) -> Graph:
    """Read a graph from input formats.

    Args:
        vertices, edges: An input format, a DataFrame, or a list of them, which are united. At
            least one is needed. Edges inside vertex records join those of the edge inputs.
            If some inputs have integer ids and others strings, all become strings.
        directed: By default true, unless the inputs say otherwise, as a symmetric matrix does.
        missing: What becomes of an edge end that is no vertex: ``"error"``, ``"create"`` or
            ``"drop"``. By default it is an error if vertices and edges are both given, and is
            created otherwise.
        settings: How the graph executes.
        sources: Named DataFrames that an input's initializer can wait for. The vertex input is
            always there for the edge inputs, as ``"vertices"``.
        report: Called with a sentence on each thing that was understood or skipped. They go to
            the logger ``sparkgraph.io`` too.

    Example:
        ``read_graph(spark, edges=EdgeList("roads.csv"), directed=False)``
    """
    from sparkgraph.graph import Graph

    if vertices is None and edges is None:
        raise ArgumentError("read_graph has no input. Pass edges=, vertices= or both.")
    named = _suppliers(sources)
    records = [] if vertices is None else _load(spark, "vertices", vertices, named, report)
    if records:
        named.setdefault("vertices", lambda: _unite([_values(r) for r in records], "vertices"))
    links = [] if edges is None else _load(spark, "edges", edges, named, report)
    links += [Reading(_out_edges(each.frame)) for each in records if each.adjacency]
    if directed is None:
        directed = not links or any(each.directed is not False for each in links)

    vertex_frames = [_values(each) for each in records] or _declared_vertices(links)
    edge_frames = [
        _both_ways(r.frame) if directed and r.directed is False else r.frame for r in links
    ]
    if not edge_frames:
        edge_frames = [vertex_frames[0].selectExpr("id AS src", "id AS dst").limit(0)]
    id_type = _common_id_type({"vertices": vertex_frames, "edges": edge_frames})
    edge_frame = _unite(edge_frames, "edges", id_type)
    if not vertex_frames:
        return Graph.from_edges(edge_frame, directed=directed, settings=settings)
    vertex_frame = _unite(vertex_frames, "vertices", id_type)
    if len(vertex_frames) > 1 or any(each.adjacency for each in records):
        vertex_frame = vertex_frame.distinct()  # Records that disagree remain, and are refused.
    if missing is None:
        missing = "error" if records and edges is not None else "create"
    options: dict[str, Any] = {"directed": directed, "missing": missing, "settings": settings}
    return Graph(vertex_frame, edge_frame, **options)


def read_vertices(
    spark: SparkSession,
    *inputs: Input,
    sources: Mapping[str, DataFrame] | None = None,
    report: Report | None = None,
) -> DataFrame:
    """The records of some vertex inputs, united, with their column ``edges`` if they have one."""
    readings = _load(spark, "vertices", inputs, _suppliers(sources), report)
    return _unite([each.frame for each in readings], "vertices")


def read_edges(
    spark: SparkSession,
    *inputs: Input,
    sources: Mapping[str, DataFrame] | None = None,
    report: Report | None = None,
) -> DataFrame:
    """The edges of some edge inputs, united, each as it is stored."""
    readings = _load(spark, "edges", inputs, _suppliers(sources), report)
    return _unite([each.frame for each in readings], "edges")


def load(source: Input, context: InputContext) -> Reading:
    """Read one format or DataFrame, and check that it suits its role."""
    role, name = context.role, type(source).__name__
    if isinstance(source, InputFormat):
        if role not in source.roles:
            raise ArgumentError(f"{name} gives no {role}. Pass it as {source.roles[0]}=.")
        result = source.load(context)
    elif hasattr(source, "sparkSession"):  # In Spark 3.5 a Connect frame is no DataFrame.
        result = Reading(source)
    else:
        raise ArgumentError(
            f"{role} is {source!r}. Pass an input format, such as EdgeList(path) or "
            "VertexList(path) from sparkgraph.adapters.text, or a DataFrame."
        )
    columns = result.frame.columns
    for key in KEYS[role]:
        if key not in columns:
            raise InputError(f"The {role} of {name} have no column {key!r}, only {columns}.")
    return result


def reversed_edges(edges: DataFrame) -> DataFrame:
    """The edges with their ends swapped."""
    return edges.withColumns({"src": F.col("dst"), "dst": F.col("src")})


def _suppliers(sources: Mapping[str, DataFrame] | None) -> dict[str, Callable[[], DataFrame]]:
    return {name: functools.partial(frame.alias, name) for name, frame in (sources or {}).items()}


def _load(
    spark: SparkSession,
    role: Role,
    inputs: Inputs,
    sources: Mapping[str, Callable[[], DataFrame]],
    report: Report | None,
) -> list[Reading]:
    several: Any = inputs if isinstance(inputs, list | tuple) else [inputs]
    if not several:
        raise ArgumentError(f"{role} is an empty list. Give at least one input.")
    readings = [load(each, InputContext(spark, role, dict(sources))) for each in several]
    for each in readings:
        for note in each.notes:
            # Lost lines must show even if nobody asked, but not twice.
            log.log(logging.WARNING if each.skipped and not report else logging.INFO, note)
            if report:
                report(note)
    return readings


def _values(records: Reading) -> DataFrame:
    return records.frame.drop("edges") if records.adjacency else records.frame


def _out_edges(records: DataFrame) -> DataFrame:
    return records.select(F.col("id").alias("src"), F.inline("edges"))


def _declared_vertices(links: list[Reading]) -> list[DataFrame]:
    return [each.vertices for each in links if each.vertices is not None]


def _both_ways(edges: DataFrame) -> DataFrame:
    return edges.unionByName(reversed_edges(edges).where(F.col("src") != F.col("dst")))


def _common_id_type(frames: Mapping[Role, list[DataFrame]]) -> DataType:
    """The type that holds every id unchanged. An integer's decimal form is as good as itself."""
    types = [f.schema[k].dataType for role, fs in frames.items() for f in fs for k in KEYS[role]]
    if len({each.simpleString() for each in types}) == 1:
        return types[0]
    if all(isinstance(each, IntegralType) for each in types):
        return LongType()
    if all(isinstance(each, IntegralType | StringType) for each in types):
        return StringType()
    names = " and ".join(sorted({each.simpleString() for each in types}))
    raise InputError(f"The inputs' ids have the types {names}. Give them one type.")


def _unite(frames: list[DataFrame], role: Role, id_type: DataType | None = None) -> DataFrame:
    """One frame with every column. Where an input lacks one, it is null."""
    id_type = id_type or _common_id_type({role: frames})
    seen: dict[str, DataType] = {}
    for field in (f for frame in frames for f in frame.schema if f.name not in KEYS[role]):
        pair = seen.setdefault(field.name.lower(), field.dataType), field.dataType
        if len({isinstance(each, NumericType) for each in pair}) > 1:
            raise InputError(
                f"The column {field.name!r} is {pair[0].simpleString()} in one input of {role} "
                f"and {pair[1].simpleString()} in another. Give it one type."
            )
    typed = [
        frame
        if all(frame.schema[key].dataType == id_type for key in KEYS[role])
        else frame.withColumns({key: F.col(key).cast(id_type) for key in KEYS[role]})
        for frame in frames
    ]
    return functools.reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), typed)
