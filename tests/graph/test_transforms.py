"""Graphs made of graphs, and to and from other libraries."""

from collections import Counter

import networkx as nx
import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from tests.graphs import by_id, network, random_graph

EDGES = [(1, 2, 1.0), (1, 2, 2.0), (2, 1, 4.0), (2, 3, 8.0), (3, 4, 16.0), (5, 5, 32.0)]


@pytest.fixture(scope="module")
def graph(spark):
    with sg.testing.graph(
        spark, EDGES, {id: {"the.name": f"v{id}"} for id in range(1, 7)}
    ) as graph:
        yield graph


def contents(graph):
    ids = sorted(row.id for row in graph.vertices.collect())
    return ids, sorted(map(tuple, graph.edges.collect()))


@pytest.mark.connect
@pytest.mark.oldest
def test_filters_and_reversal(graph):
    kept = graph.filter_vertices("id != 3").filter_edges(F.col("weight") > 1).drop_lone_vertices()
    assert contents(kept.reverse()) == ([1, 2, 5], [(1, 2, 4.0), (2, 1, 2.0), (5, 5, 32.0)])
    assert kept.vertex_columns == ["id", "the.name"]
    assert contents(graph) == ([*range(1, 7)], EDGES)


def test_simplify(spark, graph):
    assert contents(graph.simplify()) == ([*range(1, 7)], [(1, 2), (2, 1), (2, 3), (3, 4)])
    merged = sg.testing.graph(spark, EDGES, directed=False).simplify({"weight": F.sum("weight")})
    assert (contents(merged)[1], merged.directed) == ([(1, 2, 7.0), *EDGES[3:5]], False)
    with pytest.raises(sg.ArgumentError, match="aggregates by name"):
        graph.simplify({"weight": "sum"})


@pytest.mark.connect
def test_triplets(graph):
    rows = sorted(map(tuple, graph.triplets().collect()))
    assert rows == [((a, f"v{a}"), (a, b, w), (b, f"v{b}")) for a, b, w in EDGES]


@pytest.mark.connect
def test_ends_of_other_names(spark):
    calls = spark.sql("SELECT 7 AS minutes, 'b' AS `to.x`, 'a' AS From")
    graph = sg.Graph.from_edges(calls, src="from", dst="to.x")
    assert (graph.edge_columns, contents(graph)[1]) == (["src", "dst", "minutes"], [("a", "b", 7)])
    turned = sg.Graph.from_edges(graph.edges, src="dst", dst="src")
    assert contents(turned)[1] == [("b", "a", 7)]
    for edges, ends, message in [
        (calls, {"src": "from"}, "no column 'dst'"),
        (calls, {"src": "from", "dst": "FROM"}, "both name 'From'"),
        (graph.edges, {"src": "minutes"}, "'src' that is no end"),
    ]:
        with pytest.raises(sg.ArgumentError, match=message):
            sg.Graph.from_edges(edges, **ends)


@pytest.mark.connect
@pytest.mark.oldest
def test_with_vertices(spark, graph):
    frame = spark.sql("VALUES ('one', 1, 0.5D), ('two', 2, NULL)").toDF("THE.NAME", "ID", "risk")
    joined = graph.with_vertices(frame)
    assert (joined.vertex_columns, contents(joined)[1]) == (["id", "THE.NAME", "risk"], EDGES)
    absent = dict.fromkeys(range(3, 7), (None, None))
    assert by_id(joined.vertices) == {1: ("one", 0.5), 2: ("two", None), **absent}


@pytest.mark.parametrize("directed", [True, False])
def test_contract(spark, directed):
    vertices, edges = random_graph(3)
    ends = [(a % 3, b % 3) if directed else tuple(sorted((a % 3, b % 3))) for a, b, _ in edges]
    weights = Counter()
    for pair, (_, _, weight) in zip(ends, edges, strict=True):
        weights[pair] += weight
    with sg.testing.graph(spark, edges, vertices, directed=directed) as graph:
        groups = graph.contract(graph.vertices.selectExpr("id", "pmod(id, 3) AS community"))
        assert by_id(groups.vertices) == Counter(id % 3 for id in vertices)
        assert contents(groups)[1] == sorted((*p, n, weights[p]) for p, n in Counter(ends).items())
        assert groups.directed == directed


@pytest.mark.parametrize(
    ("method", "rows", "message"),
    [
        ("with_vertices", "(1, 1), (9, 1)", "names 9, which is not a vertex"),
        ("with_vertices", "(1, 1), (NULL, 1)", "names null, which is not a vertex"),
        ("with_vertices", "(1, 1), (1, 2)", "1 .*(twice|more than once)"),
        ("with_vertices", "('1', 1)", "id in frame is string"),
        ("contract", "(1, 1), (2, 1), (3, 1), (4, 1), (5, 1)", "no label for 6"),
        ("contract", "(1, 1), (1, 2)", "1 .*(twice|more than once)"),
    ],
)
def test_values_that_do_not_fit_the_vertices_are_named(spark, graph, method, rows, message):
    with pytest.raises(sg.SparkGraphError, match=message):
        contents(getattr(graph, method)(spark.sql(f"VALUES {rows}").toDF("id", "label")))


@pytest.mark.parametrize(("hops", "direction"), [(0, "all"), (2, "all"), (2, "out"), (1, "in")])
def test_neighborhood(spark, hops, direction):
    vertices, edges = random_graph(0)
    twin, source = network(vertices, edges), edges[0][1]
    walked = {"out": twin, "in": twin.reverse(), "all": twin.to_undirected()}[direction]
    near = twin.subgraph(nx.ego_graph(walked, source, hops))
    found = sg.testing.graph(spark, edges, vertices).neighborhood(
        source, hops=hops, direction=direction
    )
    assert contents(found) == (sorted(near), sorted(near.edges(data="weight")))


@pytest.mark.parametrize(
    "original",
    [
        pytest.param(nx.karate_club_graph(), marks=pytest.mark.oldest),
        nx.grid_2d_graph(2, 3, create_using=nx.DiGraph),
        network(["lone"], [("a", "b", 1.5), ("a", "b", 2.5), ("b", "b", 1.0)]),
        nx.Graph(),
    ],
    ids=["attributes", "tuples", "parallel", "empty"],
)
def test_to_networkx_and_back(spark, original):
    with sg.Graph.from_networkx(spark, original) as graph:
        back = graph.to_networkx()
    assert type(back) is type(original)
    assert dict(back.nodes(data=True)) == dict(original.nodes(data=True))
    assert nx.utils.edges_equal(back.edges(data=True), original.edges(data=True))


@pytest.mark.oldest
def test_bytes_inside_an_id_become_a_node(spark):
    kind = "struct<key: binary>"
    edges = spark.createDataFrame([((b"a",), (b"b",))], f"src {kind}, dst {kind}")
    with sg.Graph.from_edges(edges) as graph:
        assert list(graph.to_networkx().edges) == [((b"a",), (b"b",))]


def test_what_does_not_convert_is_named(spark, graph):
    with pytest.raises(sg.GraphError, match="raise limit from 11"):
        graph.to_networkx(limit=11)
    with pytest.raises(sg.ArgumentError, match="nodes must be of one type"):
        sg.Graph.from_networkx(spark, nx.Graph([(1, "a")]))
    with pytest.raises(sg.ArgumentError, match="attribute 'src'"):
        sg.Graph.from_networkx(spark, nx.Graph([(1, 2, {"src": 3})]))
    with pytest.raises(sg.ArgumentError, match="must be a GraphFrame, not"):
        sg.Graph.from_graphframe(graph.edges)
