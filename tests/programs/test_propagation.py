"""A Program gives the same on blocks as on row joins, and ``explain`` says which it takes."""

import logging
import math
import operator
import random
import re
from contextlib import contextmanager
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.engine.blocks import hubs, partitioner
from sparkgraph.graphframes import GraphFrame
from sparkgraph.graphframes.lib import Pregel
from sparkgraph.programs.propagation import rounds
from sparkgraph.programs.propagation.blocks import Blocks
from tests.engine.programs import smallest_label, smallest_label_in_columns
from tests.graphs import by_id

#: Sums of these are exact, or overflow, in whatever order.
ORDINARY = {
    "byte": [None, 0, 2, 3],
    "int": [None, -3, 0, 7],
    "long": [None, 0, 5, 2**40],
    "float": [None, -1.5, -0.0, 4.0],
    "double": [None, -2.25, 0.0, 8.0],
}
EXTREME = {
    "byte": [100],
    "int": [2**31 - 1, -(2**31)],
    "long": [2**62],
    "float": [math.nan, math.inf],
    "double": [math.nan, math.inf, -math.inf],
}
FORMS = {
    "sender": lambda x, w: x,
    "edge": lambda x, w: w,
    "plus": operator.add,
    "times": lambda x, w: w * x,
    "guarded": lambda x, w: F.when(x != 0, F.when(w != 0, x + w)).otherwise(None),
    "failing": lambda x, w: x * (1 / w),
}


def pick(kind, extreme, *keys):
    values = ORDINARY[kind] + EXTREME[kind] * extreme
    choices = F.array([F.lit(each).cast(kind) for each in values])
    return choices[F.pmod(F.hash(*keys), F.lit(len(values)))]


@pytest.fixture(scope="module")
def graphs(spark):
    """One graph on blocks, and the same left to row joins by its size.

    It has loops, parallel edges, sinks and a lone vertex, and two edge columns of each type.
    """
    ends = spark.range(40).selectExpr("id", "id * id % 13 AS src", "id * 7 % 17 AS dst")
    columns = [pick(k, e, "id", F.lit(k)).alias(f"{k}_{e:d}") for k in ORDINARY for e in (0, 1)]
    edges = ends.select("src", "dst", *columns)
    made = [sg.Graph(spark.range(18), edges, settings=sg.Settings(blocks=n)) for n in (2, None)]
    yield made
    for each in made:
        each.close()


@contextmanager
def ansi(spark, enabled):
    before = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", enabled)
    try:
        yield
    finally:
        spark.conf.set("spark.sql.ansi.enabled", before)


@contextmanager
def counting_rounds():
    """The rounds of messages that blocks have carried."""
    carried, original = [], Blocks.with_messages

    def counting(*arguments):
        carried.append(frame := original(*arguments))
        return frame

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Blocks, "with_messages", counting)
        yield carried


def outcome(graph, program, supersteps=1):
    """The types and values, with NaN as text so that it equals itself; or the kind of error."""
    try:
        result = graph.run(program, supersteps=supersteps)
    except Exception as error:
        return next(n for n in ("OVERFLOW", "DIVIDE_BY_ZERO") if n in str(error))
    rows = {row[0]: [x if x == x else "NaN" for x in row[1:]] for row in result.vertices.collect()}
    return result.vertices.dtypes, rows, [step.changed for step in result.history]


def both_ways(graphs, first, scatter, combine, supersteps=1, **options):
    """What blocks and row joins agree on, and how many supersteps the blocks did."""
    program = sg.Program(
        initial=lambda v: {"x": first(v), "got": None},
        scatter=scatter,
        combine=combine,
        gather=lambda v, message: {"got": message, "x": F.coalesce(message, v.x)},
        **options,
    )
    with counting_rounds() as carried:
        found, expected = (outcome(each, program, supersteps) for each in graphs)
    assert found == expected
    return found, len(carried)


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_both_ways_agree(spark, graphs, seed):
    choice = random.Random(seed).choice
    mine, theirs, form = choice([*ORDINARY]), choice([*ORDINARY]), choice([*FORMS])
    extreme, combine = choice([0, 1]), choice([F.sum, F.min, F.max])
    kinds = {mine, theirs}
    mixed = kinds & {"int", "long"} and kinds & {"float", "double"}
    if combine is F.sum and (mixed or form == "failing"):
        combine = F.max  # Such sums are rounded, and so depend on their order.
    with ansi(spark, choice(["true", "false"])):
        _, carried = both_ways(
            graphs,
            lambda v: pick(mine, extreme, v.id, F.lit(seed)),
            lambda v, edge: FORMS[form](v.x, edge[f"{theirs}_{extreme}"]),
            combine,
            direction=choice(["out", "in", "all"]),
            active=choice(["changed", "all"]),
        )
    assert carried or extreme or form == "failing" or kinds == {"long"}


