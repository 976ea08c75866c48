"""No public function takes more than ten Spark jobs on a graph of ten vertices.

The graph is a chain, which takes the most rounds, and lists its vertices, which is a second frame
to read. Preparing it counts, and so does collecting a result. On Spark 3.5, the functions that
join an argument to the vertices take up to three more. Those in ``JOINS`` take seven to hand out
the graph's two frames, and then one or two for each join.
"""

import inspect

import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.values.conversion import is_frame
from tests.graphs import jobs_of

pytestmark = [pytest.mark.classic, pytest.mark.usefixtures("by_reference")]

CHAIN = [(n, n + 1, 1.0) for n in range(9)]
HALVES = {n: n // 5 for n in range(10)}
PATHS = "double(id) AS distance", "nullif(id, 0) - 1 AS predecessor"


def rows(graph, *columns):
    """A frame by vertex whose size Spark does not know, and that the driver does not hold."""
    return graph.spark.range(0, 10, 1, 2).selectExpr("id", *columns)


def labels(graph, label="id - id % 3"):
    return rows(graph, f"{label} AS component")


#: By the name of a function or a method, and then by the form of its arguments.
CASES = {
    "aggregate_messages": lambda g: sg.aggregate_messages(g, to_dst="src.value", combine=F.sum),
    "betweenness_centrality": lambda g: sg.betweenness_centrality(g, weight="weight"),
    "breadth_first_search": lambda g: sg.breadth_first_search(g, 0),
    "breadth_first_search-column": lambda g: sg.breadth_first_search(g, F.col("value") == 0),
    "bridges": sg.bridges,
    "cluster_changes": lambda g: sg.cluster_changes(labels(g, "id DIV 2"), labels(g)),
    "cluster_metrics": lambda g: sg.cluster_metrics(g, labels(g)),
    "clustering_coefficient": sg.clustering_coefficient,
    "components_by_threshold": lambda g: sg.components_by_threshold(
        g, weight="weight", thresholds=[1, 2]
    ),
    "connected_components": sg.connected_components,
    "connected_components-previous": lambda g: sg.connected_components(g, previous=labels(g)),
    "connected_components-renamed": lambda g: sg.connected_components(
        g, previous=labels(g, "id % 3 + 20")
    ),
    "core_number": sg.core_number,
    "degrees": sg.degrees,
    "draw": lambda g: sg.draw(g, labels(g)),
    "eigenvector_centrality": lambda g: sg.eigenvector_centrality(
        sg.Graph.from_edges(rows(g, "id AS src", "(id + 1) % 10 AS dst"))
    ),
    "explode_hierarchy": sg.explode_hierarchy,
    "fast_rp": sg.fast_rp,
    "find_cycles": lambda g: sg.find_cycles(g, max_length=10),
    "harmonic_centrality": sg.harmonic_centrality,
    "hits": sg.hits,
    "katz_centrality": sg.katz_centrality,
    "label_propagation": sg.label_propagation,
    "label_propagation-frame": lambda g: sg.label_propagation(g, seeds=labels(g)),
    "landmark_distances": lambda g: sg.landmark_distances(g, [5, 9]),
    "link_records": lambda g: sg.link_records(labels(g), keys="component").edges,
    "louvain": sg.louvain,
    "maximal_independent_set": sg.maximal_independent_set,
    "minimum_spanning_forest": lambda g: sg.minimum_spanning_forest(g, weight="weight"),
    "modularity-column": lambda g: sg.modularity(g, "value"),
    "modularity-dict": lambda g: sg.modularity(g, HALVES, weight="weight"),
    "pagerank": sg.pagerank,
    "pagerank-computed": lambda g: sg.pagerank(g, weight=2 * F.col("weight")),
    "paths": lambda g: sg.paths(g, 0, 9, max_length=9),
    "personalized_pagerank": lambda g: sg.personalized_pagerank(g, [0, 5], top_k=3),
    "plot_convergence": lambda g: (sg.pagerank(g), sg.plot_convergence(g)),
    "random_walks": lambda g: sg.random_walks(g, length=9, q=2),
    "repair_shortest_paths": lambda g: sg.repair_shortest_paths(g, 0, rows(g, *PATHS)),
    "routes": lambda g: sg.routes(rows(g, *PATHS), rows(g)),
    "shortest_paths": lambda g: sg.shortest_paths(g, 0),
    "similarity": lambda g: sg.similarity(g, top_k=3),
    "stable_ids": lambda g: sg.stable_ids(labels(g, "id DIV 2"), labels(g)),
    "strongly_connected_components": sg.strongly_connected_components,
    "topological_levels": sg.topological_levels,
    "triangle_count": sg.triangle_count,
    "write": lambda g: sg.write(sg.degrees(g), "degrees.csv"),
    "Graph.contract": lambda g: g.contract("value").edges,
    "Graph.drop_lone_vertices": sg.Graph.drop_lone_vertices,
    "Graph.filter_edges": lambda g: g.filter_edges("src > 0"),
    "Graph.filter_vertices": lambda g: g.filter_vertices("id > 0"),
    "Graph.find": lambda g: g.find("(a)-[]->(b); !(b)-[]->(a)"),
    "Graph.neighborhood": lambda g: g.neighborhood(0, hops=9),
    "Graph.reverse": sg.Graph.reverse,
    "Graph.simplify": sg.Graph.simplify,
    "Graph.to_networkx": sg.Graph.to_networkx,  # It reads both frames and both counts.
    "Graph.triplets": sg.Graph.triplets,
    "Graph.with_vertices": lambda g: g.with_vertices(labels(g)).vertices,
}
JOINS = {
    "aggregate_messages": 13,
    "Graph.contract": 16,
    "Graph.find": 11,
    "Graph.with_vertices": 14,
}
ON_SPARK_3 = {
    "connected_components-previous": 12,
    "connected_components-renamed": 13,
    "label_propagation-frame": 12,
    "modularity-dict": 11,
}


def test_every_public_function_has_a_case():
    public = {name for name in sg.__all__ if inspect.isfunction(getattr(sg, name))}
    assert public - {case.split("-")[0] for case in CASES} == {"doctor", "read_graph"}


@pytest.mark.parametrize("case", CASES)
def test_ten_vertices_take_at_most_ten_jobs(spark, monkeypatch, tmp_path, case):
    def work():
        with sg.testing.graph(spark, CHAIN, HALVES) as graph:
            if is_frame(result := CASES[case](graph)):
                result.collect()

    monkeypatch.chdir(tmp_path)
    allowed = JOINS | (ON_SPARK_3 if spark.version.startswith("3.") else {})
    assert jobs_of(work) <= allowed.get(case, 10)
