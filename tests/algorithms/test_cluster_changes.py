"""Two labellings are compared alike on any blocks: what changed, and which ids are inherited."""

import random
from collections import Counter

import pyarrow as pa
import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

import sparkgraph as sg
from sparkgraph.algorithms.records import cluster_changes, made_up_ids, overlaps, stable_ids
from tests import records
from tests.graphs import LocalGraph, by_id


def labellings(seed):
    """The second is the first with some members gone, added and moved. Labels differ in type."""
    draw = random.Random(seed)
    count = draw.randint(2, 25)
    old = {id: f"c{draw.randrange(count)}" for id in draw.sample(range(60), draw.randint(1, 50))}
    new = {id: int(label[1:]) << 40 for id, label in old.items() if draw.random() < 0.8}
    moved = draw.sample(range(70), draw.randint(1, 8))
    return new | {id: draw.randrange(count + 5) << 40 for id in moved}, old


def compared(new, old, algorithm, columns, blocks):
    vertices = {id: {"new": label, "mark": 1} for id, label in new.items()}
    graph = LocalGraph([(id, id) for id in old], vertices, blocks=blocks)
    loops = graph.tiny.edges.append_column("old", pa.array(old.values()))
    graph.tiny.edges = loops.append_column("mark", pa.array([2] * len(old)))
    schema = StructType()
    for name in columns.split():
        schema.add(name, "string" if name in ("old", "change") else "long")
    return list(map(tuple, graph.run(overlaps.comparing(algorithm, schema)).vertices.collect()))


def test_changes_equal_those_of_comparing_every_pair_of_clusters():
    seen = Counter()
    for seed in range(40):
        new, old = labellings(seed)
        rows = compared(new, old, cluster_changes.changes, "old new members change", 1 + seed % 5)
        assert Counter(rows) == Counter(records.changes(new, old))
        shared = sum(members for a, b, members, _ in rows if None not in (a, b))
        assert shared == len(new.keys() & old.keys())
        seen.update(row[3] for row in rows)
    assert len(seen) == 7


def test_ids_are_inherited_by_the_stated_rules():
    for seed in range(40):
        new, old = labellings(seed)
        rows = compared(new, old, stable_ids.inherited, "id old new", 1 + seed % 5)
        heirs = records.heirs(new, old)
        expected = [(id, heirs.get(to), None if to in heirs else to) for id, to in new.items()]
        assert sorted(row for row in rows if row[0] is not None) == sorted(expected)
        assert {label for _, label, _ in rows} - {None} == set(old.values())


@pytest.mark.connect
@pytest.mark.oldest
@pytest.mark.executors
def test_on_spark_with_structs_on_two_blocks(spark):
    def frame(labelling, kind, label):
        rows = [(Row("a")(id), label(each)) for id, each in labelling.items()]
        return spark.createDataFrame(rows, f"id struct<a:int>, label {kind}").coalesce(1)

    (new, old), settings = labellings(0), sg.Settings(blocks=2)
    after, before = frame(new, "struct<n:long>", lambda n: (n,)), frame(old, "string", str)
    rows = sg.cluster_changes(after, before, settings=settings).collect()
    assert {(a, b and b.n, *rest) for a, b, *rest in rows} == records.changes(new, old)
    found, heirs = by_id(sg.stable_ids(after, before, settings=settings)), records.heirs(new, old)
    assert {new[id.a]: label for id, label in found.items() if "#" not in label} == heirs


def test_a_made_up_id_that_is_taken_is_made_up_again(spark, monkeypatch):
    def hashed(given, kind, salt):
        """First a retiring id, then one id for two clusters, and then free ones."""
        return [F.col("new") + 6, F.lit(50).cast("long"), F.col("new") + 100][salt.count("+")]

    monkeypatch.setattr(made_up_ids, "_hashed", hashed)
    new, old = spark.range(1, 3).selectExpr("id", "id AS c"), spark.sql("SELECT 9 AS id, 7 AS c")
    assert by_id(sg.stable_ids(new, old)) == {1: 101, 2: 102}


def test_labels_that_only_spark_can_compare_and_empty_labellings(spark):
    new = spark.range(3).selectExpr("id", "array(id DIV 2) AS c")
    old = spark.range(1, 3).selectExpr("id", "id + 10 AS c")
    assert by_id(sg.stable_ids(new, old)) == {0: 11, 1: 11, 2: 12}
    with pytest.raises(sg.ArgumentError, match="labels of new are of type array<bigint>"):
        sg.cluster_changes(new, old)
    assert sg.cluster_changes(old.limit(0), old.limit(0)).collect() == []
    assert sg.stable_ids(old.limit(0), old).collect() == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("(1, 1), (1, 1)", "old has more than one row for 1"),
        ("(1, NULL), (2, 2)", "old has no label for 1"),
        ("(NULL, 1), (2, 2)", "old has a null id"),
    ],
)
def test_a_faulty_labelling_is_named(spark, rows, message):
    good, bad = (
        spark.sql("SELECT 1 AS id, 1 AS c"),
        spark.sql(f"FROM VALUES {rows} t(id, c) SELECT *"),
    )
    with pytest.raises(sg.ArgumentError, match=message):
        sg.cluster_changes(good, bad)
    if "label" in message:
        with pytest.raises(sg.ArgumentError, match="new has no label for 1"):
            sg.cluster_changes(bad, good)
