"""Records are joined exactly when a chain of shared values joins them, by few edges."""

import datetime
import random
from decimal import Decimal

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.algorithms.records import link_records, shared_values
from sparkgraph.algorithms.records.keys import Key
from tests.graphs import LocalGraph, by_id, stored
from tests.records import customers

KEYS = ["email", "phone", ("name", "born"), "devices"]
#: Gives every column its type.
COMPLETE = {"email": "a", "phone": "a", "name": "a", "born": 1.0, "devices": [-1]}


def links(records, keys, max_shared, blocks):
    graph = LocalGraph([], records, blocks=blocks)
    parsed = [Key(str(key), key if isinstance(key, tuple) else (key,)) for key in keys]
    result = graph.run(link_records.linking(parsed, max_shared, graph.id_type))
    return sorted(map(tuple, result.vertices.collect())), result.aggregates["ignored"]


def random_records(seed):
    draw = random.Random(seed)
    count = draw.randint(5, 80)

    def text():
        return draw.choice([None, "", " \t", "junk", *[str(draw.randrange(2 * count))] * 6])

    return {
        (str(id) if seed % 2 else id): {
            "email": text(),
            "phone": text(),
            "name": text(),
            "born": draw.choice([None, float("nan"), 0.0, -0.0, 1.5]),
            "devices": draw.choice([None, [None, *draw.sample(range(4 * count), id % 3)]]),
        }
        for id in draw.sample(range(1000), count)
    } | {"" if seed % 2 else -1: COMPLETE}


def test_the_components_are_those_of_all_matching_pairs(monkeypatch):
    monkeypatch.setattr(shared_values, "FREQUENT", 8)
    for seed in range(16):
        records, limit = random_records(seed), [1, 2, 3, 1000][seed % 4]
        edges, report = links(records, KEYS, limit, 1)
        assert links(records, KEYS, limit, 2 + seed % 5) == (edges, report)
        graph = nx.empty_graph(records)
        graph.add_edges_from(edge[:2] for edge in edges)
        found = {id: min(group) for group in nx.connected_components(graph) for id in group}
        assert found == customers(records, KEYS, limit)
        assert all(src < dst for src, dst, _ in edges)
        single = [(dst, key) for _, dst, key in edges if key != "devices"]
        assert len(single) == len(set(single))


def test_no_block_gets_all_the_records_of_a_value(monkeypatch):
    asked, first_of_each = [], shared_values.first_of_each

    def counted(ranks, size):
        asked.extend([len(ranks)] * (size > 20))  # A home has many values, and a sender few.
        return first_of_each(ranks, size)

    monkeypatch.setattr(shared_values, "first_of_each", counted)
    records = {id: {"email": "hub" if id % 10 else str(id)} for id in range(5000)}
    edges, _ = links(records, ["email"], 10**6, 4)
    assert edges == [(1, id, "email") for id in range(2, 5000) if id % 10]
    assert sum(asked) == 500 + 4


