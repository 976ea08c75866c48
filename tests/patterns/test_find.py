"""``graph.find`` against a search by brute force. ``tests/drop_in`` compares with GraphFrames."""

import itertools
import random
import re
from collections import Counter

import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.patterns import tables
from sparkgraph.patterns.motif import motifs
from sparkgraph.session import jvm
from tests.graphs import jobs_of

EDGES = [(1, 2, 0), (1, 2, 0), (2, 3, 1), (3, 1, 2), (3, 3, 3), (2, 1, 4), (3, 4, 5)]
VERTICES = {n: n * 10 for n in range(1, 6)}


def brute_force(pattern, directed, distinct):
    """For terms of the form ``!(a)-[e]->(b)``: the values of the names, in their order."""
    terms = re.findall(r"(!?)\((\w*)\)-\[(\w*)\]->\((\w*)\)", pattern)
    names = list(dict.fromkeys(filter(None, (name for term in terms for name in term[1:]))))
    vertices = [name for name in names if name in "abcd"]
    ways = [(a, b, n) for n, (a, b, _) in enumerate(EDGES)]
    ways += [] if directed else [(b, a, n) for a, b, n in ways if a != b]
    found = Counter()
    for ids in itertools.product(VERTICES, repeat=len(vertices)):
        at = dict(zip(vertices, ids, strict=True))
        fits = [
            [n for a, b, n in ways if (at.get(s, a), at.get(d, b)) == (a, b)]
            for _, s, _, d in terms
        ]
        options = [
            [None] * (not fit) if term[0] else fit for term, fit in zip(terms, fits, strict=True)
        ]
        for chosen in itertools.product(*options):
            edges = {term[2]: n for term, n in zip(terms, chosen, strict=True) if term[2]}
            if not distinct or len({*ids}) + len({*edges.values()}) == len(names):
                values = {n: (id, VERTICES[id]) for n, id in at.items()}
                values |= {name: EDGES[n] for name, n in edges.items()}
                found[tuple(values[name] for name in names)] += 1
    return names, found


def random_pattern(draw):
    terms = []
    for edge in "efg"[: draw.randint(1, 3)]:
        negated = draw.random() < 0.3
        ends = draw.sample([draw.choice("abc"), draw.choice(["", *"abc"])], 2)
        name = "" if negated else draw.choice([edge, edge, ""])
        terms.append(f"{'!' * negated}({ends[0]})-[{name}]->({ends[1]})")
    return "; ".join(terms)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("distinct", [True, False])
def test_random_patterns(spark, directed, distinct):
    draw = random.Random(2 * directed + distinct)
    fixed = "(a)-[e]->(b); (a)-[f]->(b)", "(a)-[e]->(); ()-[f]->(a)"
    with sg.testing.graph(spark, EDGES, VERTICES, directed=directed) as graph:
        for pattern in (*fixed, *(random_pattern(draw) for _ in range(6))):
            found = graph.find(pattern, distinct=distinct)
            rows = Counter(tuple(map(tuple, row)) for row in found.collect())
            assert (found.columns, rows) == brute_force(pattern, directed, distinct), pattern


@pytest.mark.parametrize(
    ("pattern", "directed"),
    [
        ("(a)-[]->(b); (b)-[]->(c); (c)-[]->(a)", True),
        ("(a)-[]->(b); (c)-[e]->(b); (a)-[]->(c); (c)-[]->(); !(c)-[]->(c)", False),
        ("(a)-[e]->(b); (b)-[]->(c); (c)-[f]->(d); (d)-[]->(a); (b)-[]->(d)", True),
    ],
)
def test_cycles_keep_a_row_for_each_parallel_edge(spark, pattern, directed):
    with sg.testing.graph(spark, EDGES, VERTICES, directed=directed) as graph:
        found = graph.find(pattern)
        rows = Counter(tuple(map(tuple, row)) for row in found.collect())
    assert rows
    assert (found.columns, rows) == brute_force(pattern, directed, False)


@pytest.mark.connect
@pytest.mark.oldest
def test_any_column_names_and_types(spark):
    vertices = spark.range(3).selectExpr(
        "id", "map('k', id) AS `m.x`", "'t' AS `c0`", "id AS `a``b`"
    )
    edges = spark.sql("VALUES (0L, 1L), (0L, 1L), (1L, 2L)").toDF("src", "dst")
    edges = edges.withColumn("c1; --", F.create_map("src", "dst"))
    pattern = " ( c0 ) - [ select ] -> (b); !(b)-[]->(); "
    with sg.Graph(vertices, edges) as graph:
        [row] = graph.find(pattern, distinct=True).collect()
    assert row == ((1, {"k": 1}, "t", 1), (1, 2, {1: 2}), (2, {"k": 2}, "t", 2))
    assert sg.patterns.find(vertices, edges, "(a)-[e]->(b); !(b)-[]->(a)").count() == 2


def test_a_negation_keeps_edges_whose_maps_differ_by_a_microsecond(spark):
    edges = spark.range(2).selectExpr("0L src", "1L dst", "map('at', timestamp_micros(id)) AS m")
    assert sg.patterns.find(spark.range(2), edges, "(a)-[e]->(b); !(b)-[]->(a)").count() == 2