@pytest.mark.parametrize(
    ("first", "scatter", "combine", "strictly", "rounds"),
    [
        (2**31 - 1, lambda v, e: v.x + e.int_0, F.min, "OVERFLOW", 0),
        (2**62, lambda v: v.x, F.sum, "OVERFLOW", 0),
        (2**59, lambda v: v.x * 2, F.max, None, 2),
        (1.0, lambda v: v.x / v.out_degree * 0, F.sum, None, 2),
        pytest.param(
            None,
            lambda v, e: v.x.cast("int") + 1 / e.int_0,
            F.sum,
            None,
            0,
            marks=[pytest.mark.oldest, pytest.mark.connect],
        ),
        (1.0, lambda v, e: v.x + e.double_1, F.min, None, 0),
        (1.0, lambda v, e: v.x + e.double_1, F.max, None, 2),
    ],
    ids=["message", "sum", "near", "sinks", "unused edges", "least NaN", "largest NaN"],
)
def test_extremes_in_ansi_mode(spark, graphs, first, scatter, combine, strictly, rounds):
    with ansi(spark, "true"):
        found, carried = both_ways(graphs, lambda v: first, scatter, combine, 2)
    assert (found if isinstance(found, str) else None, carried) == (strictly, rounds)


def test_row_joins_take_over_from_the_superstep_that_wraps(spark, graphs):
    with ansi(spark, "false"):
        scatter = lambda v, edge: v.x * edge.byte_0  # noqa: E731
        (_, rows, _), carried = both_ways(graphs, lambda v: 2**29, scatter, F.min, 3)
    assert carried == 1
    assert min(x for x, _ in rows.values()) < 0


@pytest.mark.oldest
@pytest.mark.connect
@pytest.mark.executors
@pytest.mark.usefixtures("either_transport")
def test_strings_vertex_columns_totals_and_hubs(spark, monkeypatch):
    monkeypatch.setattr(hubs, "HUB_EDGES", 5)
    pairs = [("é", f"v{n}") for n in range(12)] + [("v3", "Z"), ("Z", "é"), ("v1", "v2")]
    names = {id: {"name": id[::-1]} for pair in pairs for id in pair} | {"lone": {"name": "~"}}
    program = sg.Program(
        initial=lambda v: {"best": v.name, "seen": F.array(F.struct(v.in_degree))},
        scatter=lambda v: [F.when(v.totals["n"] > 0, v.best), F.when(v.superstep > 9, F.lit(""))],
        combine=F.max,
        gather=lambda v, offer: {"best": F.greatest(v.best, offer)},
        aggregators={"n": lambda v: F.count("*")},
    )
    with sg.testing.graph(spark, pairs, names, blocks=3) as graph, counting_rounds() as carried:
        found = by_id(graph.run(program).vertices)
        [cut] = [v for v in graph._inputs()._prepared.values() if hasattr(v, "hubs")]
    assert isinstance(cut, partitioner.RangePartitioner)
    assert (cut.hubs.to_pylist(), len(carried)) == (["é"], 3)
    assert {id: best for id, (best, _) in found.items()} == dict.fromkeys(names, "é") | {
        "lone": "~"
    }
    assert found["v2"][1][0][0] == 2


@pytest.mark.oldest
@pytest.mark.connect
def test_vectors_stay_in_spark(spark):
    """Only those in the state keep a program off the blocks. Some of these blocks are empty."""
    vector = array_to_vector(F.array(F.col("id") + 0.5))
    edges = spark.range(1).select(
        F.col("id").alias("src"), F.lit(1).alias("dst"), vector.alias("w")
    )

    def program(**more):
        return sg.Program(
            initial=lambda v: {"x": v.id + 1} | more,
            scatter=lambda v, edge: v.x * vector_to_array(edge.w)[0],
            combine=F.sum,
            gather=lambda v, total: {"x": total},
        )

    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=4)) as graph:
        with counting_rounds() as carried:
            assert by_id(graph.run(program(), supersteps=1).vertices) == {0: 1, 1: 0.5}
        assert len(carried) == 1
        assert "which Python cannot hold" in graph.explain(program(kept=vector))
        assert by_id(graph.run(program(kept=vector), supersteps=1).vertices)[1][0] == 0.5


@pytest.mark.parametrize("program", [smallest_label, smallest_label_in_columns])
def test_edges_without_a_partition_are_an_empty_graph_on_any_blocks(spark, program):
    edges = spark.range(3).selectExpr("id AS src", "id AS dst").limit(0)
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=2)) as graph:
        assert graph.run(program()).vertices.collect() == []


@pytest.mark.oldest
@pytest.mark.classic
def test_row_joins_take_over_on_executors_without_python(spark, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(spark.sparkContext, "pythonExec", str(tmp_path / "no-python"))
    edges = spark.range(2).selectExpr("id AS src", "id + 1 AS dst")
    caplog.set_level(logging.INFO, "sparkgraph")
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=2)) as graph:
        found = graph.run(smallest_label_in_columns(), supersteps=1)
        assert by_id(found.vertices) == {0: 0, 1: 0, 2: 1}
    assert re.search("row joins, because a task .*No such file", caplog.text)


