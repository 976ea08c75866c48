"""The shape that a graph's frames must have, and the errors for rows that form no graph."""

from __future__ import annotations

from collections import Counter

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.arguments import listing, match_column, require_column
from sparkgraph.errors import ArgumentError, GraphError, MissingVertex, ProgramError
from sparkgraph.session.activity import require_running
from sparkgraph.values.conversion import column, is_frame, is_scalar, nullable

VERTEX_KEYS = ("id",)
EDGE_KEYS = ("src", "dst")
INTEGERS = (T.ByteType(), T.ShortType(), T.IntegerType(), T.LongType())


def conform(vertices: DataFrame | None, edges: DataFrame) -> tuple[DataFrame | None, DataFrame]:
    """The frames with their id columns first, under their standard names and of one type."""
    types = _key_types(edges, EDGE_KEYS, "edges")
    if vertices is not None:
        types |= _key_types(vertices, VERTEX_KEYS, "vertices")
    id_type = common_type(types)
    if vertices is not None:
        vertices = _with_keys(vertices, VERTEX_KEYS, id_type)
    return vertices, _with_keys(edges, EDGE_KEYS, id_type)


def with_ends(edges: DataFrame, src: str, dst: str) -> DataFrame:
    """The edges, with two of their columns renamed to ``src`` and ``dst``."""
    if (src, dst) == EDGE_KEYS or not is_frame(edges):
        return edges
    ends = [require_column(name, edges.columns, "edges") for name in (src, dst)]
    if ends[0] == ends[1]:
        raise ArgumentError(f"src and dst both name {ends[0]!r}. Name the column of each end.")
    for name in edges.columns:
        if name.lower() in EDGE_KEYS and name not in ends:
            raise ArgumentError(
                f"The edges have a column {name!r} that is no end of theirs. Drop or rename it."
            )
    names = dict(zip(ends, EDGE_KEYS, strict=True))
    return edges.toDF(*(names.get(name, name) for name in edges.columns))


def _key_types(frame: DataFrame, keys: tuple[str, ...], owner: str) -> dict[str, T.DataType]:
    if not is_frame(frame):
        raise ArgumentError(
            f"{owner} must be a Spark DataFrame, not {type(frame).__name__}. "
            "Make one with spark.createDataFrame."
        )
    require_running(frame.sparkSession)
    if frame.isStreaming:
        raise ArgumentError(f"{owner} is a streaming DataFrame. Build graphs in foreachBatch.")
    names = frame.columns
    repeated = [name for name, count in Counter(map(str.lower, names)).items() if count > 1]
    if repeated:
        raise GraphError(f"The {owner} have two columns named {repeated[0]!r}. Drop or rename one.")
    types = {}
    for key in keys:
        name = match_column(key, names)
        if name is None:
            raise GraphError(
                f"The {owner} need a column {key!r}, and have: {listing(names)}. "
                "Rename one with withColumnRenamed."
            )
        types[key] = nullable(frame.schema[name].dataType)
    return types


def common_type(types: dict[str, T.DataType]) -> T.DataType:
    """The one type that the named id columns can all be cast to, or an error that lists them."""
    known = [kind for kind in types.values() if kind != T.NullType()] or [T.LongType()]
    if all(kind in INTEGERS for kind in known):
        return max(known, key=INTEGERS.index)
    if any(kind != known[0] for kind in known):
        found = ", ".join(f"{key} is {kind.simpleString()}" for key, kind in types.items())
        raise GraphError(f"The ids differ in type: {found}. Cast them to one type.")
    if not can_be_id(known[0]):
        raise GraphError(
            f"An id cannot be of type {known[0].simpleString()}. Cast the ids to a number, a "
            "plain string, binary, a date, a timestamp, or a struct of those."
        )
    return known[0]


def can_be_id(kind: T.DataType) -> bool:
    if isinstance(kind, T.StructType):
        return bool(kind.fields) and all(can_be_id(field.dataType) for field in kind.fields)
    return is_scalar(kind)


def _with_keys(frame: DataFrame, keys: tuple[str, ...], id_type: T.DataType) -> DataFrame:
    names = {match_column(key, frame.columns) or key: key for key in keys}
    ids = [normal(column(name).cast(id_type), id_type).alias(key) for name, key in names.items()]
    return frame.select(*ids, *[column(name) for name in frame.columns if name not in names])


def normal(value: Column, kind: T.DataType) -> Column:
    """An id with minus zero as zero, as Spark's joins compare it, and with NaN as null."""
    if isinstance(kind, T.FloatType | T.DoubleType):
        return F.when(~F.isnan(value), value + F.lit(0).cast(kind))
    if isinstance(kind, T.StructType):
        fields = [normal(value[f.name], f.dataType).alias(f.name) for f in kind.fields]
        return F.when(value.isNotNull(), F.struct(*fields)).cast(kind)
    return value


def null_ids(key: str, count: int) -> GraphError:
    owner = "vertices" if key in VERTEX_KEYS else "edges"
    return GraphError(
        f"{key} is null in {count:,} of the {owner}. Give those rows an id, or leave them out "
        f"with {owner}.dropna(subset={key!r})."
    )


def repeated_vertex(shown: str) -> GraphError:
    return GraphError(
        f"Vertex {shown} is listed more than once. Keep one row for each id, for instance with "
        "vertices.dropDuplicates(['id'])."
    )


def missing_vertex(shown: str) -> MissingVertex:
    return MissingVertex(
        f"An edge ends at {shown}, which is not among the vertices. Add it, or pass "
        "missing='create' to add such vertices or missing='drop' to leave such edges out."
    )


def missing_recipient(shown: str) -> ProgramError:
    return ProgramError(
        f"A message was sent to {shown}, which is not a vertex. A program cannot add vertices: "
        "add it to the graph, or do not send to it."
    )
