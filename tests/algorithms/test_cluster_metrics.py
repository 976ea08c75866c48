"""The metrics of clusters, against NetworkX's of the graphs that their members induce."""

import random

import networkx as nx
import pytest
from pyspark.sql import Row
from pyspark.sql.types import LongType

import sparkgraph as sg
from sparkgraph.algorithms.records import cluster_metrics
from sparkgraph.algorithms.structure.links import counting
from tests.algorithms.conftest import random_cases
from tests.algorithms.test_bridges import sparse_parts, without_direction
from tests.graphs import LocalGraph, by_id, network

KITE = [(1, 2), (2, 3), (3, 1), (3, 4), (4, 3), (4, 4), (4, 5), (5, 6), (6, 7)]


def metrics(graph, labels, multigraph=None):
    """In this process, with the vertex columns that Spark would prepare."""
    first = {label: id for id, label in sorted(labels.items(), reverse=True) if label is not None}
    vertices = {id: {"first": first.get(label), "label": label} for id, label in labels.items()}
    graph = LocalGraph(graph.edges, vertices, graph.directed, graph.blocks, graph.hubs, graph.room)
    program = cluster_metrics._program(counting(multigraph, graph.directed), LongType())
    return by_id(graph.run(program).vertices)


def of_networkx(twin, labels):
    twin.remove_edges_from(list(nx.selfloop_edges(twin)))
    expected = {}
    for label in set(labels.values()) - {None}:
        part = twin.subgraph(id for id in labels if labels[id] == label).copy()
        density = pytest.approx(nx.density(part)) if len(part) > 1 else None
        most = max(degree for _, degree in part.degree)
        expected[label] = len(part), part.size(), density, most, len(list(nx.bridges(part)))
    return expected


@pytest.mark.parametrize("blocks", [1, 3])
def test_only_the_edges_between_two_members_count(blocks):
    graph, labels = (
        LocalGraph(KITE, blocks=blocks),
        {1: 0, 2: 0, 3: 0, 4: 0, 5: 8, 6: None, 7: None},
    )
    assert metrics(graph, labels) == {0: (4, 4, 4 / 6, 3, 1), 8: (1, 0, None, 0, 0)}
    assert metrics(graph, labels, multigraph=True)[0] == (4, 5, 5 / 6, 4, 0)


def test_metrics_are_those_of_networkx(hub_edges):
    for n, (graph, twin) in enumerate(random_cases(14, most=20)):
        draw, multigraph = random.Random(n), [None, True, False, None][n % 4]
        labels = {id: draw.choice([7, 7, 7, 7, 1, 1, -2, None]) for id in twin}
        labels[min(twin)] = 7
        expected = of_networkx(without_direction(twin, multigraph), labels)
        assert metrics(graph, labels, multigraph) == expected
    assert any(hub_edges)


def test_clusters_too_large_for_a_task_are_split_into_their_components():
    edges = sparse_parts(0, [300, *[4, 8] * 40])
    twin = network((), edges, directed=False)
    parts = sorted(nx.connected_components(twin), key=len, reverse=True)
    labels = {id: max(n, 40) for n, part in enumerate(parts) for id in part}
    graph = LocalGraph(edges, directed=False, blocks=3, room=30_000)
    found = metrics(graph, labels)
    assert found == of_networkx(twin, labels)
    assert sum(each[-1] for each in found.values()) == len(sg.bridges(graph).collect())


@pytest.mark.connect
@pytest.mark.oldest
def test_on_spark_the_label_keeps_its_name_and_type(spark):
    labels = spark.sql(
        "SELECT /*+ COALESCE(1) */ * FROM VALUES ('a', 0.5d), ('b', 0.5d), ('c', double('nan')), "
        "('d', 2d) t(id, `my.cluster`)"
    )
    with sg.testing.graph(spark, [("a", "b"), ("b", "c"), ("d", "e")]) as graph:
        found = sg.cluster_metrics(graph, labels)
    assert found.schema.simpleString() == (
        "struct<my.cluster:double,size:bigint,edges:bigint,density:double,max_degree:bigint,"
        "bridges:bigint>"
    )
    assert by_id(found) == {0.5: (2, 1, 1, 1, 1), 2: (1, 0, None, 0, 0)}


def test_on_two_blocks_with_labels_that_cannot_pass_through_python(spark, by_reference):
    a, b, c = (Row(key=n) for n in range(3))
    edges = spark.createDataFrame([(a, b), (b, c)], "src struct<key:int>, dst struct<key:int>")
    vertices = spark.range(0, 3, 1, 1).selectExpr(
        "named_struct('key', int(id)) AS id", "make_dt_interval(0, 0, 0, int(sign(id))) AS age"
    )
    with sg.Graph(vertices, edges.coalesce(1), settings=sg.Settings(blocks=2)) as graph:
        found = sg.cluster_metrics(graph, "AGE")
    assert by_id(found.selectExpr("int(age)", "size", "bridges")) == {0: (1, 0), 1: (2, 1)}


def test_without_a_cluster_there_is_no_row(spark):
    with sg.Graph.from_edges(spark.sql("SELECT 'a' src, 'b' dst WHERE false")) as empty:
        assert sg.cluster_metrics(empty, "id").collect() == []
    with sg.testing.graph(spark, [(1, 2)]) as graph:
        found = sg.cluster_metrics(graph, {1: None})
    assert (found.columns[0], found.collect()) == ("label", [])


def test_labels_may_not_be_named_as_a_metric(spark):
    graph = sg.testing.graph(spark, [(1, 2)], {1: {"Size": 1}})
    with pytest.raises(sg.ArgumentError, match=r"column 'Size'.*Rename it"):
        sg.cluster_metrics(graph, "size")
