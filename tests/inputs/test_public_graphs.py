"""The public graphs, as their collections publish them, against their known figures."""

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.adapters import text
from tests.inputs.helpers import edges_of, load, records_of, rows


def as_networkx(reading):
    graph = nx.MultiGraph() if reading.directed is False else nx.MultiDiGraph()
    if reading.vertices is not None:
        graph.add_nodes_from(each for (each,) in rows(reading.vertices))
    edges = rows(reading.frame)
    graph.add_edges_from((a, b, {"weight": rest[0]} if rest else {}) for a, b, *rest in edges)
    return graph


@pytest.mark.parametrize(
    ("kind", "name", "source", "figures", "weights"),
    [
        (text.EdgeList, "Wiki-Vote.txt", 30, (7115, 103_689, 24, 2316, 6920), None),
        (text.Dimacs, "rome99.gr", 1, (3353, 8870, 1, 3353, 92_781), (1, 12_711)),
        (text.MatrixMarket, "netscience.mtx", 31, (1589, 2742, 396, 379, 1785), None),
        (text.EdgeList, "flights-airport.csv", "ATL", (305, 5366, 1, 304, 438), (1, 13_788)),
    ],
)
def test_real_networks(spark, public_data, kind, name, source, figures, weights):
    """Vertices, edges, weak components, then the reach and total depth of a search."""
    graph = as_networkx(load(spark, kind(public_data / "real" / name)))
    depths = nx.single_source_shortest_path_length(graph, source)
    components = nx.number_connected_components(graph.to_undirected(as_view=True))
    assert (len(graph), graph.size(), components, len(depths), sum(depths.values())) == figures
    if weights:
        found = [weight for *_, weight in graph.edges(data="weight")]
        assert (min(found), max(found)) == weights
    if kind is text.Dimacs:
        assert sum(nx.single_source_dijkstra_path_length(graph, 1).values()) == 116_006_476


@pytest.mark.parametrize(
    ("name", "vertices", "edges"),
    [
        ("bfs/dir-input", 10, 17),
        ("bfs/undir-input", 10, 14),
        ("wcc/dir-input", 8, 10),
        ("wcc/undir-input", 8, 7),
        ("pr/dir-input", 50, 246),
        ("pr/undir-input", 50, 113),
        ("cdlp/dir-input", 8, 18),
        ("cdlp/undir-input", 8, 13),
        ("lcc/dir-input", 10, 17),
        ("lcc/undir-input", 9, 12),
        ("example/example-directed-input", 10, 17),
        ("example/example-undirected-input", 9, 12),
    ],
)
def test_graphalytics_adjacency_files(spark, public_data, name, vertices, edges):
    source = text.AdjacencyList(public_data / "graphalytics" / name, symmetric="undir" in name)
    records = records_of(spark, source)
    targets = [target for _, out in records for (target,) in out]
    assert (len({*targets, *dict(records)}), len(targets)) == (vertices, edges)


@pytest.mark.parametrize(
    ("name", "options", "figures"),
    [
        ("sssp/dir-input", {}, (10, 13, True)),
        ("sssp/undir-input.v", {"directed": False}, (12, 14, False)),
        ("example/example-directed.e", {}, (10, 17, True)),
        ("example/example-undirected", {}, (9, 12, False)),
    ],
)
def test_graphalytics_pairs_of_files(spark, public_data, name, options, figures):
    graph = as_networkx(
        load(spark, text.Graphalytics(public_data / "graphalytics" / name, **options))
    )
    assert (len(graph), graph.size(), graph.is_directed()) == figures
    assert nx.is_weighted(graph)


def test_giraphs_tiny_graph(spark, public_data):
    source = text.JsonAdjacency(public_data / "giraph/tiny_graph.txt", weight_type="float")
    with sg.read_graph(spark, vertices=source) as graph:
        assert (graph.edge_count, graph.vertex_count) == (12, 5)
        distances = rows(sg.shortest_paths(graph, 1).select("id", "distance"))
    assert distances == [(0, 1.0), (1, 0.0), (2, 2.0), (3, 1.0), (4, 5.0)]


def test_giraphs_ids_with_leading_zeros(spark, public_data):
    edges = edges_of(spark, text.EdgeList(public_data / "giraph/graph.csv"))
    assert (len(edges), edges[0], edges[-1]) == (5, ("0001", "0002"), ("0005", "-1"))
