"""Commands that go on from an earlier output."""

import datetime
from decimal import Decimal

import pytest

import sparkgraph as sg
from sparkgraph.adapters.tabular import CsvOutput
from sparkgraph.jobs.earlier import read_result
from sparkgraph.jobs.place import Place
from tests.jobs.helpers import written

JOB = "01234567-89ab-cdef-0123-456789abcdef"


def bare_output(folder, lines):
    """An output that records neither names nor types, as those of 0.2.0."""
    folder.mkdir()
    (folder / f"part-00000-{JOB}-c000.txt").write_text("".join(f"{line}\n" for line in lines))
    (folder / "_SUCCESS").touch()
    return str(folder)


def test_previous_is_added_to_and_its_ids_are_kept(command, tmp_path):
    bare_output(tmp_path / "ids", ["b\ta", "c\ta", "m\tm"])
    (tmp_path / "new").write_text("src,dst\na,z\nc,d\n")
    done = command("stable-ids --edges new --previous ids --output ids --mode overwrite")
    assert "added to the records of ids, which all stay" in done.err
    found = dict(line.split("\t") for line in written(tmp_path / "ids"))
    assert found == dict.fromkeys("az", found["a"]) | dict.fromkeys("bcd", "a") | {"m": "m"}
    assert found["a"].startswith("a#")
    whole = command("stable-ids --edges new --ids-from ids")
    assert dict(whole.rows) == {id: found[id] for id in "azcd"}
    assert "leaves out 2 records of ids" in whole.err


def test_ids_of_any_type_are_kept_through_a_recorded_output(command, spark, tmp_path):
    one, two, three = (f"DATE'2024-01-0{day}'" for day in (1, 2, 3))
    old = spark.sql(f"SELECT * FROM VALUES ({two}, {two}), ({three}, {two}) t(id, component)")
    sg.write(old, CsvOutput(tmp_path / "old.csv"))
    spark.sql(f"SELECT {one} AS src, {two} AS dst").write.parquet(str(tmp_path / "new.parquet"))
    found = command("stable-ids --edges new.parquet --previous old.csv").rows
    assert found == [[f"2024-01-0{day}", "2024-01-02"] for day in (1, 2, 3)]


def test_a_repair_says_how_many_records_it_leaves_out(command, tmp_path):
    bare_output(tmp_path / "paths", ["1\t0.0\t", "5\t\t"])
    (tmp_path / "roads").write_text("1 2\n")
    done = command("repair-shortest-paths --edges roads --source 1 --previous paths")
    assert done.rows == [["1", "0.0", ""], ["2", "1.0", "1"]]
    assert "leaves out 1 record of paths" in done.err


def test_stable_ids_must_be_told_what_the_edges_are(offline):
    error = offline("stable-ids --edges ferries.csv").error
    assert "--previous if the edges are only the new ones, or --ids-from" in error


def test_a_threshold_keeps_all_its_digits(command, tmp_path):
    now = 1_700_000_000_000_000_000
    (tmp_path / "seen").write_text(f"1 2 {now}\n3 4 {now + 1}\n")
    found = command(f"connected-components --edges seen --weight weight --threshold {now + 1}")
    assert dict(found.rows) == {"1": "1", "2": "2", "3": "3", "4": "3"}


@pytest.mark.parametrize(
    ("kind", "lines", "expected"),
    [
        ("string", ["id\tnode", "#a\t#a", '""\t""'], [("id", "node"), ("#a", "#a"), ("", "")]),
        ("string", ["1\t1.10", "2\t1.1", "NA\tNA"], [("1", "1.10"), ("2", "1.1"), ("NA", "NA")]),
        ("bigint", [f"1\t{2**62 + 1}"], [(1, 2**62 + 1)]),
        ("date", ["2024-01-02\tx"], [(datetime.date(2024, 1, 2), "x")]),
        ("decimal(3,1)", ["1.5\t1.5"], [(Decimal("1.5"), "1.5")]),
        ("binary", ["07\t07"], [(b"\x07", "07")]),
    ],
)
def test_bare_text_gives_back_every_record_as_it_was(spark, tmp_path, kind, lines, expected):
    graph = sg.Graph.from_edges(spark.createDataFrame([], f"src {kind}, dst {kind}"))
    place = Place("vertices", bare_output(tmp_path / "out", lines), None)
    found = read_result(graph.spark, graph.id_type, place, ("component",))
    assert (found.columns, found.collect()) == (["id", "component"], expected)
