"""The job that ``sparkgraph ALGORITHM --edges ...`` describes."""

from __future__ import annotations

import re
from argparse import Namespace
from typing import Any, NamedTuple

from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType, StringType

from sparkgraph.arguments import match_column
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.io.read import read_graph
from sparkgraph.jobs.algorithms import algorithm
from sparkgraph.jobs.algorithms.options import Algorithm, EarlierOutput, Option, VertexIds
from sparkgraph.jobs.compositions import with_edges
from sparkgraph.jobs.earlier import read_result, report_left_out
from sparkgraph.jobs.job import Job
from sparkgraph.jobs.keywords import Call, distribute
from sparkgraph.jobs.messages import counted, say
from sparkgraph.jobs.place import Place
from sparkgraph.jobs.shared_options import apply_input_flags, delivery, output_places, settings_call
from sparkgraph.jobs.user_code import is_computation, load, load_algorithm, load_helpers
from sparkgraph.patterns.motif import motifs


def plan(options: Namespace) -> Job:
    """Build an algorithm's job from its options, and check all that can be without Spark."""
    declared = algorithm(options.command)
    edges = [Place("edges", each, options.edges_format) for each in options.edges]
    vertices = [Place("vertices", each, options.vertices_format) for each in options.vertices]
    outputs, settings = output_places(options), settings_call(options)
    assembly = Call("graph", _assembly)
    function = Call("algorithm", load_algorithm(declared.function), leading=1)
    apply_input_flags(options, edges, vertices)
    given = _apply_options(declared, options, function)
    distribute(options.set, [edges + vertices, [assembly], [function], [settings], outputs])
    function.require_complete(options.command)
    if is_computation(load(declared.function)):
        function.keywords |= load_helpers(function.keywords)
    if "pattern" in options and not motifs(options.pattern, directed=True)[0].columns:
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

    def compute(graph: Graph) -> Any:
        if options.where is None or declared.filters_matches:
            return _compute(graph, function, declared, given)
        with with_edges(graph, options.where) as filtered:
            say(f"{counted(filtered.edge_count, 'edge meets', 'edges meet')} the condition.")
            return _compute(filtered, function, declared, given)

    return Job(
        lambda spark: read_graph(spark, report=say, **arguments),
        compute,
        delivery(options, outputs, declared.order, declared.per_vertex, declared.columns),
    )


def _assembly(*, missing: str | None = None) -> dict[str, Any]:
    """The arguments of ``read_graph`` that ``--set`` can give, with the prefix ``graph.``."""
    return {"missing": missing}


class _Given(NamedTuple):
    """An option on the command line, and the parameter that it goes to."""

    option: Option
    parameter: str
    value: Any


def _apply_options(declared: Algorithm, options: Namespace, function: Call) -> list[_Given]:
    """Hand the command's own options to its function, and list them."""
    given = []
    for option in declared.options:
        if (value := getattr(options, option.name)) is None:
            continue
        key = next((k for k in (option.name, f"{option.name}s") if k in function.parameters), None)
        if key is None:
            raise ArgumentError(f"{options.command} has no parameter for {option.flag}.")
        if isinstance(option, EarlierOutput):
            value = Place("vertices", value, options.result_format)
        function.keywords[key] = value
        given.append(_Given(option, key, value))
    if declared.filters_matches and options.where is not None:
        function.keywords["where"] = options.where
    return given


def _compute(graph: Graph, function: Call, declared: Algorithm, given: list[_Given]) -> Any:
    """Call the function, after reading those options that depend on the type of the ids."""
    for option, key, value in given:
        if isinstance(option, VertexIds):
            ids = [vertex_id(graph, text, option.name) for text in value]
            function.keywords[key] = ids[0] if key == option.name and len(ids) == 1 else ids
        elif isinstance(option, EarlierOutput):
            function.keywords[key] = read_result(graph.spark, graph.id_type, value, option.columns)
    if "weight" in function.parameters:
        _report_weights(graph, function, declared)
    result = function(graph)
    for option, key, value in given:
        if isinstance(option, EarlierOutput) and option.leaves_out:
            report_left_out(function.keywords[key], result, value.location)
        elif key == "previous":
            say(f"The graph is added to the records of {value.location}, which all stay.")
    return result


def _report_weights(graph: Graph, function: Call, declared: Algorithm) -> None:
    columns = graph.edge_columns[2:]
    usual = declared.weights or [function.parameters["weight"].default]
    default = next(filter(None, (match_column(name, columns) for name in usual)), None)
    if weight := function.keywords.get("weight", default):
        say(f"Weights: the column {weight}.")
    else:
        others = f" --weight could name: {', '.join(columns)}." if columns else ""
        say(f"Weights: none.{others}")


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
