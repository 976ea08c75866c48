"""The commands ``find``, ``paths`` and ``aggregate-messages``, and ``--where``."""

import json

import pytest

from tests.jobs.helpers import written

PAYMENTS = """from,to,amount,at
a,b,900,2024-01-01 09:00
b,c,880,2024-01-01 10:00
c,a,860,2024-01-03 08:00
a,c,5,2024-01-04 09:00
c,d,20,2024-01-02 12:00
"""


@pytest.fixture(autouse=True)
def payments(tmp_path):
    (tmp_path / "e").write_text(PAYMENTS)


@pytest.mark.connect
def test_matches_are_written(command, tmp_path):
    line = "find --edges {}/e --pattern '(x)-[p]->(y); (y)-[q]->(z)' --distinct --output {}/m.json"
    assert command(f"{line} --where 'p.amount - q.amount = 20 AND x.id < \"b\"'").status == 0
    [match] = map(json.loads, written(tmp_path / "m.json"))
    assert (match["x"], match["z"], match["q"]["amount"]) == ({"id": "a"}, {"id": "c"}, 880)


def test_a_condition_on_edges_holds_for_negated_terms_too(command):
    line = "find --edges e --pattern '(x)-[]->(y); !(y)-[]->(x)'"
    assert len(command(line).rows) == 3
    found = command(f"{line} --where 'amount > 100'")
    assert found.out.startswith("x\ty\n")
    assert len([row for row in found.rows if "'d'" not in row[1]]) == 3
    assert "error: The option --where must be" in command(f"{line} --where 'amout > 100'").err


def test_a_bad_pattern_is_shown_before_spark_starts(offline):
    outcome = offline("find --edges e --pattern '(a)-->(b)'")
    shown, mark = outcome.err.splitlines()[-2:]
    assert (outcome.status, mark.index("^")) == (1, shown.index("->"))
    assert "--pattern is empty" in offline("find --edges e --pattern ' '").error


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--max-length 3", ["['a', 'c', 'd']", "['a', 'b', 'c', 'd']"]),
        ("--shortest", ["['a', 'c', 'd']"]),
        ("--shortest --increasing at", ["['a', 'b', 'c', 'd']"]),
        ("--max-length 3 --where 'amount > 10'", ["['a', 'b', 'c', 'd']"]),
        ("--max-length 3 --direction in", []),
    ],
)
def test_paths(command, flags, expected):
    rows = command(f"paths --edges e --source a --target d {flags}").rows
    assert [row[3] for row in rows] == expected


def test_cycles_within_a_time(command):
    line = "find-cycles --edges e --max-length 3 --min-length 3 --increasing at --within"
    assert [row[1] for row in command(f"{line} 47h").rows] == ["['a', 'b', 'c']"]
    assert command(f"{line} 1.5d").rows == []
    assert "no number, nor a time like 36h" in command(f"{line} soon").err


def test_messages(command):
    line = "aggregate-messages --edges e --to-dst edge.amount --to-src='-edge.amount' --combine"
    rows = command(f"{line} sum").rows
    assert {id: float(net) for id, net in rows} == {"a": -45, "b": 20, "c": 5, "d": 20}
    assert "must name a function" in command(f"{line} 'sum(1)'").error
    assert "summ" in command(f"{line} summ").error


def test_where_keeps_every_vertex(command):
    outcome = command("connected-components --edges e --where 'amount > 100'")
    assert outcome.rows == [["a", "a"], ["b", "a"], ["c", "a"], ["d", "d"]]
    assert "3 edges meet the condition." in outcome.err
    assert "columns src, dst, amount, at" in command("degrees --edges e --where 'km >'").error
