"""Files of plain lines take a quick way, which gives what the careful one does."""

import pytest

from sparkgraph.adapters.giraph_examples import WeightedTargets
from sparkgraph.adapters.tabular import JsonInput
from sparkgraph.adapters.text import AdjacencyList, JsonAdjacency, checks
from sparkgraph.errors import InputError
from tests.inputs.helpers import EVERYWHERE, load, ordered, records_of, rows

pytestmark = EVERYWHERE

#: More lines than the driver's sample has.
JSON = '{"weight": 2, "src": 1, "dst": -2}\n' + '{"weight":0.5,"src":3,"dst":4}\n' * 400
LISTS = "[1,0.5,[[2,1e-3], [3, 4]]]\n" + "[2, 0, []]\n" * 400


@pytest.fixture
def unchecked(monkeypatch):
    monkeypatch.delattr(checks.CheckedLines, "__init__")


def test_plain_json_has_the_schema_that_spark_infers(spark, save, unchecked):
    frame = load(spark, JsonInput(save(f"\ufeff{JSON}\r\n")), "edges").frame
    assert frame.dtypes == [("src", "bigint"), ("dst", "bigint"), ("weight", "double")]
    assert rows(frame) == ordered((1, -2, 2.0), *[(3, 4, 0.5)] * 400)


def test_plain_json_with_ids_of_text(spark, save, unchecked):
    edges = [(f"v{n}", f"é {n}") for n in range(30)] + [("007", "2.0")]
    text = "".join(f'{{"src": "{src}", "dst": "{dst}"}}\n' for src, dst in edges)
    assert rows(load(spark, JsonInput(save(text)), "edges").frame) == ordered(*edges)


def test_a_late_field_in_json_is_kept(spark, save):
    source = JsonInput(save(JSON + '{"weight":1,"src":5,"dst":6,"kind":"ferry"}'))
    assert rows(load(spark, source, "edges").frame.where("src = 5")) == [(5, 6, "ferry", 1.0)]


def test_plain_adjacency_lists(spark, save, unchecked):
    first, empty = (1, 0.5, [(2, 0.001), (3, 4.0)]), (2, 0.0, [])
    assert records_of(spark, JsonAdjacency(save(LISTS))) == [first] + [empty] * 400
    text = save("# A remark\n1\t0.5 2 1e-3\t3 4\n2 0\n", "text")
    source = AdjacencyList(text, value_type="double", weight_type="double")
    assert records_of(spark, source) == [first, empty]


@pytest.mark.parametrize(
    ("kind", "text", "problem"),
    [
        (JsonInput, JSON + '{"weight":1,"src":null,"dst":6}', "has no 'src'"),
        (JsonInput, '{"src":"1","dst":"2"}\n' * 9 + '{"src":"NA","dst":"2"}', "no 64-bit integer"),
        (JsonAdjacency, LISTS + "[3,0,[[2.5,1]]]", "is no id of type long"),
        (AdjacencyList, "1 2\n" * 400 + "1 9223372036854775808", "is no id of type long"),
        (WeightedTargets, "1 2 3", "is not target:weight"),
    ],
    ids=["json", "json-word", "json-adjacency", "adjacency", "weighted"],
)
def test_a_bad_line_among_plain_ones_is_found(spark, save, kind, text, problem):
    with pytest.raises(InputError, match=problem):
        load(spark, kind(save(text)), "edges" if kind is JsonInput else None)
