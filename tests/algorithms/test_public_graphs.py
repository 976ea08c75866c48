"""Published answers: LDBC Graphalytics' validation cases, and figures of real networks."""

import csv
import math
from collections import Counter

import networkx as nx
import pytest

import sparkgraph as sg
from tests.graphs import by_id

pytestmark = pytest.mark.parametrize("blocks", [1, 3])

EXAMPLES = {"directed": (1, True), "undirected": (2, False)}
CASES = [
    *((name, way) for name in ("pr", "wcc", "sssp", "bfs") for way in ("dir", "undir")),
    *((name, way) for name in ("pr", "wcc", "sssp", "bfs") for way in EXAMPLES),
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
    folder = public_data / "graphalytics"
    if way in EXAMPLES:
        (source, directed), iterations = EXAMPLES[way], 2
        stem, answer = f"example/example-{way}", f"example/example-{way}-{name.upper()}"
    else:
        source, directed, iterations = 1, way == "dir", 14 if way == "dir" else 26
        stem, answer = f"{name}/{way}-input", f"{name}/{way}-output"
    vertices, edges = load(folder / stem, directed)
    compute, unreached = {
        "pr": (lambda graph: sg.pagerank(graph, iterations=iterations), None),
        "wcc": (sg.connected_components, None),
        "sssp": (lambda graph: sg.shortest_paths(graph, source), math.inf),
        "bfs": (lambda graph: sg.breadth_first_search(graph, source), 2**63 - 1),
    }[name]
    with sg.testing.graph(spark, edges, vertices, directed=directed, blocks=blocks) as graph:
        found = {
            row[0]: unreached if row[1] is None else row[1] for row in compute(graph).collect()
        }
    expected = {int(id): float(value) for id, value in lines(folder / answer)}
    assert found == pytest.approx(expected, rel=1e-4, abs=0)


def wiki_vote(folder):
    rows = [row for row in lines(folder / "Wiki-Vote.txt") if row[0] != "#"]
    return [(int(a), int(b)) for a, b in rows], 30, (7115, 103_689, 24, 7066), (2316, 5, 6920)


def flights(folder):
    with open(folder / "flights-airport.csv", newline="") as file:
        edges = [(a, b, int(count)) for a, b, count in list(csv.reader(file))[1:]]
    return edges, "ATL", (305, 5366, 1, 305), (304, 3, 438)


@pytest.mark.parametrize("read", [wiki_vote, flights])
def test_real_networks(spark, public_data, blocks, read):
    edges, source, sizes, search = read(public_data / "real")
    with sg.testing.graph(spark, edges, blocks=blocks) as graph:
        components = Counter(by_id(sg.connected_components(graph)).values())
        counts = graph.vertex_count, graph.edge_count
        assert (*counts, len(components), max(components.values())) == sizes
        found = by_id(sg.breadth_first_search(graph, source)).values()
        depths = [depth for depth, _ in found if depth is not None]
        assert (len(depths), max(depths), sum(depths)) == search
        if read is wiki_vote:
            expected = nx.pagerank(nx.DiGraph(edges), tol=1e-13, max_iter=999)
            assert by_id(sg.pagerank(graph)) == pytest.approx(expected, rel=1e-3)
