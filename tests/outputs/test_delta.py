"""Delta tables by path. Those on real Delta Lake need a session of their own: pytest --delta."""

import json

import pytest
from pyarrow import parquet

import sparkgraph as sg
from sparkgraph import storage
from sparkgraph.adapters.tabular import DeltaInput, DeltaOutput, TableOutput, delta
from sparkgraph.errors import ArgumentError, InputError, OutputError
from sparkgraph.io import check_outputs, read_vertices
from tests.inputs.helpers import rows
from tests.outputs.frames import DYNAMIC, days, failing, ids, never, setting


def current(table):
    """The ids, by replaying the log without Delta."""
    files = set()
    for commit in sorted(table.glob("_delta_log/*.json")):
        for action in map(json.loads, commit.read_text().splitlines()):
            files |= {action["add"]["path"]} if "add" in action else set()
            files -= {action["remove"]["path"]} if "remove" in action else set()
    return sorted(n for f in files for n in parquet.ParquetFile(table / f).read()["id"].to_pylist())


@pytest.mark.delta
def test_the_four_modes_with_only_sparks_access(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "file_system", lambda *_: pytest.fail("It reached the files."))
    table = tmp_path / "it's `a` [table]; --"
    location = f"delta:{table}"
    with pytest.raises(OutputError, match="no 2"):
        sg.write(failing(ids(spark, 1, 2)), location)
    assert sg.write(ids(spark, 7), location, mode="ignore")
    with pytest.raises(OutputError, match="already exists"):
        sg.write(never(ids(spark, 1)), location)
    assert not sg.write(never(ids(spark, 1)), location, mode="ignore")
    assert sg.write(ids(spark, 1), location, mode="append")
    with pytest.raises(OutputError, match=r"Cannot write the Delta table.*mergeSchema"):
        sg.write(never(ids(spark, 1).selectExpr("id", "1 AS more")), location, mode="append")
    assert current(table) == [1, 7]
    itself = read_vertices(spark, DeltaInput(table))
    assert sg.write(itself.selectExpr("id + 10 AS id"), location, mode="overwrite")
    assert current(table) == [11, 17]
    assert rows(read_vertices(spark, DeltaInput(table, version=0))) == [(7,)]


@pytest.mark.delta
def test_a_table_that_appears_after_the_last_check(spark, tmp_path, monkeypatch):
    output, columns = DeltaOutput(tmp_path / "t"), delta.partition_columns

    def after_a_rival(rows, names):
        ids(spark, 5).write.save(output.path, "delta")
        return columns(rows, names)

    monkeypatch.setattr(delta, "partition_columns", after_a_rival)
    assert not sg.write(ids(spark, 1), output, mode="ignore")
    assert current(tmp_path / "t") == [5]


@pytest.mark.delta
def test_partitions(spark, tmp_path):
    table = tmp_path / "days.delta"
    sg.write(days(spark, (1, "007"), (2, "7")), table, partition_by="day")
    with pytest.raises(OutputError, match="read back as null"):
        sg.write(days(spark, (3, "")), table, partition_by="day", mode="append")
    with pytest.raises(OutputError, match=r"(?i)partition|metadata mismatch"):
        sg.write(never(days(spark, (3, "7"))), table, partition_by="id", mode="append")
    for inside in ("day=7", "day=8", "other"):
        with pytest.raises(OutputError, match="inside a Delta table"):
            check_outputs(spark, DeltaOutput(table / inside), mode="overwrite")
    with setting(spark, *DYNAMIC):
        sg.write(days(spark, (3, "7")), table, mode="overwrite")
    with sg.read_graph(spark, vertices=table) as graph:
        assert rows(graph.vertices) == [(1, "007"), (3, "7")]


@pytest.mark.delta
def test_a_catalogs_table_in_a_dynamic_session(spark):
    output = TableOutput("days", format="delta", partition_by="day")
    sg.write(days(spark, (1, "a"), (2, "b")), output)
    with setting(spark, *DYNAMIC):
        with pytest.raises(OutputError, match="would delete all of its partitions"):
            check_outputs(spark, TableOutput("days"), mode="overwrite")
        for how, left in [("dynamic", [(1, "a"), (3, "b")]), ("static", [(3, "b")])]:
            output = TableOutput("days", partition_by="day", partitionOverwriteMode=how)
            sg.write(days(spark, (3, "b")), output, mode="overwrite")
            assert rows(spark.table("days")) == left


@pytest.mark.delta
def test_other_files_are_left_alone(spark, tmp_path):
    notes = tmp_path / "mine [1]" / "below" / "notes.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    for mode in ("error", "overwrite", "append", "ignore"):
        for path in (tmp_path / "mine [1]", notes):
            with pytest.raises(OutputError, match=r"is no Delta table, and holds .*notes\.txt"):
                sg.write(never(ids(spark, 1)), DeltaOutput(path), mode=mode)
    assert len(list(tmp_path.rglob("*"))) == 3
    with pytest.raises(InputError, match="Cannot read the Delta table"):
        read_vertices(spark, DeltaInput(notes.parent))


@pytest.mark.connect
@pytest.mark.oldest
def test_a_session_without_delta(spark, tmp_path):
    with pytest.raises(OutputError, match=r"no Delta Lake.*spark\.jars\.packages"):
        sg.write(never(ids(spark, 1)), tmp_path / "out.delta")
    with pytest.raises(InputError, match=r"no Delta Lake.*spark\.jars\.packages"):
        sg.read_graph(spark, edges=f"delta:{tmp_path}")
    assert list(tmp_path.iterdir()) == []


def test_unsuitable_arguments():
    for path, options in [
        ("", {}),
        ("~/t", {}),
        ("t*", {}),
        (["t"], {}),
        ("t", {"mode": "append"}),
    ]:
        with pytest.raises(ArgumentError):
            DeltaOutput(path, **options)
