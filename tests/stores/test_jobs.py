"""Whole jobs on every store: Giraph's tests, a public graph, failing tasks, the command line."""

import runpy
import shlex
import sys
from contextlib import closing
from struct import Struct

import pytest
from pyspark import TaskContext

import sparkgraph as sg
from sparkgraph.adapters.hbase import Scan
from sparkgraph.adapters.text import EdgeList
from sparkgraph.adapters.widecolumn import publishing, ranges
from sparkgraph.adapters.widecolumn.cells import columns_of
from sparkgraph.adapters.widecolumn.protocol import Protocol
from sparkgraph.jobs.main import main
from tests.conftest import ROOT
from tests.jobs.helpers import FERRIES
from tests.manual import run_page
from tests.stores.places import SERVERS, Place, Write, new_name, numbered, on
from tests.stores.test_commits import stop_before


@on(*SERVERS)
def test_giraphs_root_marker(place, spark, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["root_marker.py", place.address])
    runpy.run_path(str(ROOT / "examples" / "root_marker.py"), run_name="__main__")
    rows = place.rows("simple_graph")
    parents = {key: row["cf:parent"] for key, row in rows.items() if "cf:parent" in row}
    assert parents == (
        {"0002": "0001", "0004": "0002", "0005": "0003", "-1": "0005"}
        if place.kind == "hbase"
        else {"0001": "", "0002": "0001", "0003": "0002"}
    )
    assert rows["0001"]["cf:children"] == "0002"
    assert "0002 has the parent '0001'" in capsys.readouterr().out


@on("accumulo")
def test_the_manuals_page(place, hbase, spark, tmp_path):
    on_hbase, long, double = Place("hbase", hbase.address), Struct(">q").pack, Struct(">d").pack
    road = {"road:from": long(1), "road:to": long(2), "road:km": double(5.0)}
    ann, bob = {"info:name": "ann", "knows:bob": "", "knows:cy": ""}, {"info:name": "bob"}
    tables = {
        "ferries": new_name(),
        "roads": on_hbase.table({"0": road}, ["road"]),
        "people": on_hbase.table({"1": ann, "2": bob}, ["info", "knows"]),
    }
    calls = place.table({"a": {"e:b": ""}})
    place.store.put(calls, {"b": {"e:c": ""}}, visibility="staff")
    places = {f"hbase://gateway:9090/{k}": f"{hbase.address}/{v}" for k, v in tables.items()}
    places["accumulo://proxy:42424/calls"] = f"{place.address}/{calls}"
    with closing(on_hbase.store):
        run_page("docs/stores.md", spark, tmp_path, places)
        ferries, people = on_hbase.rows(tables["ferries"]), on_hbase.rows(tables["people"])
    assert sum(float(row["v:rank"]) for row in ferries.values()) == pytest.approx(1)
    assert people == {"1": ann | {"info:degree": "2"}, "2": bob | {"info:degree": "1"}}
    assert place.rows(calls)["b"]["v:degree [staff]"] == "2"


@pytest.fixture(scope="module")
def votes(spark, public_data):
    with sg.read_graph(spark, edges=EdgeList(public_data / "real" / "Wiki-Vote.txt")) as graph:
        yield graph, dict(sg.pagerank(graph).collect())


def test_wiki_vote_is_ranked_in_its_own_table(place, split_table, spark, votes):
    from_file, expected = votes
    sg.write(from_file, place.output(split_table), mode="append")
    said = []
    with sg.read_graph(spark, edges=place.edges(split_table), report=said.append) as graph:
        sg.write(sg.pagerank(graph), place.output(split_table), mode="overwrite")
        assert (graph.vertex_count, graph.edge_count) == (7115, 103_689)
    assert "splits 4" in said[-1]
    ranks = place.store.cells(split_table, Scan(columns=columns_of(["v:rank"])))
    assert {int(c.row): float(c.value) for c in ranks} == pytest.approx(expected, rel=1e-9)
    assert sum(map(len, place.store.scan(split_table, Scan(columns=columns_of("e"))))) == 103_689
    assert place.traces() == []


