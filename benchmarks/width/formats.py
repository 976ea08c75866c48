"""The readers, which are timed up to a checked graph, and the writers, which start from Parquet.

Delta Lake needs its own jars, and HBase and Accumulo their servers: ``python -m benchmarks`` has
cases for those two. The embedded store here runs the same readers and writers as they do.
"""

import uuid
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

import sparkgraph as sg
from benchmarks.width.files import file_of
from benchmarks.width.inputs import Inputs
from benchmarks.width.work import Run, Work, edges_flags
from sparkgraph.adapters import accumulo, generated, tabular, text

#: NetworkX parses these on the driver, which refuses large files.
_ON_THE_DRIVER = ("large", "tenfold")
#: A vertex's row in a store has one cell for each target, so these graphs do not fit.
_PARALLEL_EDGES = ("rmat", "strings", "communities", "bipartite")
_TEXT_OUTPUT = "org.apache.hadoop.mapred.TextOutputFormat"


class Writer(NamedTuple):
    """``location`` makes the format's first argument of a folder.

    A format that ``holds_edges`` gets the graph. Any other gets a row for each edge.
    """

    format: Callable[..., Any]
    holds_edges: bool = False
    location: Callable[[Path], str] = lambda folder: str(folder / "output")
    without: tuple[str, ...] = ()


WRITERS = {
    "id-with-value": Writer(text.IdWithValue),
    "edge-list": Writer(text.EdgeListOutput, True, without=("command",)),
    "csv": Writer(tabular.CsvOutput),
    "json": Writer(tabular.JsonOutput),
    "parquet": Writer(tabular.ParquetOutput),
    "orc": Writer(tabular.OrcOutput),
    "table": Writer(tabular.TableOutput, location=lambda _: f"graph_{uuid.uuid4().hex}"),
    "adjacency-list": Writer(text.AdjacencyListOutput, True),
    "json-adjacency": Writer(text.JsonAdjacencyOutput, True),
    "json-base64": Writer(text.JsonBase64Output, True),
    "graphviz": Writer(text.GraphvizOutput, True),
    "sequence-file": Writer(tabular.SequenceFileOutput, without=("connect",)),
    "hadoop": Writer(partial(tabular.HadoopOutput, _TEXT_OUTPUT), without=("connect", "command")),
    "accumulo": Writer(
        partial(accumulo.AccumuloEdgeOutputFormat, visibility=""),
        True,
        lambda folder: f"embedded://{folder}/store.db/graph",
        ("command", *_PARALLEL_EDGES),
    ),
}


def flat_rows(graph: sg.Graph) -> DataFrame:
    return graph.edges.selectExpr("src AS id", "dst AS value")


def valued_vertices(graph: sg.Graph) -> DataFrame:
    return graph.vertices.selectExpr("id", "0.5D AS value")


def counted(graph: sg.Graph) -> DataFrame:
    return graph.spark.range(1).selectExpr("id", f"{graph.vertex_count + graph.edge_count} AS n")


def _prepare_writer(name: str, spark: SparkSession, given: Inputs, folder: Path) -> Run:
    return _writing(name, spark, given, WRITERS[name].location(folder))


def _writing(name: str, spark: SparkSession, given: Inputs, location: str) -> Run:
    writer = WRITERS[name]

    def python() -> None:
        edges, output = spark.read.parquet(str(given.edges)), writer.format(location)
        if not writer.holds_edges:
            sg.write(edges.selectExpr("src AS id", "dst AS value"), output)
            return
        with sg.Graph.from_edges(edges) as graph:
            sg.write(sg.Graph(valued_vertices(graph), edges), output)

    rows = valued_vertices if writer.holds_edges else flat_rows
    output = ["--output", location, "--output-format", name]
    return Run(python, [f"{__name__}:{rows.__name__}", *edges_flags(given.edges), *output])


Source = Callable[[SparkSession, Inputs, Path], Any]


class Reader(NamedTuple):
    """``source`` makes the input, and gives its location. ``name`` is the command's for it."""

    format: Callable[..., Any]
    source: Source
    without: tuple[str, ...] = ()
    options: Mapping[str, Any] = {}
    role: str = "edges"
    name: str | None = None


