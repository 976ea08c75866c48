"""How inputs combine into a graph."""

import logging

import pyarrow as pa
import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T

import sparkgraph as sg
from sparkgraph.adapters import text
from sparkgraph.io import Filtered, ReverseEdgeDuplicator, VertexInputFormat
from sparkgraph.io.records import Batcher
from tests.inputs.helpers import Listed, edges_of, rows


def contents(spark, **inputs):
    with sg.read_graph(spark, **inputs) as graph:
        return rows(graph.vertices), rows(graph.edges)


@pytest.mark.connect
@pytest.mark.oldest
def test_edge_inputs_unite_and_meet_vertex_values(spark, save):
    vertices = text.VertexList(save("1\t0.5\n007\t1.5\n7\t2.5\n", "v"))
    edges = [text.EdgeList(save("1 7 3\n", "e")), spark.sql("SELECT 7 AS src, 1 AS dst")]
    assert contents(spark, vertices=vertices, edges=edges) == (
        [("007", 1.5), ("1", 0.5), ("7", 2.5)],
        [("1", "7", 3.0), ("7", "1", None)],
    )


def test_an_end_that_the_vertex_input_lacks(spark, save):
    inputs = {"vertices": text.VertexList(save("1 5\n")), "edges": Listed([(1, 2)])}
    with pytest.raises(sg.GraphError, match="2"):
        contents(spark, **inputs)
    assert contents(spark, **inputs, missing="create") == ([(1, 5), (2, None)], [(1, 2)])


@pytest.mark.parametrize("role", ["vertices", "edges"])
def test_records_of_one_vertex_join_their_edges_and_targets_are_created(spark, save, role):
    source = text.AdjacencyList(save("1 9 2\n1 9 3\n2 8\n"), value_type="int")
    assert contents(spark, **{role: source}) == ([(1, 9), (2, 8), (3, None)], [(1, 2), (1, 3)])


def test_records_of_one_vertex_must_agree_on_its_value(spark, save):
    with pytest.raises(sg.GraphError, match="41"):
        contents(spark, vertices=text.AdjacencyList(save("41 9\n41 8\n"), value_type="int"))


def test_nothing_to_infer_a_schema_from(spark, save):
    nothing = text.EdgeList(save("", "e"))
    lone = text.VertexList(save("ann\n", "v"))
    assert contents(spark, vertices=lone, edges=nothing) == ([("ann",)], [])
    assert contents(spark, vertices=lone) == ([("ann",)], [])
    with sg.read_graph(spark, edges=nothing) as graph:
        ranks = sg.pagerank(graph)
    assert (ranks.columns, ranks.count()) == (["id", "rank"], 0)


def test_shortest_paths_asks_which_column_is_the_weight(spark, save):
    source = text.EdgeList(save("road_id,from,to,km\n9,a,b,2.5\n"))
    with sg.read_graph(spark, edges=source) as graph, pytest.raises(sg.SparkGraphError, match="km"):
        sg.shortest_paths(graph, "a")


def test_an_undirected_input_in_a_directed_graph_goes_both_ways(spark, save):
    matrix = text.MatrixMarket(
        save("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n2 2\n")
    )
    assert contents(spark, edges=[matrix, Listed([(1, 4)])]) == (
        [(1,), (2,), (3,), (4,)],
        [(1, 2), (1, 4), (2, 1), (2, 2)],
    )


@pytest.mark.connect
@pytest.mark.oldest
def test_a_filter_sees_a_reversed_edge_as_one_of_its_own(spark):
    doubled = ReverseEdgeDuplicator(
        Listed([(1, 2, "a"), (3, 3, "b")], schema="src long, dst long, `k.y` string")
    )
    source = Filtered(doubled, drop=lambda edge: edge.src == 1)
    assert edges_of(spark, source) == [(2, 1, "a"), (3, 3, "b"), (3, 3, "b")]


def test_a_dropped_vertex_takes_its_edges_along(spark, save):
    source = Filtered(text.AdjacencyList(save("1 2\n2 3\n3 1\n")), where=F.col("id") != 2)
    assert contents(spark, vertices=source, missing="drop") == ([(1,), (3,)], [(3, 1)])


def test_skipped_lines_are_a_warning_if_nobody_asks(spark, save, caplog):
    edges_of(spark, text.EdgePairs(save("1 2\n100%\n"), skip_bad_lines=True))
    assert [
        (r.levelno, r.getMessage()[:18]) for r in caplog.records if r.name == "sparkgraph.io"
    ] == [(logging.WARNING, "Skipped 1 bad line")]


class WithoutEdges(VertexInputFormat):
    schema = "id long"

    def get_splits(self, hint):
        return []

    def create_vertex_reader(self, split):
        return []


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "no input"),
        ({"edges": []}, "empty list"),
        ({"edges": 7}, r"EdgeList\(path\)"),
        ({"vertices": Listed()}, "Pass it as edges="),
        ({"vertices": WithoutEdges()}, "need a column 'edges'"),
        ({"edges": Listed(schema="a long, b long")}, "no column 'src'"),
        ({"edges": Listed(schema="src lung")}, "schema of Listed"),
        ({"edges": Listed(n for n in ())}, "cannot be sent to tasks"),
        pytest.param(
            {"edges": Filtered(Listed(), where="km > 1")}, "km", marks=pytest.mark.connect
        ),
        ({"edges": [Listed(), Listed(schema="src binary, dst binary")]}, "bigint and binary"),
        ({"edges": [Listed(schema=f"src int, dst int, w {t}") for t in ("int", "string")]}, "'w'"),
    ],
)
def test_inputs_that_cannot_work(spark, inputs, message):
    with pytest.raises(sg.SparkGraphError, match=message):
        sg.read_graph(spark, **inputs)


def test_a_readers_error_surfaces_as_itself(spark):
    class Broken(Listed):
        def create_edge_reader(self, split):
            raise ConnectionError("the store is down")

    with pytest.raises(ConnectionError, match="the store is down"):
        contents(spark, edges=Broken([]))


EDGES = T.ArrayType(T.StructType().add("dst", "long").add("weight", "double"))
RECORDS = Batcher(T.StructType().add("id", "long").add("edges", EDGES), "Mine")


@pytest.mark.oldest
def test_records_and_batches_mix_and_small_ones_are_joined():
    arrow = pa.table({"edges": pa.nulls(1, RECORDS.schema[1].type), "id": pa.array([3], pa.int8())})
    (batch,) = RECORDS.batches([(1, [(2, 0.5), {"dst": 3}]), {"id": 2}, arrow])
    edges = [{"dst": 2, "weight": 0.5}, {"dst": 3, "weight": None}]
    assert batch.to_pydict() == {"id": [1, 2, 3], "edges": [edges, None, None]}
    assert [each.num_rows for each in RECORDS.batches([(1, [])] * 25_000)] == [10_000, 10_000, 5000]


@pytest.mark.parametrize(
    "record",
    [
        (1.5, []),
        ("7", []),
        (2**63, []),
        (1,),
        (1, [], 2),
        {"ID": 1},
        (1, [(2.5, 0)]),
        (1, [2]),
        (1, "ab"),
        None,
    ],
    ids=repr,
)
def test_a_record_is_never_bent_to_fit(record):
    with pytest.raises(sg.InputError, match="Mine gave the record") as caught:
        list(RECORDS.batches([(0, [])] * 5 + [record] + [(0, [])] * 5))
    assert repr(record) in str(caught.value)


def test_a_batch_is_never_bent_to_fit():
    with pytest.raises(sg.InputError, match=r"columns \['id'\]"):
        list(RECORDS.batches([pa.table({"id": [1]})]))