def test_a_value_that_too_many_share_is_named():
    records = {id: {"a": "n/a" if id <= 1000 else None, "b": id // 100} for id in range(1100)}
    with pytest.raises(sg.GraphError, match=r"One value .* a = 'n/a' by 1,001\. .*max_shared"):
        links(records, ["b", "a"], None, 3)
    assert len(links(records, ["a"], 1001, 3)[0]) == 1000
    edges, report = links(records, ["b", "a"], 99, 3)
    assert edges == []
    assert report.startswith(
        "12 values are shared by more than 99 records: a = 'n/a' by 1,001; b ="
    )
    assert report.endswith(" by 100; and others")


@pytest.mark.oldest
def test_blank_text_of_any_script_is_absent_and_other_bytes_are_values():
    blank = ["", " ", "\r\n", "\xa0", "\u3000 ", "\ufeff", "\u200b", "\0"]
    texts = [each.encode() for each in (*blank, " a", "é", "0", "~x")] + [b"\xff"]
    rows, _ = Key("k", ("k",)).values({"k": pa.array(texts).view(pa.string())})
    assert rows.tolist() == list(range(len(blank), len(texts)))
    assert Key("k", ("k",)).values({"k": pa.array([b"", b" ", None])})[0].tolist() == [1]


@pytest.mark.connect
@pytest.mark.oldest
@pytest.mark.executors
def test_on_spark_with_expressions_and_ids_that_are_drawn_anew_each_time(spark, caplog):
    rows = [
        ("ann", "Ann@x.org", "1", None),
        ("ann2", "ann@X.org", "0", "2"),
        ("ann3", None, "2", "2"),
        ("bob", "1", "0", None),
        ("cy", "", "0", "0"),
    ]
    records = spark.createDataFrame(rows, "name string, `e.mail` string, home string, work string")
    fresh = F.udf(lambda: str(np.random.default_rng().random()))().alias("ID")
    keys = [F.lower("`e.mail`"), F.array("home", "work")]
    linked = sg.link_records(
        records.coalesce(1).select("*", fresh),
        keys=keys,
        max_shared=2,
        settings=sg.Settings(blocks=2),
    )
    assert "array(home, work) = '0' by 3" in caplog.text
    with linked:
        assert linked.vertices.columns == ["id", *records.columns]
        assert (linked.directed, linked.edge_count) == (False, 2)
        names = {row.id: row.name for row in linked.vertices.collect()}
        found = {names[id]: names[to] for id, to in by_id(sg.connected_components(linked)).items()}
    assert found == dict.fromkeys(["ann", "ann2", "ann3"], found["ann"]) | {
        "bob": "bob",
        "cy": "cy",
    }


def test_keys_and_ids_of_other_types_beside_a_column_that_python_cannot_hold(spark):
    values = [Decimal("1.5"), datetime.date(2020, 1, 1), b"x", True, datetime.datetime(2020, 1, 1)]
    rows = [(Row("a", "b")(None, 0), *values)]
    for n, value in enumerate(values):
        rows.append((Row("a", "b")("x", n), *[None] * n, value, *[None] * (4 - n)))
    kinds = "d decimal(5,1), day date, raw binary, flag boolean, at timestamp"
    records = spark.createDataFrame(rows, f"id struct<a:string,b:int>, {kinds}").coalesce(1)
    records = records.selectExpr("*", "NULL AS nothing", "INTERVAL 1 YEAR AS span")
    keys, before = records.columns[:-1], stored(spark)
    with sg.link_records(records, keys=keys, settings=sg.Settings(blocks=2)) as linked:
        assert linked.vertices.columns == records.columns
        edges = linked.edges.collect()
    assert sorted(edges) == [((None, 0), ("x", n), key) for n, key in enumerate(keys[1:6])]
    assert len(stored(spark) - before) <= 2  # The two frames that it has handed out.


def test_a_closed_graph_links_again_and_no_records_give_no_edges(spark):
    records = spark.range(4).selectExpr("id", "id DIV 2 AS a", "id > 0 AS b")
    linked = sg.link_records(records, keys=[["A", "b"]])
    linked.close()
    assert linked.reverse().edges.collect() == [(3, 2, "a, b")]
    empty = sg.link_records(records.limit(0), keys="a")
    assert (empty.vertex_count, empty.edges.collect()) == (0, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": []}, "at least one column"),
        ({"keys": ["a", []]}, "at least one column"),
        ({"keys": [1]}, "A key is a name"),
        ({"keys": "mail"}, "no column 'mail'"),
        ({"keys": lambda: F.lower("mail")}, "expression over the columns id, a"),
        ({"keys": lambda: F.create_map("a", "a")}, "of type map"),
        ({"keys": lambda: [["a", F.array("a")]]}, "a key by itself"),
        ({"keys": "a", "max_shared": 0}, "max_shared must be"),
        ({"keys": "a"}, "1 is listed more than once"),
    ],
)
def test_what_is_refused(spark, options, message):
    records, before = spark.range(2).selectExpr("1 AS id", "id AS a"), stored(spark)
    options = {name: each() if callable(each) else each for name, each in options.items()}
    with pytest.raises(sg.SparkGraphError, match=message):
        sg.link_records(records, **options)
    assert stored(spark) <= before
