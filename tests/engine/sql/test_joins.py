"""What the plans of a Column program look like."""

import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.engine.shuffle import resident
from sparkgraph.engine.sql import adjacency
from tests.engine.plans import nodes, operators, record_plans
from tests.engine.programs import on_joins, path, smallest_label_in_columns
from tests.graphs import by_id, jobs_of


@pytest.mark.oldest
@pytest.mark.classic
def test_row_joins_leave_the_edges_in_place_and_run_no_python(spark, monkeypatch):
    plans = record_plans(monkeypatch)
    with path(spark, 9, blocks=2) as graph:
        graph.run(smallest_label_in_columns(combine=on_joins(F.min)), supersteps=2)
    plan = plans[-1].executedPlan()
    [scatter] = [
        n for n in nodes(plan) if "Join" in n.nodeName() and "near" in n.leftKeys().toString()
    ]
    assert not [name for name in operators(scatter) if "Exchange" in name]
    assert "FilterExec" in operators(scatter.right())
    assert "changed" in scatter.right().toString()
    for each in plans:
        assert not any(word in each.executedPlan().toString() for word in ("Python", "InArrow"))


@pytest.mark.oldest
@pytest.mark.parametrize("room", [0, 1 << 20], ids=["pushed", "pulled"])
@pytest.mark.classic
def test_where_all_are_active_a_small_state_is_broadcast_and_no_message_moves(
    spark, monkeypatch, room
):
    monkeypatch.setattr(adjacency, "BROADCAST_BYTES", room)
    plans, program = record_plans(monkeypatch), smallest_label_in_columns(combine=on_joins(F.min))
    program.active = "all"
    with path(spark, 9, blocks=2) as graph:
        found = by_id(graph.run(program, supersteps=2).vertices)
    assert found == {id: max(0, id - 2) for id in range(10)}
    exchanges = {name for name in operators(plans[-1].executedPlan()) if "Exchange" in name}
    assert exchanges == {"BroadcastExchangeExec" if room else "ShuffleExchangeExec"}


@pytest.mark.classic
@pytest.mark.parametrize(
    ("blocks", "combine"),
    [(1, F.min), (2, F.min), (2, on_joins(F.min))],
    ids=["one task", "blocks", "joins"],
)
def test_plans_and_estimates_stay_flat(spark, monkeypatch, blocks, combine):
    monkeypatch.setattr(resident, "MEASURE_EVERY", 3)
    plans, program = record_plans(monkeypatch), smallest_label_in_columns(combine=combine)
    with path(spark, 40, blocks=blocks) as graph:
        assert by_id(graph.run(program, supersteps=8).vertices)[40] == 32
    early, late = (plans[number].optimizedPlan() for number in (-7, -1))
    assert late.treeString().count("\n") == early.treeString().count("\n")
    bits = [int(str(plan.stats().sizeInBytes())).bit_length() for plan in (early, late)]
    assert bits[1] <= bits[0] + 4


@pytest.mark.oldest
@pytest.mark.connect
@pytest.mark.parametrize(
    ("scatter", "listed"),
    [
        (lambda v, edge: v.label + edge.weight, True),
        (lambda v, edge, receiver: F.when(v.label < receiver.label, v.label), True),
        (lambda v, edge: [sg.Message(edge.dst, v.label), v.label], False),
    ],
    ids=["separable", "receiver", "ids"],
)
def test_a_superstep_on_a_small_graph_is_one_job(spark, scatter, listed):
    edges = spark.range(20_000).selectExpr("id AS src", "id + 1 AS dst", "0 AS weight")
    program = sg.Program(
        initial=lambda v: {"label": v.id},
        scatter=scatter,
        combine=F.min,
        gather=lambda v, offer: {"label": F.least(v.label, offer)},
        aggregators={"sum": sg.Sum(lambda v: v.label)},
    )
    with sg.Graph(spark.range(20_001) if listed else None, edges) as graph:
        assert jobs_of(lambda: graph.run(program, supersteps=5)) <= 5 + 8
        assert graph.last_run.aggregates == {"sum": sum(range(20_001 - 5))}
