"""Sources as a DataFrame or a Column, and weights as a Column."""

import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.programs import vertex_sets
from tests.graphs import by_id

EDGES = [(1, 2, 4), (2, 3, 1), (5, 3, 9), (3, 4, 2), (4, 5, 1)]
VERTICES = {1: "s", 2: "x", 3: "x", 4: "t", 5: "s", 6: "t"}

USES = {
    "shortest_paths": lambda g, s: sg.shortest_paths(g, s),
    "repair": lambda g, s: sg.repair_shortest_paths(g, s, sg.shortest_paths(g, 1)),
    "breadth_first_search": lambda g, s: sg.breadth_first_search(g, s),
    "pagerank": lambda g, s: sg.pagerank(g, sources=s, iterations=2),
    "neighborhood": lambda g, s: g.neighborhood(s, direction="out").vertices,
    "paths": lambda g, s: sg.paths(g, s, F.col("value") == "t", shortest=True),
}


@pytest.fixture(scope="module")
def graph(spark):
    with sg.testing.graph(spark, EDGES, VERTICES) as made:
        yield made


def rows(frame):
    return sorted(map(repr, frame.collect()))


@pytest.mark.parametrize("use", USES)
def test_every_form_gives_what_the_list_does(graph, monkeypatch, use):
    expected = rows(USES[use](graph, [1, 5]))
    assert rows(USES[use](graph, F.col("value") == "s")) == expected
    monkeypatch.setattr(vertex_sets, "FEW_IDS", 1)
    assert rows(USES[use](graph, graph.spark.sql("VALUES 1, 5, 1").toDF("ID"))) == expected


@pytest.mark.connect
def test_a_large_set_stays_in_spark(spark, monkeypatch):
    monkeypatch.setattr(vertex_sets, "FEW_IDS", 1)
    monkeypatch.setattr(vertex_sets.Sources, "of", None)
    with sg.testing.graph(spark, EDGES, blocks=2) as graph:
        found = sg.breadth_first_search(graph, F.col("id") % 4 == 1, max_depth=0)
        assert by_id(found.select("id", "depth")) == {1: 0, 2: None, 3: None, 4: None, 5: 0}
        with pytest.raises(sg.ArgumentError, match="The source 0 is not a vertex"):
            sg.shortest_paths(graph, spark.range(3))
        with pytest.raises(sg.ArgumentError, match="There are 5 landmarks"):
            sg.landmark_distances(graph, graph.vertices)


def test_landmarks_and_targets(graph):
    found = sg.landmark_distances(graph, F.col("value") == "t")
    assert by_id(found)[1] == {4: 3.0}
    far = sg.routes(sg.shortest_paths(graph, 1), F.col("distance") > 7)
    assert by_id(far) == {5: (8.0, [1, 2, 3, 4, 5])}


def test_max_depth(graph):
    found = by_id(sg.breadth_first_search(graph, 1, max_depth=2))
    assert found == {1: (0, None), 2: (1, 1), 3: (2, 2), **dict.fromkeys((4, 5, 6), (None, None))}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda spark: F.col("age") > 1, "must be a condition on the columns id, value"),
        (lambda spark: F.col("id"), "must be a condition"),
        (lambda spark: F.col("id") > 9, "The set of sources is empty"),
        (lambda spark: spark.range(1), "The source 0 is not a vertex"),
        (lambda spark: spark.sql("SELECT bigint(NULL) AS id"), "None is not a vertex"),
        (lambda spark: spark.range(1).toDF("key"), "no column 'id'"),
    ],
)
def test_bad_sets(graph, source, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.shortest_paths(graph, source(graph.spark))


@pytest.mark.parametrize(
    "use",
    [
        lambda g, w: sg.shortest_paths(g, 1, weight=w),
        lambda g, w: sg.pagerank(g, weight=w),
        lambda g, w: sg.connected_components(g, weight=w, threshold=0.5),
        lambda g, w: sg.label_propagation(g, weight=w, seeds="value"),
    ],
)
def test_a_weight_may_be_computed(graph, use):
    inverse = 1 / F.col("weight")
    with sg.Graph(graph.vertices, graph.edges.withColumn("w", inverse)) as stored:
        assert rows(use(graph, inverse)) == rows(use(stored, "w"))
        assert graph.last_run.supersteps == stored.last_run.supersteps


def test_bad_weights(graph):
    with pytest.raises(sg.ArgumentError, match="over the columns src, dst, weight"):
        sg.louvain(graph, weight=F.col("km") * 2)
    with pytest.raises(sg.GraphError, match="from 5 to 3 has the weight -4"):
        sg.pagerank(graph, weight=5 - F.col("weight"))
