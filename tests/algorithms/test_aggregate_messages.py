import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.session import jvm
from tests.graphs import by_id, random_graph


@pytest.mark.parametrize("directed", [pytest.param(True, marks=pytest.mark.connect), False])
def test_both_ends_get_what_is_not_null(spark, directed):
    vertices, edges = random_graph(1)
    inboxes = {id: [] for id in vertices}
    for a, b, weight in edges:
        inboxes[a].append(2 * b)
        inboxes[b] += [2 * a + weight] * (a < b)
    with sg.testing.graph(
        spark, edges, {id: 2 * id for id in vertices}, directed=directed
    ) as graph:
        found = sg.aggregate_messages(
            graph,
            to_src="dst.value",
            to_dst=F.when(F.expr("src.id < dst.id"), F.expr("src.value + edge.weight")),
            combine=lambda message: F.sort_array(F.collect_list(message)),
        )
    assert found.columns == ["id", "message"]
    assert by_id(found) == {id: sorted(inbox) or None for id, inbox in inboxes.items()}


@pytest.mark.connect
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"combine": F.sum}, "no message to send"),
        ({"to_dst": 1, "combine": F.sum}, "Use F.lit"),
        ({"to_dst": "1", "combine": "sum"}, "such as F.sum"),
        ({"to_dst": "src.age", "combine": F.sum}, "structs src, edge and dst.*age"),
        ({"to_dst": "1", "combine": F.abs}, "combine must give an aggregate"),
    ],
)
def test_mistakes_are_named(spark, options, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.aggregate_messages(sg.testing.graph(spark, [(1, 2)]), **options)


def test_only_the_ends_that_are_read_are_joined(spark):
    with sg.testing.graph(spark, [(1, 2, 5)], {1: 10, 2: 20}) as graph:
        plans = [
            jvm.physical_plan(sg.aggregate_messages(graph, to_dst=message, combine=F.sum))
            for message in ("edge.weight + src.id", "src.value", "src.value - dst.value")
        ]
    assert [plan.count("Join ") for plan in plans] == [1, 2, 3]
