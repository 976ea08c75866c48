"""Minimum spanning forests, and the components at several thresholds."""

import random
from decimal import Decimal
from fractions import Fraction
from unittest import mock

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.algorithms.components import components_by_threshold as by_threshold
from sparkgraph.algorithms.components import levels
from sparkgraph.algorithms.components.thresholds import Thresholds
from sparkgraph.algorithms.structure import spanning
from sparkgraph.algorithms.structure.sort_keys import ranks
from sparkgraph.algorithms.weights import ANY, Weights
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, random_graph

#: Blocks and room: one task from the start, one task at the end, and never.
LAYOUTS = [(1, 0), (3, 1 << 30), (3, 0)]
#: Ascending weights that doubles, or SciPy's reading of zero, would confuse.
CLOSE = [
    [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1],
    [-1e308, -5e-324, 0.0, 5e-324, 0.3, 0.1 + 0.2],
    [Decimal(n) / 100 for n in (-101, -100, 0, 1, 10**17, 10**17 + 1)],
    [Decimal(n) for n in (-(2**64) - 1, -(2**64), 0, 2**63 - 1, 2**63, 10**37 + 1)],
    list(np.array([-1, 0, 0.5, 0.9, 2**24, 2**24 + 2], np.float32)),
]


def forest(graph, weight="weight", **options):
    found = sg.minimum_spanning_forest(graph, weight=weight, **options)
    return sorted(map(tuple, found.collect()))


def kruskal(edges, sign=1):
    parts, chosen = nx.utils.UnionFind(), []
    for src, dst, weight in sorted(edges, key=lambda e: (sign * e[2], sorted(e[:2]), e[0])):
        if parts[src] != parts[dst]:
            parts.union(src, dst)
            chosen.append((src, dst, weight))
    return sorted(chosen)


@pytest.mark.parametrize(("blocks", "room"), LAYOUTS)
def test_a_forest_has_no_loop_and_one_of_parallel_edges_as_it_was_given(blocks, room):
    edges = [(1, 1, -9), (2, 1, 0), (1, 2, 4), (3, 2, -1), (1, 3, 2), (6, 5, 7), (5, 6, 7)]
    graph = LocalGraph(edges, [9], blocks=blocks, room=room)
    assert forest(graph) == [(2, 1, 0), (3, 2, -1), (5, 6, 7)]
    assert forest(graph, maximum=True) == [(1, 2, 4), (1, 3, 2), (5, 6, 7)]


def test_forests_are_those_of_kruskal_and_weigh_what_those_of_networkx_do(hub_edges, monkeypatch):
    monkeypatch.setattr(spanning, "BATCH_EDGES", 4)
    for n, (graph, twin) in enumerate(random_cases(15, weights=range(-2, 3))):
        found = forest(graph, maximum=bool(n % 2))
        assert found == kruskal(graph.edges, -1 if n % 2 else 1)
        best = (nx.maximum_spanning_tree if n % 2 else nx.minimum_spanning_tree)(
            nx.MultiGraph(list(twin.edges(data=True)))
        )
        assert sum(weight for *_, weight in found) == best.size("weight")
    assert any(hub_edges)


@pytest.mark.parametrize("weights", CLOSE)
def test_weights_are_compared_exactly(weights):
    draw = random.Random(0)
    edges = [(draw.randrange(12), draw.randrange(12), draw.choice(weights)) for _ in range(40)]
    places = [(src, dst, weights.index(weight)) for src, dst, weight in edges]
    for (blocks, room), sign in zip(LAYOUTS, (1, -1, 1), strict=True):
        found = forest(LocalGraph(edges, blocks=blocks, room=room), maximum=sign < 0)
        assert found == [(src, dst, weights[n]) for src, dst, n in kruskal(places, sign)]


def test_minus_zero_ties_with_zero():
    assert forest(LocalGraph([(1, 2, 0.0), (1, 3, 0.0), (2, 3, -0.0)])) == [(1, 2, 0), (1, 3, 0)]


@pytest.mark.parametrize("seed", range(4))
def test_the_other_columns_choose_among_parallel_edges_between_hubs_in_any_order(seed):
    rows = [(1, 2, 1, [5, n % 3], f"{9 - n}") for n in range(9)] + [(2, 1, 1, [], "")]
    random.Random(seed).shuffle(rows)
    graph = LocalGraph([row[:3] for row in rows], blocks=1 + seed, hubs=(1, 2), room=seed % 2 << 30)
    for n, name in ((3, "tags"), (4, "note")):
        graph.tiny.edges = graph.tiny.edges.append_column(name, [[row[n] for row in rows]])
    graph.shape = graph.tiny.shape(True)
    graph.edge_schema = graph.shape.edges
    assert forest(graph) == [(1, 2, 1, [5, 0], "3")]


