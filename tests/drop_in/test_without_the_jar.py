"""Where the drop-in differs from GraphFrames, what it refuses, and other kinds of session."""

import importlib
import inspect
import logging
from unittest import mock

import graphframes
import networkx as nx
import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes import GraphFrame, examples
from sparkgraph.graphframes.graphframe import RandomWalkEmbeddings
from sparkgraph.graphframes.lib import AggregateMessages, Pregel
from tests.graphs import by_id, network, random_graph, stored

CHAIN = [(1, 2), (2, 3), (3, 4)]


def frame(spark, edges, ids=range(1, 5)):
    def rows(values):
        return spark.sql(f"VALUES {', '.join(map(repr, values))}")

    return GraphFrame(rows(ids).toDF("id"), rows(edges).toDF(*["src", "dst", "w"][: len(edges[0])]))


def column(rows):
    return sorted(value for (value,) in rows.collect())


@pytest.mark.parametrize(
    "path",
    [
        "graphframe.GraphFrame",
        "graphframe.AggregateNeighbors",
        "lib.Pregel",
        "lib.AggregateMessages",
        "pg.PropertyGraphFrame",
        "pg.VertexPropertyGroup",
        "pg.EdgePropertyGroup",
    ],
)
def test_every_method_takes_the_same_arguments(path):
    module, name = path.split(".")
    theirs, ours = (
        getattr(importlib.import_module(f"{package}.{module}"), name)
        for package in (graphframes.__name__, "sparkgraph.graphframes")
    )
    fields = getattr(ours, "__dataclass_fields__", ())
    for member in (n for n in dir(theirs) if not n.startswith("_") and n not in fields):
        original, copy = (inspect.getattr_static(each, member) for each in (theirs, ours))
        if inspect.isfunction(original) and member not in (
            "svdPlusPlus",
            "powerIterationClustering",
        ):
            wanted, given = (inspect.signature(f).parameters.values() for f in (original, copy))
            for a, b in zip(wanted, list(given)[: len(wanted)], strict=True):
                assert a.name == b.name, member
                assert a.default is a.empty or repr(a.default) == repr(b.default), member


@pytest.mark.connect
@pytest.mark.oldest
@pytest.mark.executors
def test_a_program_in_any_session(spark):
    """The edges through 9, which is no vertex, count for nothing."""
    graph = frame(spark, [(1, 2), (2, 3), (3, 1), (3, 9), (9, 4), (2, 9), (9, 1)])
    assert by_id(graph.connectedComponents()) == {1: 1, 2: 1, 3: 1, 4: 4}
    ranks = graph.pageRank(maxIter=2).vertices
    assert by_id(ranks) == pytest.approx({**dict.fromkeys((1, 2, 3), 4 / 3.15), 4: 0.6 / 3.15})
    assert by_id(graph.shortestPaths([1])) == {1: {1: 0}, 2: {1: 2}, 3: {1: 1}, 4: {}}
    assert column(graph.bfs("id = 2", F.col("id") == 1).select("v1.id")) == [3]
    assert column(graph.all_paths("id = 2", "id < 3").select("path")) == [[2, 3, 1]]
    assert graph.find("(a)-[]->(b); !(b)-[]->(a)").count() == 3
    moved = (
        graph.pregel.setMaxIter(2)
        .withVertexColumn("x", F.col("id"), Pregel.msg())
        .sendMsgToDst(Pregel.src("x"))
        .aggMsgs(F.max(Pregel.msg()))
        .run()
    )
    assert by_id(moved.select("id", "x")) == {1: 2, 2: 3, 3: 1, 4: None}