def test_where_graphframes_goes_wrong(spark):
    with sg.testing.graph(spark, [(1, 2), (2, 3), (1, 3), (4, 1), (3, 4)]) as graph:
        shortcuts = graph.find("!(a)-[*2]->(b); (a)-[]->(b)").select("a.id", "b.id")
        assert sorted(map(tuple, shortcuts.collect())) == [(1, 2), (2, 3), (3, 4), (4, 1)]
        assert graph.find("(a)<-[]->()").count() == 0
        assert graph.find("()-[e*2]->()").columns == ["_e1", "_e2"]
        assert graph.find("()-[e*2]->()").where("_e1.dst != _e2.src").count() == 0


def test_a_filter_reaches_the_scans(spark, tmp_path):
    spark.range(9).selectExpr("id", "string(id) AS name").write.parquet(str(tmp_path / "v"))
    spark.range(8).selectExpr("id src", "id + 1 dst", "id w").write.parquet(str(tmp_path / "e"))
    frames = (spark.read.parquet(str(tmp_path / name)) for name in "ve")
    found = sg.patterns.find(*frames, "(a)-[]->(b); (b)-[e]->(c)").where("a.name = '2' AND e.w > 1")
    plan = jvm.physical_plan(found)
    assert "EqualTo(name,2)" in plan
    assert "GreaterThan(w,1)" in plan


@pytest.mark.classic
@pytest.mark.oldest
@pytest.mark.parametrize("last", ["(c)-[]->(a)", "!(a)-[]->(c)"])
def test_only_edges_that_are_known_to_fit_are_hashed(spark, monkeypatch, last):
    edges = spark.range(30).selectExpr("id AS src", "(id + 10) % 30 AS dst").distinct()

    def rings():
        return sg.patterns.find(spark.range(30), edges, f"(a)-[]->(b); (b)-[]->(c); {last}")

    def hashed(room):
        monkeypatch.setattr(tables, "TASK_EDGES", room)
        assert rings().count() == 30
        return set(re.findall(r"strategy=(\w+)", str(rings()._jdf.queryExecution().analyzed())))

    assert (jobs_of(rings), hashed(30)) == (0, set())
    edges.cache().count()
    assert [hashed(room) for room in (30, 8, 7)] == [{"broadcast"}, {"shuffle_hash"}, set()]
    edges.unpersist()


def test_wide_columns_come_last_and_only_if_they_are_read(spark):
    vertices = spark.range(9).selectExpr("id", "array(id) AS features")
    with sg.Graph(vertices, spark.range(8).selectExpr("id src", "id + 1 dst")) as graph:
        found = graph.find("(a)-[]->(b); (b)-[]->(c)")
        assert jvm.physical_plan(found.select("a.id", "c.id")).count("Join ") == 1
        assert found.where("a.id = 3").select("c.features").collect() == [([5],)]


@pytest.mark.parametrize(
    ("pattern", "place", "message"),
    [
        ("(a)-[]->(b)-[]->(c)", 12, "Write a chain as terms"),
        ("(a:Person)", 3, "Put conditions in"),
        ("(a)-->(b)", 5, "An edge is written"),
        ("(a)-[e]->", 10, "ends where it needs '\\('"),
        ("(a)-[*]->(b)", 7, "needs a number"),
        ("(a)-[*1..]->(b)", 10, "needs a number"),
        ("(a); ()", 6, "names nothing"),
        ("!()-[]->()", 1, "names nothing"),
        ("!(a)", 5, "An edge is written"),
        ("(a)-[e]->(b); (b)-[e]->(c)", 15, "'e' is taken"),
        ("(a)-[a]->(b)", 1, "'a' is taken"),
        ("(a)-[*2]->(b); (a)-[*2]->(b)", 16, "'_ab1' is taken"),
        ("(a)-[]->(A)", 1, "takes the names 'a' and 'A' for one"),
        ("!(a)-[e]->(b)", 1, "can have no name"),
        ("!(a)-[]-(b)", 1, "can be negated"),
        ("(a)-[*0]->(b)", 1, "at least 1 edge"),
        ("(a)-[*3..2]->(b)", 1, "lower bound is above"),
        ("(a)<-[*1..2]-(b)", 1, "cannot point left"),
        ("(c); (a)-[*1..2]->(b)", 6, "must be the whole pattern"),
        ("(a)<-[e*2]->(b)", 1, "can have no edge name"),
        (f"(a)-[*1..{'9' * 99}]->(b)", 1, "more than 128 joins"),
    ],
)
def test_an_error_points_at_its_place(pattern, place, message):
    with pytest.raises(sg.ArgumentError, match=f"{message}.* At character {place}:") as raised:
        motifs(pattern, directed=True)
    assert str(raised.value).endswith("\n  " + " " * (place - 1) + "^")


def test_a_huge_pattern_is_refused():
    with pytest.raises(sg.ArgumentError, match="may have 4,000"):
        motifs("(a);" * 10**6, directed=True)