def _file(name: str) -> Source:
    return lambda spark, given, folder: file_of(given, name)


def _written(name: str) -> Source:
    """For the formats that only sparkgraph writes here."""

    def source(spark: SparkSession, given: Inputs, folder: Path) -> str:
        _writing(name, spark, given, location := WRITERS[name].location(folder)).python()
        return location

    return source


def _table(spark: SparkSession, given: Inputs, folder: Path) -> str:
    spark.catalog.createTable(name := WRITERS["table"].location(folder), str(given.edges))
    return name


def _vertex_count(spark: SparkSession, given: Inputs, folder: Path) -> int:
    return given.edge_count // 10


_NUMBERS, _GENERATED = ("strings",), {"edges_per_vertex": 10}
READERS = {
    "edge-list": Reader(text.EdgeList, _file("edges.tsv")),
    "edge-list-gzip": Reader(text.EdgeList, _file("edges.tsv.gz"), name="edge-list"),
    "vertex-list": Reader(text.VertexList, _file("vertices.csv"), _NUMBERS, role="vertices"),
    "csv": Reader(tabular.CsvInput, _file("edges.csv")),
    "json": Reader(tabular.JsonInput, _file("edges.json")),
    "parquet": Reader(tabular.ParquetInput, lambda spark, given, folder: given.edges),
    "orc": Reader(tabular.OrcInput, _file("edges.orc")),
    "table": Reader(tabular.TableInput, _table),
    "matrix-market": Reader(text.MatrixMarket, _file("graph.mtx"), _NUMBERS),
    "dimacs": Reader(text.Dimacs, _file("graph.gr"), _NUMBERS),
    "graphalytics": Reader(text.Graphalytics, _file("graph.e"), _NUMBERS),
    "metis": Reader(text.Metis, _file("graph.metis"), _NUMBERS),
    "graphml": Reader(text.GraphML, _file("graph.graphml"), _ON_THE_DRIVER),
    "gml": Reader(text.Gml, _file("graph.gml"), _ON_THE_DRIVER),
    "gexf": Reader(text.Gexf, _file("graph.gexf"), _ON_THE_DRIVER),
    "pajek": Reader(text.Pajek, _file("graph.net"), _ON_THE_DRIVER),
    "adjacency-list": Reader(text.AdjacencyList, _file("adjacency.txt"), _NUMBERS),
    "json-adjacency": Reader(text.JsonAdjacency, _file("adjacency.json"), _NUMBERS),
    "json-base64": Reader(text.JsonBase64, _written("json-base64"), _NUMBERS),
    # It is also the reader of any other Hadoop InputFormat.
    "sequence-file": Reader(
        tabular.SequenceFileInput,
        _written("sequence-file"),
        ("connect", *_NUMBERS),
        {"schema": "src long, dst long"},
    ),
    "accumulo": Reader(accumulo.AccumuloEdgeInputFormat, _written("accumulo"), _PARALLEL_EDGES),
    "pseudo-random": Reader(generated.PseudoRandomVertices, _vertex_count, (), _GENERATED),
    "watts-strogatz": Reader(generated.WattsStrogatz, _vertex_count, (), _GENERATED),
}


def _prepare_reader(name: str, spark: SparkSession, given: Inputs, folder: Path) -> Run:
    reader = READERS[name]
    location = reader.source(spark, given, folder)

    def python() -> None:
        inputs = {reader.role: reader.format(location, **reader.options)}
        with sg.read_graph(spark, **inputs) as graph:
            counted(graph)

    flag = "--edge-format" if reader.role == "edges" else "--vertex-format"
    command = [f"{__name__}:counted", f"--{reader.role}", location, flag, reader.name or name]
    return Run(python, command + [f"--set={key}={value}" for key, value in reader.options.items()])


FORMATS = [
    Work(f"{verb}-{name}", kind, partial(prepare, name), row.without)
    for verb, kind, prepare, rows in [
        ("read", "reader", _prepare_reader, READERS),
        ("write", "writer", _prepare_writer, WRITERS),
    ]
    for name, row in rows.items()
]