def explained(graph, scatter, combine=F.sum, first=1.0):
    return graph.explain(
        sg.Program(
            initial=lambda v: {"x": F.lit(first)},
            scatter=scatter,
            combine=combine,
            gather=lambda v, message: {},
        )
    )


@pytest.mark.oldest
@pytest.mark.connect
def test_explain(spark, caplog):
    add = F.udf(lambda a, b: a - b, "double")
    cases = {
        "blocks, because a message is a value of the sender, and": [
            (lambda v, e: v.x / v.out_degree, lambda m: F.expr("sum(message)")),
        ],
        "blocks, because a message is a value of the sender plus one": [
            (lambda v, e: F.abs(e.weight) + F.coalesce(v.x, v.id), F.min),
        ],
        "blocks, because a message is a value of the sender times one": [
            (lambda v, e: F.when(e.src < e.dst, v.x), F.max),
        ],
        "joins, because a message is not a repeatable value": [
            (lambda v, e: v.x * e.weight / v.out_degree,),
            (lambda v, e: v.x + F.rand(),),
            (lambda v, e: F.when(v.x > 0, v.x + e.weight).otherwise(0),),
            (lambda v, e: add(v.x, e.weight),),
        ],
        "not combined by a plain": [(lambda v: v.x, F.avg), (lambda v: v.x, F.sum_distinct)],
        "reads its receiver": [(lambda v, e, receiver: receiver.x,)],
        "sends to ids": [(lambda v: sg.Message(v.id, 1),)],
        "the type decimal": [(lambda v, e: v.x + e.weight, F.sum, Decimal(1))],
        "the type struct": [(lambda v: F.struct(v.x, v.id), F.min)],
        "differ in type": [(lambda v: [v.x, v.id],)],
        "a Python UDF": [(lambda v: add(v.x, v.x),)],
    }
    with sg.testing.graph(spark, [(1, 2, 0.5)], blocks=2) as graph:
        for reason, programs in cases.items():
            for each in programs:
                assert reason in explained(graph, *each)
        assert "blocks" in graph.explain(sg.gelly.ConnectedComponents())
    assert not [each for each in caplog.records if each.levelno >= logging.ERROR]


def test_explain_names_the_size_of_a_small_graph(spark):
    with sg.testing.graph(spark, [(1, 2)]) as graph:
        assert "row joins in one task" in explained(graph, lambda v: v.x)
        with pytest.raises(sg.ArgumentError, match="must be a Program"):
            graph.explain("pagerank")


def pregel(graph, to_src):
    offer = Pregel.src("x") / Pregel.src("degree") + Pregel.edge("w")
    program = graph.pregel.setMaxIter(3).sendMsgToDst(offer).aggMsgs(F.max(Pregel.msg()))
    program.withVertexColumn("x", F.col("id") * 2.0, F.coalesce(Pregel.msg(), "x"))
    if to_src:
        return program.sendMsgToSrc(Pregel.dst("x")).run()
    program.setInitialActiveVertexExpression(F.col("id") < 2).setEarlyStopping(True)
    program.setUpdateActiveVertexExpression(Pregel.msg().isNotNull() & (F.col("id") != 1))
    return program.setSkipMessagesFromNonActiveVertices(True).setMaxIter(9).run()


@pytest.mark.connect
@pytest.mark.parametrize("to_src", [True, False])
def test_the_drop_in_gives_the_same_on_blocks(spark, monkeypatch, to_src):
    """Vertex 1 is listed twice, 3 has no edge to divide among, and 8 and 9 are no vertices."""
    vertices = [("a", 0, 2), ("b", 1, 1), ("c", 1, 4), ("d", 2, 1), ("e", 3, 0), ("f", 4, 0)]
    edges = [(0, 1, 1.0), (0, 3, None), (1, 2, 0.5), (2, 9, 2.0), (8, 0, 4.0), (None, 0, 1.0)]
    graph = GraphFrame(
        spark.createDataFrame(vertices, "`a.b` string, id long, degree int"),
        spark.createDataFrame(edges, "src long, dst long, w double"),
    )
    expected = pregel(graph, to_src)
    monkeypatch.setattr(rounds, "FEW_VERTICES", 0)
    with counting_rounds() as carried:
        found = pregel(graph, to_src)
    assert (found.dtypes, sorted(found.collect())) == (expected.dtypes, sorted(expected.collect()))
    assert len(carried) == 4


def test_the_drop_in_runs_on_many_vertices_without_edges(spark):
    vertices = spark.range(rounds.FEW_VERTICES + 1)
    graph = GraphFrame(vertices, vertices.selectExpr("id AS src", "id AS dst").limit(0))
    program = graph.pregel.setMaxIter(1).sendMsgToDst(Pregel.src("x")).aggMsgs(F.max(Pregel.msg()))
    found = program.withVertexColumn("x", "1", F.coalesce(Pregel.msg(), F.lit(2))).run()
    assert [row.x for row in found.collect()] == [2] * (rounds.FEW_VERTICES + 1)
