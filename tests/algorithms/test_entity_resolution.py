"""Components of strong edges, of new edges on top of old, and ids that last from night to night."""

import random
import re
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

import sparkgraph as sg
from sparkgraph.adapters.text import IdWithValue, VertexList
from sparkgraph.algorithms.components import merge_components
from sparkgraph.algorithms.components.thresholds import at_least
from sparkgraph.io import read_vertices
from sparkgraph.programs import frames
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, network, random_graph


def smallest(twin):
    return {id: min(group) for group in nx.connected_components(nx.Graph(twin)) for id in group}


def labelled(spark, labels, kinds="string string"):
    return spark.createDataFrame(list(labels.items()), "id {}, component {}".format(*kinds.split()))


def test_only_strong_edges_join_and_every_vertex_stays():
    for graph, twin in random_cases():
        strong = network(twin, [edge for edge in graph.edges if edge[2] >= 3])
        found = sg.connected_components(graph, weight="weight", threshold=3)
        assert by_id(found) == smallest(strong)
    with pytest.raises(sg.ArgumentError, match="weight and threshold go together"):
        sg.connected_components(graph, weight="weight")


@pytest.mark.oldest
def test_a_score_that_equals_the_threshold_is_strong_in_any_type(spark):
    scores = "CAST(s AS float) AS f, CAST(s AS decimal(20, 12)) AS d"
    edges = spark.sql(
        f"SELECT src, dst, {scores} FROM VALUES (1, 2, .7), (2, 3, .69) t(src, dst, s)"
    )
    with sg.Graph.from_edges(edges) as graph:
        for weight in "fd":
            found = sg.connected_components(graph, weight=weight, threshold=0.7)
            assert by_id(found) == {1: 1, 2: 1, 3: 3}


@pytest.mark.parametrize("blocks", [1, 3])
def test_long_weights_are_compared_with_the_threshold_exactly(blocks):
    graph = LocalGraph([(1, 2, 2**53), (3, 4, 2**53 + 1)], blocks=blocks)
    found = sg.connected_components(graph, weight="weight", threshold=2**53 + 1)
    assert by_id(found) == {1: 1, 2: 2, 3: 3, 4: 3}


@pytest.mark.oldest
def test_integers_and_decimals_meet_thresholds_of_every_type_exactly():
    near = [Decimal(f"0.{digits}") for digits in ("0" + "9" * 29, "1", "1" + "0" * 28 + "1")]
    columns = [
        pa.array([-(2**63), -1, 0, 2**53, 2**53 + 1, 2**60, 2**63 - 1]),
        pa.array([-128, 0, 1, 127], pa.int8()),
        pa.array([*near, Decimal(1), Decimal("-9." + "9" * 30)], pa.decimal128(31, 30)),
        pa.array([Decimal(10**37), Decimal(10**37 + 1)], pa.decimal128(38, 0)),
    ]
    whole = [0, 127, 128, -128, -129, 2**53 + 1, 2**63 - 1, 2**63, 10**37 + 1, -(10**40)]
    thresholds = [(each, Fraction(each)) for each in (*whole, *near, Fraction(1, 3), 0.5, -0.5)]
    thresholds += [(np.int64(2**53 + 1), 2**53 + 1), (1e300, 10**300)]
    thresholds += [(each, Fraction(1, 10)) for each in (0.1, np.float32(0.1), np.float64(0.1))]
    for values in columns:
        for given, exact in thresholds:
            expected = [Fraction(each) >= exact for each in values.to_pylist()]
            assert at_least(values, given).tolist() == expected, (values.type, given)
    assert at_least(pa.array([2**60 - 1, 2**60]), float(2**60)).tolist() == [False, True]


def test_floats_meet_an_integer_threshold_exactly_and_any_other_in_their_type():
    assert at_least(pa.array([2.0**53, 2.0**53 + 2]), 2**53 + 1).tolist() == [False, True]
    single = pa.array([0.7, 2.0**24], pa.float32())
    assert at_least(single, 2**24 + 1).tolist() == at_least(single, 1e300).tolist() == [False] * 2
    assert at_least(single, Decimal("0.7")).tolist() == [True, True]


@pytest.mark.parametrize(
    ("blocks", "few"),
    [pytest.param(1, 999, marks=[pytest.mark.connect, pytest.mark.oldest]), (2, 0)],
)
def test_adding_edges_night_after_night_equals_a_fresh_run(spark, monkeypatch, blocks, few):
    monkeypatch.setattr(merge_components, "FEW_VERTICES", few)
    monkeypatch.setattr(frames, "FEW_ROWS", few)
    vertices, edges = random_graph(0, most=60)
    options, result = {"weight": "weight", "threshold": 3}, None
    for night in range(3):
        with sg.testing.graph(spark, edges[night::3], vertices[night::3], blocks=blocks) as graph:
            result = sg.connected_components(graph, previous=result, **options)
    expected = smallest(network(vertices, [edge for edge in edges if edge[2] >= 3]))
    assert by_id(result) == expected
    assert 3 < len(set(expected.values())) < len(expected) - 3


