"""Bridges, in one task, dealt out by component, and by an Euler tour over the blocks."""

import itertools
import random
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from pyspark.sql import Row

import sparkgraph as sg
from sparkgraph.algorithms.structure import bridge_search
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph


def bridges(graph, **options):
    return sorted(map(tuple, sg.bridges(graph, **options).collect()))


def pairs(edges):
    return sorted(tuple(sorted(edge[:2])) for edge in edges)


def without_direction(twin, multigraph):
    """The graph in NetworkX that each value of ``multigraph`` stands for."""
    if multigraph is None:
        return twin.to_undirected()
    graph = nx.MultiGraph() if multigraph else nx.Graph()
    graph.add_nodes_from(twin)
    graph.add_edges_from(list(twin.edges()))
    return graph


def sparse_parts(seed, sizes):
    """Components of some sizes with scattered ids: deep trees with a few more edges."""
    draw, edges = random.Random(seed), []
    ids = iter(draw.sample(range(sum(sizes)), sum(sizes)))
    for size in sizes:
        part = list(itertools.islice(ids, size))
        later = [*range(1, size), *draw.sample(range(1, size), size // 5)]
        edges += [(part[n], part[max(0, n - draw.randint(1, 6))]) for n in later]
        edges.append((draw.choice(part), draw.choice(part)))
    return edges


@pytest.mark.parametrize(("blocks", "room"), [(1, 0), (3, 1 << 30), (3, 0), (12, 0)])
def test_the_bar_of_a_barbell_and_a_tail_are_its_bridges(blocks, room):
    bells = [(1, 2), (2, 3), (3, 1), (4, 5), (5, 6), (6, 4)]
    edges = [*bells, (4, 3), (6, 7), (7, 7), (9, 8)]
    assert bridges(LocalGraph(edges, [0], blocks=blocks, room=room)) == [(4, 3), (6, 7), (9, 8)]
    assert bridges(LocalGraph([(1, 1)], [2], blocks=blocks, room=room)) == []


@pytest.mark.parametrize(
    ("directed", "multigraph", "expected"),
    [
        (True, None, [(1, 2, 8)]),
        (False, None, []),
        (True, True, []),
        (False, False, [(1, 2, 8), (3, 2, 4)]),
    ],
)
def test_a_pair_listed_both_ways_and_a_repeated_pair(directed, multigraph, expected):
    edges = [(2, 1, 7), (1, 2, 8), (3, 2, 5), (3, 2, 4)]
    for hubs in ((), (1, 2, 3)):
        graph = LocalGraph(edges, directed=directed, blocks=3, hubs=hubs)
        assert bridges(graph, multigraph=multigraph) == expected


@pytest.mark.parametrize("multigraph", [None, True, False])
def test_bridges_are_those_of_networkx(multigraph, hub_edges):
    for graph, twin in random_cases(8, most=14 if multigraph is None else 30):
        found = bridges(graph, multigraph=multigraph)
        assert pairs(found) == pairs(nx.bridges(without_direction(twin, multigraph)))
        assert set(found) <= set(graph.edges)
    assert any(hub_edges)


@pytest.mark.parametrize(("blocks", "room"), [(2, 0), (7, 0), (3, 20_000), (5, 60_000)])
def test_large_components_take_a_tour_while_small_ones_are_dealt_out(blocks, room):
    edges = sparse_parts(blocks, [300, 200, *[2, 5, 9] * 20])
    graph = LocalGraph(edges, directed=False, blocks=blocks, hubs=range(0, 800, 50), room=room)
    with mock.patch.object(bridge_search, "_together", wraps=bridge_search._together) as tour:
        assert pairs(bridges(graph)) == pairs(nx.bridges(nx.MultiGraph(edges)))
    assert tour.called


@pytest.mark.parametrize("room", [0, 150_000])
def test_each_block_shrinks_its_part_of_a_map(room):
    streets = nx.convert_node_labels_to_integers(nx.grid_2d_graph(200, 10))
    edges = random.Random(0).sample(list(streets.edges), 3400)
    graph = LocalGraph(edges, directed=False, blocks=4, hubs=(5, 1500), room=room)
    assert pairs(bridges(graph)) == pairs(nx.bridges(nx.Graph(edges)))
    assert (graph.last.supersteps < 8) == (0 < room < bridge_search.EDGE_BYTES * len(edges))


def test_small_components_need_no_tour():
    edges = sparse_parts(0, [2, 5, 9] * 40)
    graph = LocalGraph(edges, directed=False, blocks=4, room=40_000)
    with mock.patch.object(bridge_search, "_together", side_effect=AssertionError):
        assert pairs(bridges(graph)) == pairs(nx.bridges(nx.MultiGraph(edges)))
    assert graph.last.supersteps > 5, "It must not have fitted one task."


def test_each_bridge_that_is_removed_adds_a_component():
    edges = sparse_parts(1, [400, 30])
    found = bridges(LocalGraph(edges, directed=False, blocks=1))
    rest = LocalGraph([edge for edge in edges if edge not in found], range(430), False)
    assert len({row.component for row in sg.connected_components(rest).collect()}) == 2 + len(found)
    assert found
    assert not bridges(rest)


@pytest.mark.parametrize(("length", "room", "most"), [(10**6, 1 << 30, 4), (10_000, 0, 250)])
def test_the_supersteps_do_not_follow_the_diameter(length, room, most):
    ids = np.random.default_rng(0).permutation(length).tolist()
    path = list(itertools.pairwise(ids))
    graph = LocalGraph([*path, (ids[5], ids[-6])], blocks=3, room=room)
    assert bridges(graph) == sorted(path[:5] + path[-5:])
    assert graph.last.supersteps <= most


def test_multigraph_must_be_a_truth_value():
    with pytest.raises(sg.ArgumentError, match="multigraph must be one of None, True, False"):
        bridges(LocalGraph([(1, 2)]), multigraph=1)


@pytest.mark.connect
@pytest.mark.oldest
def test_on_spark_with_a_column_that_cannot_pass_through_python(spark):
    rows = "VALUES ('b', 'a', 1), ('b', 'c', 2), ('c', 'd', 3), ('d', 'b', 4) t(src, dst, n)"
    edges = spark.sql(f"SELECT src, dst, make_dt_interval(0, 0, 0, n) AS digest FROM {rows}")
    with sg.Graph.from_edges(edges.coalesce(1)) as graph:
        found = sg.bridges(graph)
    assert found.dtypes == edges.dtypes
    assert found.selectExpr("src", "dst", "int(digest)").collect() == [("b", "a", 1)]


def test_on_two_blocks_of_spark_with_struct_ids(spark):
    a, b, c, d = (Row(kind="x", key=bytes([n])) for n in range(4))
    key = "struct<kind:string,key:binary>"
    edges = spark.createDataFrame([(a, b), (b, c), (c, a), (d, c)], f"src {key}, dst {key}")
    with sg.Graph.from_edges(edges.coalesce(1), settings=sg.Settings(blocks=2)) as graph:
        assert sg.bridges(graph).collect() == [(d, c)]


def test_an_empty_graph_gives_no_rows_but_the_columns(spark):
    with sg.Graph.from_edges(spark.sql("SELECT 'a' src, 'b' dst, 1 n WHERE false")) as graph:
        found = sg.bridges(graph)
    assert (found.columns, found.count()) == (["src", "dst", "n"], 0)
