"""Routes, hierarchies, modularity, seeds and hubs, on Spark."""

import math
import random
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.algorithms.communities import modularity
from sparkgraph.algorithms.structure import explode_hierarchy
from sparkgraph.programs import frames
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, network, random_graph

OTHER_MODES = [pytest.mark.connect, pytest.mark.oldest]
BIKE = [("bike", "wheel", 2), ("bike", "frame", 1), ("wheel", "bolt", 1), ("frame", "bolt", 4)]


@pytest.mark.connect
@pytest.mark.oldest
def test_routes_lead_from_the_source_to_each_target(spark):
    road = [(n, n + 1) for n in range(5)] + [(1, 20), (30, 0)]
    paths = sg.breadth_first_search(sg.testing.graph(spark, road), 0)
    found = sg.routes(paths, paths.where("id IN (0, 5, 20, 30)"))
    assert found.columns == ["id", "depth", "path"]
    assert by_id(found) == {0: (0, [0]), 5: (5, [*range(6)]), 20: (2, [0, 1, 20]), 30: (None, None)}


def test_routes_that_outgrow_a_task_are_dealt_out_to_more_blocks(spark, by_reference, monkeypatch):
    draw, blocks, run = random.Random(0), [], sg.Graph.run
    monkeypatch.setattr(sg.Graph, "run", lambda g, p: blocks.append(g.settings.blocks) or run(g, p))
    twin = nx.gn_graph(80, seed=0).reverse()
    twin = nx.relabel_nodes(twin, {n: draw.randbytes(450).hex() for n in twin})
    source, *others = twin
    expected = {id: (len(path) - 1, path) for id, path in nx.shortest_path(twin, source).items()}
    rows = [(id, depth, path[-2] if depth else None) for id, (depth, path) in expected.items()]
    rows += [("lost", None, None), ("round", 1, "round"), ("cut", 1, "off")]
    paths = spark.createDataFrame(rows, "id string, depth int, predecessor string")
    found = sg.routes(paths, [source, *others, "lost"], settings=sg.Settings(task_memory="1m"))
    assert by_id(found) == expected | {"lost": (None, None)}
    assert blocks == [None, 3]


def test_routes_refuse_a_result_that_is_not_whole(spark):
    def paths(*rows):
        return spark.createDataFrame(rows, "id int, distance double, predecessor int")

    with pytest.raises(sg.ArgumentError, match="no row for 1"):
        sg.routes(paths((2, 1.0, 1)), 2)
    with pytest.raises(sg.ArgumentError, match="no row for 9"):
        sg.routes(paths((2, 0.0, None)), 9)
    with pytest.raises(sg.ArgumentError, match="in a circle"):
        sg.routes(paths((2, 1.0, 2)), 2)
    with pytest.raises(sg.ArgumentError, match="more than one row for 2"):
        sg.routes(paths((2, 0.0, None), (2, 0.0, None)), 2)
    with pytest.raises(sg.ArgumentError, match="paths has a null id"):
        sg.routes(paths((2, 0.0, None), (None, 1.0, 2)), 2)


@pytest.mark.parametrize("blocks", [pytest.param(1, marks=pytest.mark.connect), 2])
def test_quantities_multiply_along_paths_and_add_up(spark, monkeypatch, blocks):
    monkeypatch.setattr(frames, "FEW_ROWS", 16 if blocks == 1 else 0)
    rows = sg.explode_hierarchy(sg.testing.graph(spark, BIKE, blocks=blocks)).collect()
    assert sorted(map(tuple, rows)) == sorted(
        [("bike", "bolt", 2, 6), *((a, b, 1, quantity) for a, b, quantity in BIKE)]
    )
    endless = sg.testing.graph(spark, [*BIKE, ("bolt", "bike", 1)], blocks=blocks)
    with pytest.raises(sg.GraphError, match="'bike' -> 'frame' -> 'bolt' -> 'bike'"):
        sg.explode_hierarchy(endless)


def test_a_random_hierarchy_against_all_its_paths(spark, monkeypatch):
    monkeypatch.setattr(explode_hierarchy, "LEVELS_PER_JOB", 3)
    vertices, edges = random_graph(0, most=30, weights=[0.5, 2, 3])
    edges = [(min(a, b), max(a, b), each) for a, b, each in edges if a != b]
    twin, quantities, depths = network(vertices, edges), Counter(), {}
    for top in twin:
        for path in nx.all_simple_edge_paths(twin, top, nx.descendants(twin, top)):
            pair = top, path[-1][1]
            quantities[pair] += math.prod(twin.edges[edge]["weight"] for edge in path)
            depths[pair] = min(len(path), depths.get(pair, len(path)))
    with sg.testing.graph(spark, edges, vertices) as graph:
        rows = sg.explode_hierarchy(graph).collect()
        with pytest.raises(sg.ArgumentError, match="Say which of 'each' is the quantity"):
            sg.explode_hierarchy(sg.Graph.from_edges(graph.edges.toDF("src", "dst", "each")))
    assert sorted(map(tuple, rows)) == sorted((*p, depths[p], quantities[p]) for p in depths)
    assert max(depths.values()) > 2


@pytest.mark.usefixtures("meets_a_hub")
def test_modularity_on_any_blocks():
    for graph, twin in random_cases(15, weights=[0.5, 1, 3]):
        parts = [part for n in range(3) if (part := {id for id in twin if id % 3 == n})]
        labels = {id: {"label": min(part)} for part in parts for id in part}
        program = modularity._program(graph, "weight", 0.8)
        [(found,), *_] = replace(graph, vertices=labels).run(program).vertices.collect()
        assert found == pytest.approx(nx.community.modularity(twin, parts, resolution=0.8))