def test_previous_may_be_wider_but_must_be_a_result(spark):
    graph = sg.Graph.from_edges(spark.sql("SELECT 1 AS src, 2 AS dst"))
    wide = labelled(spark, {2: 2, 2**32 + 1: 2}, "long long")
    assert by_id(sg.connected_components(graph, previous=wide)) == {1: 1, 2: 1, 2**32 + 1: 1}
    with pytest.raises(sg.ArgumentError, match="previous has no label for 2"):
        sg.connected_components(graph, previous=labelled(spark, {2: None}, "int int"))
    twice = spark.sql("SELECT * FROM VALUES (7, 7), (8, 7), (7, 7) t(id, component)")
    with pytest.raises(sg.ArgumentError, match="previous has more than one row for 7"):
        sg.connected_components(graph, previous=twice)
    with pytest.raises(sg.GraphError, match="id in previous is string"):
        sg.connected_components(graph, previous=labelled(spark, {"2": "2"}))
    with pytest.raises(sg.ArgumentError, match="no column 'component'"):
        sg.connected_components(graph, previous=wide.select("id"))


@pytest.mark.parametrize(
    ("labels", "kind", "blocks"),
    [
        pytest.param("aax", "string", 1, marks=[pytest.mark.connect, pytest.mark.oldest]),
        pytest.param("aaa", "string", 2, marks=pytest.mark.executors),
        ("ccb", "string", 1),
        ((7, 7, -1), "long", 1),
    ],
)
def test_the_labels_of_previous_are_never_taken_for_vertices(
    spark, monkeypatch, labels, kind, blocks
):
    if labels == "ccb":
        monkeypatch.setattr(frames, "FEW_ROWS", 0)
    old = dict(zip("bcx", labels, strict=True))
    with sg.testing.graph(spark, [("a", "z"), ("x", "y")], blocks=blocks) as graph:
        found = sg.connected_components(graph, previous=labelled(spark, old, f"string {kind}"))
    edges = [(a, b) for a in old for b in old if old[a] == old[b]] + [("a", "z"), ("x", "y")]
    assert by_id(found) == smallest(network([], edges))


def clusters(text):
    """``X=ab Y=c`` puts a and b in X, and c in Y."""
    pairs = (each.split("=") for each in text.split())
    return {id: label for label, members in pairs for id in members}


@pytest.mark.connect
def test_ids_follow_the_stated_rules(spark):
    old = clusters("a=abc  d=d e=ef  h=h g=g  i=ij  k=k  a#1=m  z=z")
    new = clusters("a=a b=bc  d=def  g=gh  i=i j=j  0=0k  m=m  n=n")
    first = sg.stable_ids(labelled(spark, new), labelled(spark, old))
    found = by_id(first)
    for id in "ajn":
        assert re.fullmatch(id + "#[0-9a-f]{16}", found.pop(id))
    assert (first.columns, found) == (
        ["id", "component"],
        clusters("a=bc e=def g=gh i=i k=0k a#1=m"),
    )


def test_a_retired_id_is_not_given_to_a_new_cluster_of_that_name(spark):
    first, merged = labelled(spark, clusters("a=ab x=xyz")), labelled(spark, clusters("a=abxyz"))
    second = sg.stable_ids(merged, first)
    third = by_id(sg.stable_ids(labelled(spark, clusters("a=an b=bxyz")), second))
    assert third == dict.fromkeys("an", third["a"]) | clusters("x=bxyz")
    assert third["a"] not in ("a", "x")


def some_day(draw, kind):
    """Many small sets of records, each with some present, clustered at random by smallest id."""
    labels = {}
    for first in range(0, 400, 5):
        present = [kind(id) for id in range(first, first + 5) if draw.random() < 0.6]
        side = {id: draw.randrange(2) for id in present}
        labels |= {id: min(each for each in present if side[each] == side[id]) for id in present}
    return labels


@pytest.mark.parametrize(("kind", "types"), [(str, "string string"), (int, "long long")])
def test_no_retired_id_returns_as_records_come_and_go(spark, tmp_path, kind, types):
    draw = random.Random(0)
    before = some_day(draw, kind)
    old, retired = labelled(spark, before, types), set()
    for day in range(4):
        today = some_day(draw, kind)
        old = sg.stable_ids(labelled(spark, today, types), old)
        found = by_id(old)
        pairs = {(today[id], label) for id, label in found.items()}
        assert len(pairs) == len(set(today.values())) == len(set(found.values()))
        assert not retired & set(found.values())
        inherited = {label for id, label in found.items() if before.get(id) == label}
        assert inherited == set(before.values()) & set(found.values())
        retired |= set(before.values()) - inherited
        before = found
        if day == 1:
            sg.write(old, IdWithValue(tmp_path / "ids"))
            old = read_vertices(spark, VertexList(tmp_path / "ids", id_type=types.split()[0]))
    assert min(len(retired), 4 * len(inherited)) > 150


def test_a_made_up_id_depends_on_the_arguments_values_alone(spark, monkeypatch):
    old, new = ({1: 1, 2: 1, 3: 1}, {1: 1, 2: 2, 3: 2, 4: 4})
    found = by_id(sg.stable_ids(labelled(spark, new, "int int"), labelled(spark, old, "int int")))
    assert found == {1: 4536267903891516575, 2: 1, 3: 1, 4: 1551549511089534242}  # As released.
    monkeypatch.setattr(frames, "FEW_ROWS", 0)
    turned = (labelled(spark, dict(reversed(each.items())), "long long") for each in (new, old))
    assert by_id(sg.stable_ids(*turned)) == found
    twice = labelled(spark, old, "int int")
    with pytest.raises(sg.ArgumentError, match="new has more than one row for 1"):
        sg.stable_ids(twice.union(twice), twice)