@pytest.mark.parametrize(
    "ascending",
    [
        pa.array([None, False, True]),
        pa.array([None, -np.inf, -1.5, 0.0, np.inf, np.nan]),
        pa.array([None, "", "a", "b"]),
        pa.array([None, [], [None], [1], [1, 2], [2]]),
        pa.array([None, {"a": None, "b": [2]}, {"a": 1.5, "b": None}, {"a": 1.5, "b": [0]}]),
        pa.array([None, [], [("a", 1)], [("a", 2)], [("b", 0)]], pa.map_(pa.string(), pa.int8())),
        pa.array([[], [None]], pa.list_(pa.string())),
    ],
)
def test_values_of_any_type_have_an_order(ascending):
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(ascending)), 2))
    assert np.unique(ranks(ascending.take(rows)), return_inverse=True)[1].tolist() == rows.tolist()


def test_the_rounds_of_a_forest_that_fits_no_task_do_not_follow_the_diameter():
    draw, ids = np.random.default_rng(0), np.random.default_rng(1).permutation(10_000).tolist()
    ring = list(zip(ids, ids[1:] + ids[:1], draw.permutation(len(ids)).tolist(), strict=True))
    graph = LocalGraph(ring, blocks=3, room=0)
    assert forest(graph) == sorted(edge for edge in ring if edge[2] < len(ids) - 1)
    assert 20 < graph.last.supersteps < 200


def test_a_forest_refuses_bad_arguments():
    graph = LocalGraph([(1, 2, 1.0), (3, 3, None)])
    with pytest.raises(sg.GraphError, match="from 3 to 3 has the weight null"):
        forest(graph)
    with pytest.raises(sg.ArgumentError, match=r"weight must name an edge column.*not None"):
        forest(graph, None)
    with pytest.raises(sg.ArgumentError, match="no column 'score'"):
        forest(graph, "score")
    with pytest.raises(sg.ArgumentError, match="maximum must be one of"):
        forest(graph, maximum="yes")


def components(graph, thresholds):
    """In this process, for each threshold the component by id."""
    kind = graph.tiny.edges["weight"].type
    bounds = [Thresholds.of([each], kind).bounds.popitem()[1] for each in thresholds]
    names = {bound: f"at_{n}" for n, bound in enumerate(sorted(set(bounds)))}
    program = by_threshold._program(graph, Weights("weight", ANY), names)
    rows = graph.run(program).vertices.collect()
    return [{row.id: row[names[bound]] for row in rows} for bound in bounds]


def test_the_components_at_each_threshold_are_those_of_networkx():
    for graph, twin in random_cases(10, weights=range(-1, 5)):
        thresholds = [3, -7, 0, 1.5, 4, 3.0, 9]
        for threshold, found in zip(thresholds, components(graph, thresholds), strict=True):
            strong = nx.Graph(edge[:2] for edge in graph.edges if edge[2] >= threshold)
            strong.add_nodes_from(twin)
            assert found == {v: min(part) for part in nx.connected_components(strong) for v in part}


@pytest.mark.parametrize("room", [8_000, 30_000])
def test_small_components_are_dealt_out_while_a_large_one_is_split(room):
    draw = random.Random(room)
    ids = draw.sample(range(900), 900)
    edges = [(ids[n], ids[n + 1], draw.randrange(9)) for n in range(899) if n < 500 or n % 4]
    graph, alone = LocalGraph(edges, blocks=4, room=room), LocalGraph(edges, blocks=1)
    assert components(graph, [0, 1, 2, 5, 8]) == components(alone, [0, 1, 2, 5, 8])


def test_the_forests_of_a_dense_graph_are_merged_until_they_fit_one_task():
    draw = random.Random(0)
    edges = [(draw.randrange(60), draw.randrange(60), draw.randrange(900)) for _ in range(900)]
    graph, thresholds = LocalGraph(edges, blocks=6, hubs=range(60), room=11_600), [0, 850, 880]
    with mock.patch.object(levels, "smallest_linked", side_effect=AssertionError):
        assert components(graph, thresholds) == components(LocalGraph(edges), thresholds)


def test_more_thresholds_take_no_more_supersteps_where_the_components_are_small():
    ids = random.Random(0).sample(range(3000), 3000)
    graph = LocalGraph([(ids[n], ids[n + 1], n % 7) for n in range(2999) if n % 4], room=50_000)
    counts = [components(graph, range(count)) and graph.last.supersteps for count in (2, 7)]
    assert counts[0] == counts[1] > 5


@pytest.mark.parametrize("weights", CLOSE)
def test_thresholds_are_compared_as_connected_components_does(weights):
    graph = LocalGraph([(n, n + 1, weight) for n, weight in enumerate(weights)], blocks=1)
    thresholds = [*weights, 0.9, 2**24 + 1, 2**24 + 1.0, Fraction(1, 3), -(10**40), 10**40]
    for threshold, found in zip(thresholds, components(graph, thresholds), strict=True):
        assert found == by_id(sg.connected_components(graph, weight="weight", threshold=threshold))


