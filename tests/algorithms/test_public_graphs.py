"""Published answers: LDBC Graphalytics' validation cases, and figures of real networks."""

import math
from contextlib import nullcontext
from functools import partial

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.adapters import text
from tests.graphs import LocalGraph, by_id, groups, network

pytestmark = pytest.mark.parametrize("blocks", [1, 3])

EXAMPLES = {"directed": (1, True), "undirected": (2, False)}
CASES = [
    (name, way)
    for name in ("pr", "wcc", "sssp", "bfs", "cdlp", "lcc")
    for way in ("dir", "undir", *EXAMPLES)
]


def lines(path):
    return [line.split() for line in path.read_text().splitlines() if line.strip()]


def load(stem, directed):
    """Vertices and edges from a pair of .v and .e files, or else from an adjacency file."""
    if stem.with_suffix(".e").exists():
        edges = [(int(a), int(b), float(w)) for a, b, w in lines(stem.with_suffix(".e"))]
        return [int(id) for [id] in lines(stem.with_suffix(".v"))], edges
    rows = [list(map(int, row)) for row in lines(stem)]
    edges = [(a, b) for a, *others in rows for b in others if directed or a < b]
    return [row[0] for row in rows], edges


@pytest.mark.parametrize(("name", "way"), CASES)
def test_graphalytics(spark, public_data, blocks, name, way):
    """With several blocks, each algorithm's shortest case runs on Spark, and the others here."""
    folder = public_data / "graphalytics"
    if way in EXAMPLES:
        (source, directed), iterations = EXAMPLES[way], 2
        stem, answer = f"example/example-{way}", f"example/example-{way}-{name.upper()}"
    else:
        source, directed = 1, way == "dir"
        iterations = 5 if name == "cdlp" else 14 if directed else 26
        stem, answer = f"{name}/{way}-input", f"{name}/{way}-output"
    vertices, edges = load(folder / stem, directed)
    compute, unreached = {
        "pr": (lambda graph: sg.pagerank(graph, iterations=iterations), None),
        "wcc": (sg.connected_components, None),
        "sssp": (lambda graph: sg.shortest_paths(graph, source), math.inf),
        "bfs": (lambda graph: sg.breadth_first_search(graph, source), 2**63 - 1),
        "cdlp": (lambda graph: sg.label_propagation(graph, iterations=iterations), None),
        "lcc": (sg.clustering_coefficient, None),
    }[name]
    if blocks == 1 or way == "directed":
        made = sg.testing.graph(spark, edges, vertices, directed=directed, blocks=blocks)
    else:
        made = nullcontext(LocalGraph(edges, vertices, directed, blocks))
    with made as graph:
        found = {
            row[0]: unreached if row[1] is None else row[1] for row in compute(graph).collect()
        }
    expected = {int(id): float(value) for id, value in lines(folder / answer)}
    assert found == pytest.approx(expected, rel=1e-4, abs=0)


NETWORKS = {
    "Wiki-Vote.txt": (text.EdgeList, 30),
    "rome99.gr": (text.Dimacs, 1),
    "netscience.mtx": (text.MatrixMarket, 31),
    "flights-airport.csv": (text.EdgeList, "ATL"),
}
#: Vertices and edges; weak and strong components, and the largest of each; triangles and mean
#: clustering; vertices without out-edges; the reach, depth and total depth of a search.
FIGURES = {
    "Wiki-Vote.txt": (7115, 103_689, 24, 7066, 5816, 1300, 608_389, 0.1409, 1005, 2316, 5, 6920),
    "rome99.gr": (3353, 8870, 1, 3353, 1, 3353, 132, 0.0303, 0, 3353, 47, 92_781),
    "netscience.mtx": (1589, 2742, 396, 379, 396, 379, 3764, 0.6378, 128, 379, 10, 1785),
    "flights-airport.csv": (305, 5366, 1, 305, 4, 302, 21_783, 0.6571, 2, 304, 3, 438),
}


@pytest.fixture(scope="module", params=NETWORKS)
def real(request, spark, public_data):
    """A real network as its adapter reads it: name, edges, vertices and whether it is directed."""
    source = NETWORKS[request.param][0](public_data / "real" / request.param)
    with sg.read_graph(spark, edges=source) as graph:
        edges = [tuple(row) for row in graph.edges.collect()]
        return request.param, edges, [id for (id,) in graph.vertices.collect()], graph.directed


def test_figures_of_real_networks(spark, real, blocks):
    """Wiki-Vote runs on Spark, and the others on the same blocks in this process.

    So does what takes dozens of supersteps on several blocks.
    """
    name, edges, vertices, directed = real
    make = partial(sg.testing.graph, spark) if name == "Wiki-Vote.txt" else LocalGraph
    graph = make(edges, vertices, directed=directed, blocks=blocks)
    for_long_runs = graph if blocks == 1 else LocalGraph(edges, vertices, directed, blocks)
    weak, strong = (
        groups(sg.connected_components(graph)),
        groups(sg.strongly_connected_components(for_long_runs)),
    )
    clustering = by_id(
        sg.clustering_coefficient(make(edges, vertices, directed=False, blocks=blocks))
    )
    searched = by_id(sg.breadth_first_search(graph, NETWORKS[name][1])).values()
    depths = [depth for depth, _ in searched if depth is not None]
    assert FIGURES[name] == (
        len(vertices),
        len(edges),
        *(figure for each in (weak, strong) for figure in (len(each), max(map(len, each)))),
        sum(by_id(sg.triangle_count(graph)).values()) / 3,
        round(sum(clustering.values()) / len(vertices), 4),
        sum(leaving == 0 for _, _, leaving in by_id(sg.degrees(graph)).values()),
        *(len(depths), max(depths), sum(depths)),
    )
    if name == "Wiki-Vote.txt":
        largest = [max(each, key=len) for each in (weak, strong)]
        assert [sum(set(edge) <= each for edge in edges) for each in largest] == [103_663, 39_456]
        expected = nx.pagerank(nx.DiGraph(edges), tol=1e-13, max_iter=999)
        assert by_id(sg.pagerank(for_long_runs)) == pytest.approx(expected, rel=1e-3)
    if name == "rome99.gr":
        far = {id: each[0] for id, each in by_id(sg.shortest_paths(graph, 1)).items()}
        assert (max(far, key=far.get), far[2966], far[3353]) == (2966, 69_102, 30_305)
        assert sum(far.values()) == 116_006_476


def test_louvain_is_as_good_as_networkx_on_real_networks(real, blocks):
    """With several blocks, these are taken for too large for one, so that blocks move them."""
    _, edges, vertices, directed = real
    twin, weight = network(vertices, edges, directed), "weight" if len(edges[0]) == 3 else None
    graph = LocalGraph(edges, vertices, directed, blocks, room=100 * len(edges))
    ours = groups(sg.louvain(graph, weight=weight))
    theirs = nx.community.louvain_communities(twin, seed=1)
    assert nx.community.modularity(twin, ours) >= 0.99 * nx.community.modularity(twin, theirs)
