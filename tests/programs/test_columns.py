import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

import sparkgraph as sg
from tests.engine.plans import operators, record_plans
from tests.graphs import by_id

EDGES = [("a", "b", 5.0), ("a", "c", 1.0), ("c", "b", 1.0)]


@pytest.fixture(scope="module")
def graph(spark):
    names = {
        id: {"name": id.upper(), "the.parent": up}
        for id, up in zip("abcz", [None, *"azz"], strict=True)
    }
    with sg.testing.graph(spark, EDGES, names) as graph:
        yield graph


def program(**parts):
    defaults = {
        "initial": lambda v: {"distance": F.when(v.id == "a", 0.0)},
        "scatter": lambda v, edge: v.distance + edge.weight,
        "combine": F.min,
        "gather": lambda v, offer: {"distance": F.least(v.distance, offer)},
    }
    return sg.Program(**defaults | parts)


@pytest.mark.connect
def test_it_ends_when_nothing_changes(spark, graph):
    result = graph.run(program())
    rows = [("a", 0.0), ("b", 2.0), ("c", 1.0), ("z", None)]
    expected = spark.createDataFrame(rows, "id string, distance double")
    assert_df_equality(result.vertices, expected, ignore_row_order=True, ignore_nullable=True)
    assert (result.supersteps, result.converged) == (3, True)


def test_a_test_for_change_decides_who_sends_but_not_what_is_stored(graph):
    result = graph.run(program(changed=lambda old, new: new.distance > 3))
    assert by_id(result.vertices) == {"a": 0, "b": 5, "c": 1, "z": None}
    assert [step.changed for step in result.history] == [1, 0]


@pytest.mark.oldest
def test_nested_messages_any_combiner_and_any_aggregate(graph):
    nested = program(
        initial=lambda v: {"heard": None, "by name": F.create_map(v.name, F.lit(0))},
        scatter=lambda v, edge: F.struct(v.name.alias("who"), F.array(edge.neighbor).alias("to")),
        combine=lambda message: F.sort_array(F.collect_list(message)),
        gather=lambda v, all: {
            "heard": all,
            "by name": F.create_map(v.totals["ends"].last, F.size(v.totals["ids"])),
        },
        aggregators={
            "ids": lambda v: F.sort_array(F.collect_set(v.id)),
            "ends": lambda v: F.struct(F.min(v.name).alias("first"), F.max(v.name).alias("last")),
            "heard": sg.Sum(lambda v: F.when(v.id == "b", 1)),
            "none": sg.Sum(lambda v: F.when(v.id == "?", 1)),
            "all": sg.And(lambda v: v.id < "z"),
            "any": sg.Or(lambda v: v.id < "z"),
            "least": sg.Min(lambda v: v.id),
            "most": sg.Max(lambda v: v.id),
        },
        until=lambda totals: totals["heard"] == 1,
    )
    result = graph.run(nested)
    assert by_id(result.vertices)["b"] == ([("A", ["b"]), ("C", ["b"])], {"Z": 4})
    assert (result.supersteps, result.converged) == (1, True)
    assert list(result.aggregates.values()) == [
        list("abcz"),
        ("A", "Z"),
        1,
        0,
        False,
        True,
        "a",
        "z",
    ]


def test_messages_go_to_any_vertex_with_or_without_edges(graph):
    both = program(
        initial=lambda v: {"got": 0},
        scatter=lambda v: [sg.Message(to=v["the.parent"], value=10), 1],
        combine=F.sum,
        gather=lambda v, total: {"got": total / 2},
    )
    assert by_id(graph.run(both, supersteps=1).vertices) == {"a": 5, "b": 1, "c": 0.5, "z": 10}


@pytest.mark.parametrize("scatter", [lambda v: 1 / v.out_degree, lambda v, edge: 1 / v.out_degree])
def test_vertices_without_edges_make_no_message(graph, scatter):
    shares = program(scatter=scatter, combine=F.sum, gather=lambda v, total: {"distance": total})
    found = by_id(graph.run(shares, supersteps=1).vertices)
    assert found == {"a": 0, "b": 1.5, "c": 0.5, "z": None}


@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        pytest.param("out", {"a": "", "b": "A>B2b C>B2b", "c": "A>C1c"}, marks=pytest.mark.connect),
        ("in", {"a": "B>A0a C>A0a", "b": "", "c": "B>C1c"}),
    ],
)
def test_a_scatter_sees_the_receiver(graph, direction, expected):
    greeting = program(
        initial=lambda v: {"heard": ""},
        scatter=lambda v, edge, receiver: F.concat(
            v.name, F.lit(">"), receiver.name, receiver.in_degree.cast("string"), receiver.id
        ),
        combine=lambda message: F.array_join(F.sort_array(F.collect_list(message)), " "),
        gather=lambda v, all: {"heard": all},
        direction=direction,
    )
    assert by_id(graph.run(greeting, supersteps=1).vertices) == {**expected, "z": ""}


