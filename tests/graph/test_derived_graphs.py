"""A graph of another graph's frames neither copies them nor checks what is known."""

import pytest

import sparkgraph as sg
from tests.graphs import jobs_of

pytestmark = pytest.mark.connect


@pytest.fixture(scope="module")
def graph(spark):
    with sg.testing.graph(spark, [(1, 2, 1.0), (2, 3, 2.0)], [1, 2, 3, 4]) as graph:
        assert (graph.vertices.count(), graph.edges.count()) == (4, 2)
        yield graph


@pytest.mark.parametrize(
    ("derive", "most"),
    [
        (lambda graph: sg.Graph(graph.vertices, graph.edges), 0),
        (lambda graph: graph.reverse(), 0),
        (lambda graph: graph.filter_edges("weight > 1"), 3),
    ],
    ids=["same", "reverse", "filter_edges"],
)
def test_it_takes_few_jobs(graph, derive, most):
    with derive(graph) as derived:
        assert jobs_of(lambda: (derived.edges, derived.vertices)) <= most


def test_it_outlives_both_graphs(spark, as_cluster):
    with sg.Graph.from_edges(spark.range(20_000).selectExpr("id AS src", "0 AS dst")) as star:
        turned = star.reverse()
        edges = turned.edges
    assert (turned.vertex_count, turned.edge_count) == (20_000, 20_000)
    turned.close()
    assert edges.where("src = 0").count() == 20_000


def test_frames_of_two_graphs_are_checked(graph):
    with pytest.raises(sg.MissingVertex, match="ends at 1"):
        _ = sg.Graph(graph.filter_vertices("id > 1").vertices, graph.edges).edge_count


def test_edges_that_stand_for_vertices_are_checked(spark):
    edges = sg.Graph.from_edges(
        spark.range(2).selectExpr("id AS src", "1L AS dst", "1L AS id")
    ).edges
    with pytest.raises(sg.GraphError, match="listed more than once"):
        _ = sg.Graph(edges, edges).vertex_count