def test_there_may_be_more_thresholds_than_a_byte_counts():
    found = components(LocalGraph([(1, 2, 280), (2, 3, 20)]), range(300))
    assert [len(set(each.values())) for each in found] == [1] * 21 + [2] * 260 + [3] * 19


@pytest.mark.parametrize(
    ("given", "kind", "texts"),
    [
        (np.array([3, 1, 3]), "bigint", "1 3"),
        ((n for n in (0.9, 1, Decimal("0.90"), -0.0, 0)), "double", "0.0 0.9 1.0"),
        ([np.float32(0.9)], "double", "0.9"),
        ({Decimal("0.25"), 10, Decimal("1E+2")}, "decimal(5,2)", "0.25 10.00 100.00"),
        ([2**63], "decimal(19,0)", str(2**63)),
        ([10**40], "double", "1e+40"),
    ],
)
def test_the_column_of_thresholds_has_each_once(given, kind, texts):
    found = Thresholds.of(given, pa.float64())
    assert (found.kind, list(found.bounds)) == (kind, texts.split())


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        (0.9, "must list at least one number.*not 0.9"),
        (np.array(0.9), "must list at least one number"),
        ("0.9", "must list at least one number"),
        ([], "must list at least one number"),
        ([0.5, None], "must be a finite number, not None"),
        ([float("nan")], "must be a finite number, not nan"),
        ([0.5, 2**53, 2**53 + 1], "cannot tell apart"),
    ],
)
def test_bad_thresholds_are_refused(thresholds, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.components_by_threshold(LocalGraph([(1, 2, 1)]), weight="weight", thresholds=thresholds)


@pytest.mark.connect
@pytest.mark.oldest
def test_on_spark_with_struct_ids(spark):
    a, b, c = Row(k=None, n=2), Row(k="x", n=0), Row(k="x", n=1)
    rows = [(b, a, 0.9, {"by": 1}), (c, b, 0.5, None), (a, c, 0.7, {})]
    key = "struct<k:string,n:int>"
    edges = spark.createDataFrame(rows, f"src {key}, dst {key}, p float, `a.b` map<string,int>")
    with sg.Graph.from_edges(edges.coalesce(1)) as graph:
        found = sg.minimum_spanning_forest(graph, weight="P", maximum=True)
        assert found.dtypes == edges.dtypes
        assert found.orderBy("p").drop("p").collect() == [(a, c, {}), (b, a, {"by": 1})]
        found = sg.components_by_threshold(graph, weight="p", thresholds=[0.9, 0.5, 0.9])
    assert found.dtypes == [("id", key), ("threshold", "double"), ("component", key)]
    assert by_id(found.where("threshold = 0.9").drop("threshold")) == {a: a, b: a, c: c}


def test_on_two_blocks_of_spark(spark, by_reference):
    edges = [(f"v{src}", f"v{dst}", weight) for src, dst, weight in random_graph(5)[1]]
    with sg.testing.graph(spark, edges, ["lone"], blocks=2) as graph:
        assert forest(graph) == kruskal(edges)
        found = sg.components_by_threshold(graph, weight="weight", thresholds=[4, Decimal("2.5")])
    rows, expected = found.collect(), components(LocalGraph(edges, ["lone"]), [2.5, 4])
    assert [{r.id: r.component for r in rows if r.threshold == t} for t in (2.5, 4)] == expected


@pytest.mark.parametrize("note", ["note", "make_dt_interval(note)"])
def test_an_expression_as_weight_leaves_the_columns_as_they_are(spark, note):
    rows = "VALUES (1, 2, 5, 2), (1, 2, 5, 1), (3, 2, 1, 3), (1, 3, 4, 4) t(src, dst, weight, note)"
    edges = spark.sql(f"SELECT src, dst, weight, {note} AS note FROM {rows}").coalesce(1)
    with sg.Graph.from_edges(edges) as graph:
        found = sg.minimum_spanning_forest(graph, weight=-F.col("weight"))
    assert found.dtypes == edges.dtypes
    first, second = sorted(found.withColumn("note", F.col("note").cast("int")).collect())
    assert (first[:3], second[:3]) == ((1, 2, 5), (1, 3, 4))
    assert (first.note / second.note) in (1 / 4, 2 / 4)


def test_an_empty_graph_gives_no_rows_but_the_columns(spark):
    with sg.Graph.from_edges(spark.sql("SELECT 'a' src, 'b' dst, 1.5 w WHERE false")) as graph:
        found = [
            sg.minimum_spanning_forest(graph, weight="w"),
            sg.components_by_threshold(graph, weight="w", thresholds=[1]),
        ]
    assert [(each.schema.simpleString(), each.count()) for each in found] == [
        ("struct<src:string,dst:string,w:decimal(2,1)>", 0),
        ("struct<id:string,threshold:bigint,component:string>", 0),
    ]