@on(*SERVERS)
def test_a_task_that_runs_twice_and_one_that_always_fails(place, spark, monkeypatch):
    class Flaky(place.format("VertexOutput")):
        columns, attempts = ("v:n",), 1

        def map_record(self, vertex):
            stray = TaskContext.get().attemptNumber() == 0
            return [put(str(key), {"v:n": f"#{key}"}) for key in [vertex.id, *[99] * stray]]

        def run_task(self, task, batches):
            receipt = super().run_task(task, batches)
            if TaskContext.get().attemptNumber() < self.attempts:
                raise RuntimeError("after writing everything")
            return receipt

    # Tasks then do the publishing and the removing, as for a large table.
    monkeypatch.setattr(publishing, "_FEWEST_CHUNKS", 1)
    monkeypatch.setattr(ranges, "SMALL_TABLE", 0)
    table, put, rows = place.table(numbered(7, 8)), place.adapter.Put, spark.range(1, 3, 1, 2)
    failing = place.output(table, Flaky)
    failing.attempts = 2
    with pytest.raises(RuntimeError, match="after writing everything"):
        sg.write(rows.coalesce(1), failing, mode="overwrite")  # A second task could outlive it.
    assert (place.rows(table), place.traces()) == (numbered(7, 8), [])
    sg.write(rows, place.output(table, Flaky), mode="overwrite")
    assert (place.rows(table), place.traces()) == (numbered(1, 2), [])


@on("hbase")
def test_giraphs_command_writes_into_a_table_that_exists(place, command, tmp_path):
    table = place.table({"1": {"v:name": "ann"}})
    (tmp_path / "graph").write_text("1 2\n2\n")
    line = (
        f"SimpleOutDegreeCountComputation -vif IntIntNullTextInputFormat -vip {tmp_path}/graph "
        f"-vof sparkgraph.adapters.hbase:HBaseVertexOutputFormat -op {place.address}/{table}"
    )
    assert "--mode" in command(line).error
    assert command(f"{line} --mode append").status == 0
    assert place.rows(table)["1"] == {"v:name": "ann", "v:value": "1"}


@on("hbase")
def test_the_command_reads_and_writes_one_table(place, framed, command):
    table = place.table({"10": {"e:9": "2.5"}, "9": {"e:11": "1"}, "12": {"v:name": "lone"}})
    at, wire = f"{framed}/{table}", "--set transport=framed --set protocol=compact"
    line = f"shortest-paths --edges {at} --vertices {at} --source 10 --output {at} {wire}"
    assert "already exists" in command(line).error
    done = command(f"{line} --mode append")
    assert "4 vertices with long ids; 2 directed edges" in done.err
    assert place.rows(table)["11"] == {"v:distance": "3.5", "v:predecessor": "9"}
    keys = f"--set hbase.mapreduce.inputtable={table} --set hbase.mapreduce.scan.row.start=9"
    assert command(f"connected-components --edges {place.address} {keys}").rows == [
        ["9", "9"],
        ["11", "9"],
    ]


@on("accumulo")
def test_the_command_takes_labels_and_credentials(place, accumulo, command):
    table, results = place.table({"a": {"e:b": ""}}), new_name()
    place.store.put(table, {"b": {"e:c": ""}}, visibility="A&B")
    line = (
        f"connected-components --edges {place.address}/{table} --output {place.address}/{results}"
    )
    assert "--set visibility=VALUE" in command(line).error
    done = command(f"{line} --set authorizations=A,B --set 'visibility=A&B'")
    assert "Authorizations: A, B." in done.err
    assert accumulo.password not in done.err
    assert place.rows(results) == {key: {"v:component [A&B]": "a"} for key in "abc"}
    for flags in ("", "--edge-format csv"):
        assert (
            "hunter2"
            not in command(f"pagerank --edges accumulo://ann:hunter2@host/t {flags}").error
        )


@on("embedded")
def test_the_command_writes_a_files_result_to_an_embedded_store(place, command):
    done = command(f"pagerank --edges {FERRIES} --output {place.address}/ranks --set visibility=")
    assert done.status == 0, done.err
    assert sum(float(row["v:rank"]) for row in place.rows("ranks").values()) == pytest.approx(1)


def test_the_command_recovers_a_table(place, monkeypatch, capsys):
    table, own = place.table(numbered(7)), new_name()
    Write(place.cell_output(table, control_table=own)).stage(numbered(99))
    write = Write(place.cell_output(table, control_table=own), mode="overwrite").stage(numbered(1))
    stop_before(monkeypatch, (Protocol, "finish"), write)
    assert (
        main(shlex.split(f"recover {place.address}/{table} --lease 0 --set control_table={own}"))
        == 0
    )
    assert "Finished an interrupted commit. Removed what 1 dead job" in capsys.readouterr().err
    assert (place.rows(table), place.traces()) == (numbered(1), [])