def test_bfs_gives_all_paths_of_the_least_length(spark):
    ladder = [(n, m, 0) for n in range(10) for m in range(n // 2 * 2 + 2, n // 2 * 2 + 4)]
    lengths = set()
    for vertices, edges in ((list(range(12)), ladder + ladder[:1]), *map(random_graph, (0, 5))):
        twin, starts, targets = network(vertices, edges), vertices[:2], vertices[-2:]
        paths = [p for s in starts for p in nx.all_simple_edge_paths(twin, s, targets, 6)]
        least = min(map(len, paths), default=0)
        conditions = (F.col("id").isin(each) for each in (starts, targets))
        found = frame(spark, edges, vertices).bfs(*conditions, maxPathLength=6).collect()
        expected = [[edge[:2] for edge in path] for path in paths if len(path) == least]
        assert sorted([edge[:2] for edge in row[1::2]] for row in found) == sorted(expected)
        for row in found:
            assert [v.id for v in row[::2]] == [row.e0.src, *(edge.dst for edge in row[1::2])]
        lengths.add(least)
    assert len(lengths - {0}) > 1


def test_too_few_iterations_split_no_component(spark):
    ring = frame(spark, [*CHAIN, (4, 1)])
    assert set(by_id(ring.stronglyConnectedComponents(1)).values()) == {1}
    assert set(by_id(ring.connectedComponents("GraphX", max_iter=1)).values()) == {1}


def test_pagerank_keeps_each_edge_once_and_replaces_its_columns(spark):
    graph = frame(spark, [(1, 2), (1, 2), (1, 3), (1, 4)]).pageRank(maxIter=1).pageRank(maxIter=1)
    assert (graph.vertices.columns, graph.edges.columns[2:]) == (["id", "pagerank"], ["weight"])
    assert column(graph.edges.select("weight")) == [0.25] * 4


def test_a_source_may_be_repeated(spark):
    found = by_id(frame(spark, CHAIN).parallelPersonalizedPageRank(0.5, [3, 3], 1).vertices)
    assert [list(found[id]) for id in (2, 3, 4)] == [[0, 0], [0.5, 0.5], [0.5, 0.5]]


def test_labels_of_text_ids(spark):
    graph = frame(spark, [("c", "b")], "abc")
    assert by_id(graph.connectedComponents()) == {"a": 0, "b": 1, "c": 1}
    assert by_id(graph.connectedComponents(useLabelsAsComponents=True))["c"] == "b"
    assert by_id(graph.labelPropagation(1, "graphframes")) == {"a": "a", "b": "c", "c": "c"}


def test_long_cycles_are_found(spark):
    ring = frame(spark, [(n, (n + 1) % 12) for n in range(12)], range(12))
    assert column(ring.detectingCycles().sort("id")) == [[*range(12), 0]]


def test_a_null_condition_is_false(spark):
    graph, at_four = frame(spark, CHAIN), "nullif({}, 2) = 4"
    assert column(graph.all_paths("id = 1", at_four.format("id")).select("path")) == [[1, 2, 3, 4]]
    walks = graph.aggregate_neighbors("id = 1", ["n"], ["0"], ["n + dst"], 3, at_four.format("dst"))
    assert walks.collect() == [(9, 4, 3)]


def test_each_aggregate_comes_once(spark):
    message = AggregateMessages.msg
    found = frame(spark, [(1, 3), (2, 3)]).aggregateMessages(
        [F.min(message), F.max(message)], sendToDst=AggregateMessages.src["id"]
    )
    assert found.collect() == [(3, 1, 2)]


def test_a_sound_program_logs_no_error(spark, monkeypatch):
    records = []
    monkeypatch.setattr(logging.Logger, "callHandlers", lambda _, r: records.append(r))
    program = frame(spark, CHAIN).pregel.withVertexColumn("x", "id", Pregel.msg()).setMaxIter(1)
    found = program.sendMsgToSrc(Pregel.dst("x")).aggMsgs(F.max(Pregel.msg())).run()
    assert by_id(found.select("id", "x")) == {1: 2, 2: 3, 3: 4, 4: None}
    assert [each.msg for each in records if each.levelno >= logging.ERROR] == []


@pytest.mark.classic
def test_caches_stay_as_they_were(spark):
    graph = frame(spark, CHAIN).cache()
    graph.validate()
    before = stored(spark)
    program = graph.pregel.withVertexColumn("x", "0", "x + 1").sendMsgToDst("1").setMaxIter(2)
    for result in (program.aggMsgs("count(*)").run(), graph.k_core()):
        assert result.unpersist().count() == 4
    assert graph.vertices.storageLevel.useMemory
    assert len(stored(spark) - before) <= 2  # Before Spark 4 a result is a checkpoint.
    graph.unpersist()


@pytest.mark.parametrize("method", ["cache", "persist", "unpersist"])
def test_caching_is_left_out_on_serverless_compute_alone(spark, monkeypatch, method):
    graph = frame(spark, CHAIN)
    refusal = RuntimeError("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported.")
    refuse = mock.Mock(side_effect=[refusal, RuntimeError("The session has stopped.")])
    monkeypatch.setattr(type(graph.edges), method, refuse)
    assert getattr(graph, method)().edges is graph.edges
    with pytest.raises(RuntimeError, match="has stopped"):
        getattr(graph, method)()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda g: g.svdPlusPlus(), NotImplementedError, "ALS"),
        (lambda g: g.powerIterationClustering(2, 5), NotImplementedError, "louvain"),
        (RandomWalkEmbeddings, NotImplementedError, "Word2Vec"),
        (lambda g: examples.Graphs(None), NotImplementedError, "GraphFrame"),
        (lambda g: GraphFrame(g.edges, g.edges), ValueError, "need a column 'id'"),
        (lambda g: g.pageRank(maxIter=1, tol=0.1), AssertionError, "Exactly one"),
        (lambda g: g.pageRank(sourceId=9, maxIter=1), ValueError, "9 is not a vertex"),
        (lambda g: g.connectedComponents("quick"), ValueError, "one of graphframes"),
        (lambda g: g.bfs("id = 1", "id = 2", maxPathLength=-1), ValueError, "at least 0"),
        (lambda g: g.all_paths("id < 3", "id = 4", limit=1), sg.GraphError, "raise limit"),
        (lambda g: g.aggregateMessages([], "1"), TypeError, "aggCol is empty"),
        (lambda g: g.aggregateMessages("count(*)"), ValueError, "no message"),
        (lambda g: g.pregel.run(), ValueError, "needs withVertexColumn"),
        (lambda g: g.find("!(a)-[]-(b)"), ValueError, "can be negated"),
        (lambda g: GraphFrame(g.vertices.limit(1), g.edges).validate(), ValueError, "ends at"),
        (lambda g: GraphFrame(g.nodes.union(g.nodes), g.edges).k_core(), sg.GraphError, "listed"),
    ],
)
def test_what_is_refused(spark, call, kind, message):
    with pytest.raises(kind, match=message):
        call(frame(spark, CHAIN))