def test_a_receiver_that_has_not_changed_has_its_present_state(graph):
    def only_better(v, edge, receiver):
        offer = v.distance + edge.weight
        return F.when(receiver.distance.isNull() | (offer < receiver.distance), offer)

    taking = program(scatter=only_better, gather=lambda v, offer: {"distance": offer})
    with sg.testing.graph(graph.spark, [*EDGES, ("b", "a", 1.0), ("b", "c", 1.0)]) as ring:
        assert by_id(ring.run(taking).vertices) == {"a": 0, "b": 2, "c": 1}


@pytest.mark.classic
def test_only_a_scatter_that_reads_the_receiver_pays_for_it(graph, monkeypatch):
    plans = record_plans(monkeypatch)

    def joins(scatter):
        graph.run(program(scatter=scatter), supersteps=1)
        return sum("Join" in name for name in operators(plans[-1].executedPlan()))

    assert joins(lambda v, edge: v.distance) == 2
    assert joins(lambda v, edge, receiver: v.distance + F.length(receiver.id)) == 2
    assert joins(lambda v, edge, receiver: receiver.distance) == 3


def test_a_message_to_a_missing_vertex_names_it(graph):
    lost = program(scatter=lambda v, edge: sg.Message(F.concat(edge.dst, F.lit("!")), v.distance))
    with pytest.raises(
        sg.ProgramError, match=r"(?s)sent to 'b!', which is not a vertex.*superstep 1"
    ):
        graph.run(lost)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"scatter": lambda v, edge: edge.wieght}, "edge has no column 'wieght'.*'dst'.*'weight'"),
        ({"scatter": lambda v: v.distanse}, "v has no column 'distanse'.*'name'.*'distance'"),
        ({"scatter": lambda v, edge: edge.dst.age}, "edge.dst is an id.*v, edge, receiver"),
        ({"scatter": lambda v, edge, receiver: receiver.age}, "receiver has no column 'age'"),
        ({"scatter": lambda v, edge: edge.neighbor["name"]}, "edge.neighbor is an id"),
        ({"scatter": lambda v: v.totals["x"]}, "no aggregate 'x'"),
        ({"scatter": lambda v: (v.id, v.id)}, "Use F.struct"),
        ({"scatter": lambda v: sg.Message(7, 1.0)}, "of type int, but the ids are of type string"),
        ({"gather": lambda v, m: {"distanse": m}}, "'distanse', which initial did not create"),
        ({"gather": lambda v, m: m}, "must return a dict"),
        ({"initial": lambda v: {"a": 1, "A": 2}}, "columns 'a' and 'A' differ only in case"),
        ({"aggregators": dict.fromkeys("nN", sg.Sum(lambda v: 1))}, "'n' and 'N' differ only"),
        ({"initial": lambda v: {"id": 1}}, "cannot set 'id'"),
        ({"aggregators": {"x": sg.Aggregator(max, 0, lambda v: v.id)}}, "a Python merge"),
        ({"aggregators": {"x": sg.Sum()}}, "must say what to aggregate"),
        ({"direction": "both"}, "'all', not 'both'"),
    ],
)
def test_mistakes_are_named(graph, parts, message):
    with pytest.raises(sg.SparkGraphError, match=message):
        graph.run(program(**parts))


@pytest.mark.parametrize(
    "blocks", [pytest.param(1, marks=[pytest.mark.connect, pytest.mark.oldest]), 2]
)
def test_a_python_udf_sees_only_the_vertices_that_send_or_gather(spark, blocks):
    doubled = F.udf(lambda message: message * 2, "long")
    share = F.udf(lambda a, edges: a // edges, "long")
    doubling = sg.Program(
        initial=lambda v: {"a": v.id * 10, "last": F.lit(None).cast("long")},
        scatter=lambda v: share(v.a, v.out_degree),
        combine=F.sum,
        gather=lambda v, message: {"a": doubled(message), "last": message},
        changed=lambda old, new: doubled(new.last) > 0,
    )
    with sg.testing.graph(spark, [(1, 2), (2, 3)], blocks=blocks) as chain:
        found = by_id(chain.run(doubling, supersteps=2).vertices)
    assert found == {1: (10, None), 2: (20, 10), 3: (40, 20)}
