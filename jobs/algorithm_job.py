"""The job that ``sparkgraph ALGORITHM --edges ...`` describes."""

from __future__ import annotations

import re
from argparse import Namespace
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType, StringType

from sparkgraph.arguments import match_column
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.io.read import read_graph
from sparkgraph.jobs.algorithm_flags import FLAGS
from sparkgraph.jobs.algorithms import Algorithm, algorithm
from sparkgraph.jobs.compositions import with_edges
from sparkgraph.jobs.earlier import read_result, report_left_out
from sparkgraph.jobs.job import Job
from sparkgraph.jobs.keywords import Call, distribute
from sparkgraph.jobs.messages import counted, say
from sparkgraph.jobs.place import Place
from sparkgraph.jobs.result_columns import result_schema
from sparkgraph.jobs.shared_options import apply_input_flags, output_places, settings_call
from sparkgraph.jobs.user_code import is_computation, load, load_algorithm, load_helpers
from sparkgraph.patterns.motif import motifs

#: The flags that name an earlier command's output.
RESULTS = ("previous", "ids_from", "communities", "labels")


def plan(options: Namespace) -> Job:
    """Everything that can be checked without Spark is checked here."""
    row = algorithm(options.command)
    edges = [Place("edges", each, options.edges_format) for each in options.edges]
    vertices = [Place("vertices", each, options.vertices_format) for each in options.vertices]
    outputs, settings = output_places(options), settings_call(options)
    assembly = Call("graph", _assembly)
    function = Call("algorithm", load_algorithm(row.function), leading=1)
    apply_input_flags(options, edges, vertices)
    _apply_algorithm_flags(options, function)
    distribute(options.set, [edges + vertices, [assembly], [function], [settings], outputs])
    function.require_complete(options.command)
    if is_computation(load(row.function)):
        function.keywords |= load_helpers(function.keywords)
    if options.pattern is not None and not motifs(options.pattern, directed=True)[0].columns:
        raise ArgumentError("--pattern is empty. Give one such as '(a)-[e]->(b)'.")
    if weight := function.keywords.get("weight"):
        for each in (place for place in edges if "types" in place.parameters):
            each.keywords["types"] = {weight: "number", **each.keywords.get("types", {})}
    arguments = {
        "edges": [each.build() for each in edges] or None,
        "vertices": [each.build() for each in vertices] or None,
        "directed": False if options.undirected else None,
        "settings": settings(),
        **assembly(),
    }

    def read(spark: SparkSession) -> Graph:
        return read_graph(spark, report=say, **arguments)

    def compute(graph: Graph) -> Any:
        if options.where is None:
            return _compute(graph, function, row, options)
        if options.command == "find":
            return _compute(graph, function, row, options, where=options.where)
        with with_edges(graph, options.where) as filtered:
            say(f"{counted(filtered.edge_count, 'edge meets', 'edges meet')} the condition.")
            return _compute(filtered, function, row, options)

    built = [each.build() for each in outputs]
    is_partitioned = any(getattr(each, "partition_by", None) for each in built)
    return Job(
        read,
        compute,
        built,
        options.output,
        options.mode or "error",
        row.order,
        per_vertex=row.per_vertex,
        columns=result_schema(options.command, always=is_partitioned),
    )


def _assembly(*, missing: str | None = None) -> dict[str, Any]:
    """What ``--set`` can say to ``read_graph``."""
    return {"missing": missing}


def _apply_algorithm_flags(options: Namespace, function: Call) -> None:
    for flag in FLAGS:
        if (value := getattr(options, flag)) is not None:
            key = next((k for k in (flag, f"{flag}s") if k in function.parameters), None)
            if key is None:
                raise ArgumentError(f"{options.command} has no parameter for --{flag}.")
            if flag in RESULTS:
                value = Place("vertices", value, options.result_format)
            function.keywords[key] = value


def _compute(graph: Graph, function: Call, row: Algorithm, options: Namespace, **more: str) -> Any:
    for flag in ("source", "target", "landmark"):
        if texts := getattr(options, flag):
            ids, one = [vertex_id(graph, text, flag) for text in texts], flag in function.parameters
            function.keywords[flag if one else f"{flag}s"] = (
                ids[0] if one and len(ids) == 1 else ids
            )
    for flag in RESULTS:
        if getattr(options, flag):
            place = function.keywords[flag]
            function.keywords[flag] = read_result(graph.spark, graph.id_type, place, row.reads)
    if "weight" in function.parameters:
        columns = graph.edge_columns[2:]
        usual = row.weights or [function.parameters["weight"].default]
        default = next(filter(None, (match_column(name, columns) for name in usual)), None)
        if weight := function.keywords.get("weight", default):
            say(f"Weights: the column {weight}.")
        else:
            others = f" --weight could name: {', '.join(columns)}." if columns else ""
            say(f"Weights: none.{others}")
    function.keywords |= more
    result = function(graph)
    if row.leaves_out and (location := getattr(options, row.leaves_out)):
        report_left_out(function.keywords[row.leaves_out], result, location)
    elif options.previous:
        say(f"The graph is added to the records of {options.previous}, which all stay.")
    return result


def vertex_id(graph: Graph, text: str, role: str = "source") -> Any:
    """An id from the command line, in the graph's type: ``007`` is not the number 7."""
    if isinstance(graph.id_type, StringType):
        return text
    if isinstance(graph.id_type, IntegralType):
        value = int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) else None
    else:
        cast = F.expr(f"try_cast(text AS {graph.id_type.simpleString()})")
        value = graph.spark.range(1).select(F.lit(text).alias("text")).select(cast).collect()[0][0]
    if value is None:
        kind = graph.id_type.typeName()
        raise ArgumentError(f"The {role} {text!r} is not a vertex: the ids are of type {kind}.")
    return value
