"""Assembles inputs into vertex and edge DataFrames, and those into a graph."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, IntegralType, LongType, NumericType, StringType

from sparkgraph.engine.ingest.guards import guards_of, with_guards
from sparkgraph.engine.ingest.known import Known, with_known
from sparkgraph.engine.state.places import check_places
from sparkgraph.errors import ArgumentError, InputError
from sparkgraph.graph import Graph
from sparkgraph.io.changes import require_unchanged
from sparkgraph.io.input_files import recording
from sparkgraph.io.inputs import KEYS, InputContext, InputFormat, Reading, Role
from sparkgraph.io.listing import watching_commits
from sparkgraph.session.activity import activity, describe
from sparkgraph.settings import Settings
from sparkgraph.storage import MissingFile
from sparkgraph.values.conversion import column, is_frame

Input = InputFormat | DataFrame
Inputs = Input | Sequence[Input]
Report = Callable[[str], object]

log = logging.getLogger("sparkgraph.io")

_LOADS = 3


def read_graph(
    spark: SparkSession,
    *,
    vertices: Inputs | None = None,
    edges: Inputs | None = None,
    directed: bool | None = None,
    missing: str | None = None,
    settings: Settings | None = None,
    report: Report | None = None,
) -> Graph:
    """``sparkgraph.read_graph``, for inputs that are formats or DataFrames."""
    if vertices is None and edges is None:
        raise ArgumentError("read_graph has no input. Pass edges=, vertices= or both.")
    check_places(spark, settings if isinstance(settings, Settings) else Settings())
    records = [] if vertices is None else _load(vertices, InputContext(spark, "vertices"), report)
    listed = _unite([_values(each) for each in records], "vertices") if records else None
    links = [] if edges is None else _load(edges, InputContext(spark, "edges", listed), report)
    readings = records + links
    if missing is None:
        complete = bool(links) and (bool(records) or all(each.complete for each in links))
        missing = "error" if complete else "create"
    links += [_as_edges(each) for each in records if each.adjacency]
    if directed is None:
        directed = not links or any(each.directed is not False for each in links)
    edge_frames = [_as_directed(each) if directed else each.frame for each in links]
    vertex_frames = [each.vertices for each in links if each.vertices is not None]
    if listed is not None:
        vertex_frames = [listed]
        edge_frames = edge_frames or [listed.selectExpr("id AS src", "id AS dst").limit(0)]
    id_type = common_id_type({"vertices": vertex_frames, "edges": edge_frames})
    edge_frame = _unite(edge_frames, "edges", id_type)
    vertex_frame = _unite(vertex_frames, "vertices", id_type) if vertex_frames else None
    several = len(records or vertex_frames) > 1 or any(each.adjacency for each in records or links)
    if vertex_frame is not None and several:
        vertex_frame = vertex_frame.distinct()  # Records that disagree remain, and are refused.
    edge_frame = _guarded(edge_frame, readings)
    if vertex_frame is not None and [each.checked for each in readings] == [True]:
        ids = object()
        vertex_frame = with_known(vertex_frame.select("*"), Known(KEYS["vertices"], ids, True))
        edge_frame = with_known(edge_frame, Known(KEYS["edges"], ids))
    return Graph(vertex_frame, edge_frame, directed=directed, missing=missing, settings=settings)


def read_vertices(
    spark: SparkSession,
    *inputs: Input,
    report: Report | None = None,
) -> DataFrame:
    """The records of some vertex inputs, united, with their column ``edges`` if they have one."""
    readings = _load(inputs, InputContext(spark, "vertices"), report)
    return _guarded(_unite([each.frame for each in readings], "vertices"), readings)


def read_edges(
    spark: SparkSession,
    *inputs: Input,
    report: Report | None = None,
) -> DataFrame:
    """The edges of some edge inputs, united, each as it is stored."""
    readings = _load(inputs, InputContext(spark, "edges"), report)
    return _guarded(_unite([each.frame for each in readings], "edges"), readings)


def load(source: Input, context: InputContext) -> Reading:
    """Read one format or DataFrame, and check that it suits its role."""
    role, name = context.role, type(source).__name__
    if isinstance(source, InputFormat):
        if source.adjacency and role == "edges":
            return _as_edges(load(source, InputContext(context.spark, "vertices")))
        if role not in source.roles:
            raise ArgumentError(f"{name} gives no {role}. Pass it as {source.roles[0]}=.")
        result = source.load(context)
        result = replace(result, adjacency=True) if source.adjacency else result
    elif is_frame(source):
        result = Reading(source, guards=guards_of(source))
    else:
        is_location = isinstance(source, str | os.PathLike)
        raise ArgumentError(
            f"{role} is {source!r}. Pass an input format, such as EdgeList(path) or "
            "VertexList(path) from sparkgraph.adapters.text, or a DataFrame."
            + f" sparkgraph.adapters.format_for({role!r}, location) gives a location's format."
            * is_location
        )
    columns = result.frame.columns
    for key in KEYS[role]:
        if key not in columns:
            raise InputError(f"The {role} of {name} have no column {key!r}, only {columns}.")
    if result.adjacency and role == "vertices" and not _holds_edges(result.frame):
        raise InputError(
            f"The vertices of {name} need a column 'edges', such as array<struct<dst long>>. For "
            "vertices without edges, subclass a vertex value format."
        )
    return result


def both_ways(edges: DataFrame, *, loops: bool) -> DataFrame:
    """Each edge and its reverse, in one scan. A loop is doubled only if ``loops``."""
    forward, backward = (
        F.struct(F.col(a).alias("src"), F.col(b).alias("dst"))
        for a, b in (("src", "dst"), ("dst", "src"))
    )
    ways = F.array(forward, backward)
    if not loops:
        ways = F.when(F.col("src") == F.col("dst"), F.array(forward)).otherwise(ways)
    others = [column(name) for name in edges.columns if name not in KEYS["edges"]]
    return edges.select(F.inline(ways), *others)


def _load(inputs: Inputs, context: InputContext, report: Report | None) -> list[Reading]:
    several: Any = inputs if isinstance(inputs, list | tuple) else [inputs]
    if not several:
        raise ArgumentError(f"{context.role} is an empty list. Give at least one input.")
    readings = []
    with activity(context.spark, "read"):
        for source in several:
            describe(f"{context.role} from {type(source).__name__}")
            readings.append(_load_unchanged(source, context))
    for each in readings:
        for note in each.notes:
            # Lost lines must show even if nobody asked, but not twice.
            log.log(logging.WARNING if each.skipped and not report else logging.INFO, note)
            if report:
                report(note)
    return readings


def _load_unchanged(source: Input, context: InputContext) -> Reading:
    """Load an input, with a guard against changes to the files that it has listed.

    A listing that overlaps a commit may show half of it, so then the input is loaded again.
    """
    for _ in range(_LOADS):
        with recording() as files, watching_commits(context.spark) as has_commit_come:
            guard = functools.partial(require_unchanged, context.spark, files)
            try:
                reading = load(source, context)
            except (InputError, MissingFile):
                if has_commit_come():
                    continue
                guard()  # A change explains more than the damage that it did.
                raise
            if not has_commit_come():
                return replace(reading, guards=(*reading.guards, guard)) if files else reading
    raise InputError(
        f"Something was committed to {source} each of the {_LOADS} times that it was being read. "
        "Read it when nothing is writing there, or name files or partitions that are complete."
    )


def _guarded(frame: DataFrame, readings: list[Reading]) -> DataFrame:
    """The frame, with the checks that its sources have not changed since they were read."""
    return with_guards(frame, [guard for each in readings for guard in each.guards])


def _as_directed(links: Reading) -> DataFrame:
    """An input's edges for a directed graph, in which an undirected one goes both ways."""
    if links.directed is False:
        return both_ways(links.frame, loops=False)
    if links.directed or links.undirected is None:
        return links.frame
    doubled = both_ways(links.frame.where(links.undirected), loops=False)
    return links.frame.where(~links.undirected).unionByName(doubled)


def _values(records: Reading) -> DataFrame:
    """Vertex records without their out-edges."""
    return records.frame.drop("edges") if records.adjacency else records.frame


def _holds_edges(records: DataFrame) -> bool:
    kind = records.schema["edges"].dataType if "edges" in records.columns else None
    return "dst" in getattr(getattr(kind, "elementType", None), "names", ())


def _as_edges(records: Reading) -> Reading:
    """The out-edges of some vertex records, as an edge input that brings those vertices along."""
    edges = records.frame.select(F.col("id").alias("src"), F.inline("edges"))
    return replace(records, frame=edges, vertices=_values(records))


def common_id_type(frames: Mapping[Role, list[DataFrame]]) -> DataType:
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
    id_type = id_type or common_id_type({role: frames})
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
