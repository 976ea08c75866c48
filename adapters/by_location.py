"""The package's ``read_graph`` and ``write``, which take locations as well as formats."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import SparkSession

from sparkgraph.adapters.locations import resolve, store_of
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.io import read as reading
from sparkgraph.io.output import OutputFormat
from sparkgraph.io.output_rows import Data, check_part
from sparkgraph.io.write import write as write_formats
from sparkgraph.settings import Settings

Location = str | os.PathLike[str]
Input = reading.Input | Location
Output = OutputFormat | Location


def read_graph(
    spark: SparkSession,
    *,
    vertices: Input | Sequence[Input] | None = None,
    edges: Input | Sequence[Input] | None = None,
    directed: bool | None = None,
    missing: str | None = None,
    settings: Settings | None = None,
    report: reading.Report | None = None,
    **options: Any,
) -> Graph:
    """Read a graph from files, tables or DataFrames.

    Args:
        vertices, edges: A location, an input format, a DataFrame, or a list of them, which are
            united. At least one is needed. A location's extension or scheme chooses its format, as
            on the command line: ``"roads.csv"``, ``"s3a://maps/roads.parquet"``, ``"table:roads"``.
            Edges inside vertex records join those of the edge inputs. If some inputs have integer
            ids and others strings, all become strings.
        directed: By default true, unless the inputs say otherwise, as a symmetric matrix does.
        missing: What becomes of an edge end that is no vertex: ``"error"``, ``"create"`` or
            ``"drop"``. By default it is an error if the vertices are listed apart from the
            edges, and is created otherwise.
        settings: How the graph executes.
        report: Called with a sentence on each thing that was understood or skipped. They go to
            the logger ``sparkgraph.io`` too.
        options: Each goes to those of the locations' formats that have it, such as ``src``,
            ``dst`` or ``header``.

    Example:
        ``read_graph(spark, edges="roads.csv", src="start", dst="end", directed=False)``
    """
    given = {"vertices": vertices, "edges": edges}
    inputs = {role: _listed(each) for role, each in given.items() if each is not None}
    # A vertex's row in a store holds its edges too, and they must not count twice.
    tables = [
        each for each in inputs.get("vertices", ()) if isinstance(each, str) and store_of(each)
    ]
    if tables and inputs.get("edges"):
        inputs["edges"] = [e for e in inputs["edges"] if not (isinstance(e, str) and e in tables)]
        inputs = {role: each for role, each in inputs.items() if each}
    formats = _with_formats(inputs, options)
    return reading.read_graph(
        spark, **formats, directed=directed, missing=missing, settings=settings, report=report
    )


def write(
    data: Data, *outputs: Output | Sequence[Output], mode: str = "error", **options: Any
) -> bool:
    """Write a DataFrame, or a graph, to all the outputs or to none.

    The outputs are checked before any work. What they held stays until the new data is complete,
    so an output may also be the input, and a write that fails changes nothing.

    Args:
        data: A DataFrame, such as an algorithm's result, or a graph. Each output takes a graph's
            vertices or its edges.
        outputs: Locations or output formats, or lists of them. A location's extension or scheme
            chooses its format, as on the command line: ``"ranks.parquet"``,
            ``"delta:/lake/ranks"``, ``"table:ranks"``. Files can share a commit, even on different
            storage. A table cannot.
        mode: What to do if an output exists: ``"error"``, ``"overwrite"``, ``"append"`` or
            ``"ignore"``.
        options: Go to the format of each location, such as ``partition_by``, ``of`` or
            ``compression``.

    Returns:
        True, or False if ``"ignore"`` left the outputs as they were.

    Example:
        >>> sg.write(sg.pagerank(graph), "ranks.parquet", mode="overwrite")
        True
    """
    listed = [output for each in outputs for output in _listed(each)]
    if options and not (listed and all(isinstance(each, str) for each in listed)):
        raise ArgumentError(
            f"{min(options)}= is for locations. Pass it to the output format itself, as in "
            f"ParquetOutput(path, {min(options)}=...)."
        )
    formats = [_output(each, data, options) if isinstance(each, str) else each for each in listed]
    return write_formats(data, *formats, mode=mode)


def _listed(given: Any) -> list[Any]:
    """One or several inputs or outputs as a list, in which every location is a string."""
    several = given if isinstance(given, list | tuple) else [given]
    return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in several]


def _with_formats(inputs: Mapping[str, list[Any]], options: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs of each role, with a format in place of each location."""
    places = [(role, each) for role in inputs for each in inputs[role] if isinstance(each, str)]
    chosen = {place: resolve(*place) for place in places}
    keywords: dict[Any, dict[str, Any]] = {kind: {} for kind, _ in chosen.values()}
    for key, value in options.items():
        for kind in _takers(key, list(keywords)):
            keywords[kind][key] = value
    built = {place: _built(kind, first, keywords[kind]) for place, (kind, first) in chosen.items()}
    return {
        role: [built[role, each] if isinstance(each, str) else each for each in several]
        for role, several in inputs.items()
    }


def _output(location: str, data: Data, options: Mapping[str, Any]) -> OutputFormat:
    from sparkgraph.adapters.text import EdgeListOutput, IdWithValue

    kind, first = resolve("output", location)
    options = dict(options)
    if kind is IdWithValue:  # Plain text has one format for vertices, and another for edges.
        columns = set() if isinstance(data, Graph) else set(getattr(data, "columns", ()))
        are_edges = {"src", "dst"} <= columns and "id" not in columns
        if check_part(options.pop("of", "edges" if are_edges else "vertices")) == "edges":
            kind = EdgeListOutput
    for key in options:
        _takers(key, [kind])
    output: OutputFormat = _built(kind, first, options)
    return output


def _takers(key: str, kinds: list[Any]) -> list[Any]:
    """The formats that name an option, or else those that take any."""
    offers = {kind: list(inspect.signature(kind).parameters.values())[1:] for kind in kinds}
    named = [kind for kind in kinds if any(p.name == key for p in offers[kind])]
    if found := named or [k for k in kinds if any(p.kind is p.VAR_KEYWORD for p in offers[k])]:
        return found
    lists = [f"{k.__name__} has: {', '.join(p.name for p in offers[k])}." for k in kinds]
    advice = " ".join(lists) or "Options are for locations; pass it to the format itself."
    raise ArgumentError(f"No location's format has the option {key!r}. {advice}")


def _built(kind: Any, first: str | int, options: Mapping[str, Any]) -> Any:
    try:
        inspect.signature(kind).bind(first, **options)
    except TypeError as error:
        raise ArgumentError(f"The options do not suit {kind.__name__}: {error}.") from None
    return kind(first, **options)