@pytest.mark.parametrize(
    ("directed", "weight"), [(True, "weight"), pytest.param(False, None, marks=OTHER_MODES)]
)
def test_modularity(spark, directed, weight):
    vertices, edges = random_graph(0)
    edges += [(vertices[0], vertices[0], 2.0), edges[0]]
    labels = {id: id % 3 for id in vertices}
    parts = [{id for id in vertices if labels[id] == label} for label in range(3)]
    options = {"weight": weight, "resolution": 0.8}
    expected = nx.community.modularity(network(vertices, edges, directed), parts, **options)
    with sg.testing.graph(spark, edges, labels, directed=directed) as graph:
        given = "value" if directed else graph.vertices
        assert sg.modularity(graph, given, **options) == pytest.approx(expected)


def test_labels_that_python_cannot_hold_are_compared_by_spark(spark):
    text = "lower(x)" if spark.version.startswith("3.") else "collate(x, 'UTF8_LCASE')"
    values = "VALUES (1, 'a'), (2, 'A'), (3, 'b'), (4, 'B') t(id, x)"
    vertices = spark.sql(f"SELECT id, {text} AS label FROM {values}")
    edges = spark.sql("SELECT * FROM VALUES (1, 2), (3, 4) t(src, dst)")
    with sg.Graph(vertices, edges) as graph:
        assert sg.modularity(graph, "label") == sg.modularity(graph, vertices) == 0.5


def test_labels_and_weights_that_do_not_fit_are_named(spark):
    with sg.testing.graph(spark, [(1, 2, None), (2, 3, 1.0)]) as graph:
        with pytest.raises(sg.ArgumentError, match="no label for 2"):
            sg.modularity(graph, {1: "a"})
        with pytest.raises(sg.GraphError, match="from 1 to 2 has the weight null"):
            sg.modularity(graph, "id", weight="weight")
        with pytest.raises(sg.ArgumentError, match="seeds names 7, which is not a vertex"):
            sg.label_propagation(graph, seeds={7: "a"})


@pytest.mark.connect
@pytest.mark.oldest
@pytest.mark.executors
def test_seeds_from_a_column_with_ties_to_the_smallest_label(spark):
    kinds = {1: "zebra", 2: None, 3: "ant", 4: None}
    with sg.testing.graph(spark, [(1, 2), (3, 2)], kinds, blocks=2) as graph:
        assert by_id(sg.label_propagation(graph, seeds="value")) == kinds | {2: "ant"}


def test_block_joins_give_what_the_same_blocks_give_in_one_process(spark):
    edges = [(1, 3), (3, 4), (4, 1), (2, 4), (2, 2)]
    with sg.testing.graph(spark, edges, [9], blocks=2) as graph:
        for algorithm in (
            sg.core_number,
            sg.maximal_independent_set,
            sg.betweenness_centrality,
            lambda each: sg.hits(each, iterations=1),
            lambda each: sg.louvain(each, resolution=0.9),
        ):
            assert by_id(algorithm(graph)) == by_id(algorithm(LocalGraph(edges, [9], blocks=1)))
        cycles = sg.find_cycles(graph, max_length=3).collect()
        assert sorted(row.vertices for row in cycles) == [[1, 3, 4], [2]]


HUB, LEAVES = 50_000, 100_000


def star(spark, blocks):
    """A hub by the engine's own measure: 24 edges to each odd id, and one each way to each even."""
    leaves = spark.range(LEAVES + 1).where(F.col("id") != HUB)
    hub, odd = F.lit(HUB).cast("long"), F.col("id") % 2 == 1
    leaving = leaves.select(hub, F.explode(F.array_repeat("id", F.when(odd, 24).otherwise(1))))
    edges = leaving.toDF("src", "dst").union(leaves.where(~odd).select("id", hub))
    return sg.Graph.from_edges(edges, settings=sg.Settings(blocks=blocks))


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_hub_stalls_nothing(spark, blocks):
    """These algorithms keep a hub's edges together, and must not pair each with each."""
    with star(spark, blocks) as graph:
        sizes = sg.connected_components(graph).groupBy("component").count()
        assert sizes.collect() == [(0, LEAVES + 1)]
        assert sg.triangle_count(graph).agg(F.max("triangles")).first()[0] == 0
        assert sg.find_cycles(graph, max_length=4).count() == LEAVES // 2


@pytest.mark.executors
def test_a_hub_is_found_and_its_edges_are_spread_over_the_blocks(spark, monkeypatch, tmp_path):
    def telling(program, shape, make=sg.ArrayProgram.kernel):
        def start(block):
            share = len(block.edges.hubs.edges.targets) if block.edges.hubs else 0
            (tmp_path / f"{block.ids[0]}").write_text(str(share))
            return type(kernel).start(kernel, block)

        kernel = make(program, shape)
        kernel.start = start
        return kernel

    monkeypatch.setattr(sg.ArrayProgram, "kernel", telling)
    with star(spark, 2) as graph:
        ranks = by_id(sg.pagerank(graph, iterations=1, damping=0.5))
    shares, leaving = [int(each.read_text()) for each in tmp_path.iterdir()], 25 * LEAVES // 2
    assert (len(shares), sum(shares)) == (2, leaving)
    assert max(shares) < 0.7 * leaving
    # Each vertex starts with one unit. The odd ones are sinks, and share theirs among all.
    everywhere = LEAVES / 2 / (LEAVES + 1)
    inflow = {id: (24 if id % 2 else 1) / leaving for id in range(LEAVES + 1)} | {HUB: LEAVES / 2}
    expected = [(1 + everywhere + inflow[id]) / 2 / (LEAVES + 1) for id in inflow]
    assert len(ranks) == len(expected)
    np.testing.assert_allclose([ranks[id] for id in inflow], expected, rtol=1e-9)
