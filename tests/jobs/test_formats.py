"""How a location finds its format, and users' own code."""

import json
import shutil
import uuid
from pathlib import Path

import pytest

from sparkgraph import ArgumentError
from sparkgraph.adapters import locations
from sparkgraph.jobs.user_code import load_format
from tests.conftest import ROOT
from tests.jobs.helpers import written


@pytest.mark.parametrize(
    ("role", "location", "name", "chosen", "given"),
    [
        ("edges", "a.csv", None, "EdgeList", None),
        ("edges", "a.gz", None, "EdgeList", None),
        ("edges", "a.parquet/more.txt", None, "EdgeList", None),
        ("edges", "tables:a", None, "EdgeList", None),
        ("edges", "hdfs://host:1/a.b.PARQUET/", None, "ParquetInput", None),
        ("edges", "day-*.jsonl.gz", None, "JsonInput", None),
        ("edges", "a.mtx.gz", None, "MatrixMarket", None),
        ("edges", "a.gr", None, "Dimacs", None),
        ("edges", "a.graph.bz2", None, "Metis", None),
        ("edges", "a.metis", None, "Metis", None),
        ("edges", "a.graphml", None, "GraphML", None),
        ("edges", "a.gml", None, "Gml", None),
        ("edges", "a.gexf", None, "Gexf", None),
        ("edges", "a.paj", None, "Pajek", None),
        ("edges", "a.json", "json-adjacency", "JsonAdjacency", None),
        ("edges", "table:sales.json", None, "TableInput", "sales.json"),
        ("edges", "sales.calls", "table", "TableInput", None),
        ("edges", "table:a", "mine:Own", "Own", None),
        ("vertices", "a.csv", None, "VertexList", None),
        ("vertices", "a.orc", None, "OrcInput", None),
        ("output", "ranks", None, "IdWithValue", None),
        ("output", "ranks.csv", None, "CsvOutput", None),
        ("output", "ranks", "Parquet", "ParquetOutput", None),
        ("edges", "delta:s3a://lake/a.csv", None, "DeltaInput", "s3a://lake/a.csv"),
        ("output", "ranks.delta", None, "DeltaOutput", None),
        ("output", "table:ranks", None, "TableOutput", "ranks"),
    ],
)
def test_choice(role, location, name, chosen, given):
    reference, passed = locations.choose(role, location, name)
    assert (reference.partition(":")[2], passed) == (chosen, given or location)


@pytest.mark.parametrize(
    ("role", "location", "name"),
    [("edges", "table:a", "csv"), ("output", "a.mtx", None), ("output", "watts-strogatz:5", None)],
)
def test_a_location_that_contradicts_its_use_is_refused(role, location, name):
    with pytest.raises(ArgumentError):
        locations.choose(role, location, name)


def test_every_format_loads_and_is_in_the_manual():
    manual = (ROOT / "docs" / "command-line.md").read_text()
    for role in locations.FLAGS:
        for name in locations.names(role):
            found = load_format(locations.choose(role, "a", name)[0], role)
            assert role == "output" or role in found.roles or found.adjacency
            assert f"`{name}`" in manual


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 5\n3 2 2", ""),
        ("g.net", "*Vertices 9\n*Edges\n2 1 5\n2 3 2", "--set lone_vertices=false"),
        ("g", "1 2 5\n2 3 2", "--edge-format adjacency-list --set weight_type=double"),
        ("g", "from:to:weight\n1:2:5\n2:3:2", "--edge-format csv --set separator=: --id-type long"),
    ],
)
def test_inputs(command, tmp_path, name, text, options):
    (tmp_path / name).write_text(text)
    outcome = command(f"shortest-paths --edges {name} --source 1 {options}")
    assert outcome.rows == [["1", "0.0", ""], ["2", "5.0", "1"], ["3", "7.0", "2"]]
    assert "Weights: the column weight." in outcome.err


#: Each file's vertices and weak components.
PUBLIC = {
    "Wiki-Vote.txt": (7115, 24),
    "flights-airport.csv": (305, 1),
    "netscience.mtx": (1589, 396),
    "rome99.gr": (3353, 1),
    "example-directed.e": (10, 1),
    "example-undirected.e": (9, 1),
    "dir-input.e": (10, 1),
    "undir-input.e": (12, 2),
}


def test_the_public_files_need_no_option(command, public_data, tmp_path):
    files = [*(public_data / "real").iterdir(), *public_data.glob("graphalytics/*/*.e")]
    alone = shutil.copy(public_data / "graphalytics/example/example-directed.e", tmp_path)

    def values(name, path):
        output = tmp_path / uuid.uuid4().hex
        outcome = command(f"{name} --edges '{path}' --output {output}")
        assert outcome.status == 0, outcome.err
        return [line.split("\t")[1] for line in written(output)]

    for path in [*files, Path(alone)]:
        components = values("connected-components", path)
        figures = len(components), len(set(components))
        assert figures == PUBLIC.get(path.name, figures), path
    ranks = values("pagerank", public_data / "real" / "netscience.mtx")  # Weights, lone vertices.
    assert (len(ranks), sum(map(float, ranks))) == (1589, pytest.approx(1))


def test_a_generated_graph_to_json(command, tmp_path):
    line = "pagerank --edges watts-strogatz:8 --output ranks.json"
    assert "--set edges_per_vertex=" in command(line).error
    assert command(f"{line} --set edges-per-vertex=2").status == 0
    ranks = sorted(map(json.loads, written(tmp_path / "ranks.json")), key=lambda row: row["id"])
    assert ranks == [{"id": id, "rank": pytest.approx(1 / 8)} for id in range(8)]


def test_an_output_with_edges_gets_them(command, tmp_path):
    (tmp_path / "e").write_text("1 2 5\n")
    assert (
        command("connected-components --edges e --output o --output-format json-adjacency").status
        == 0
    )
    assert written(tmp_path / "o") == ["[1,1,[[2,5]]]", "[2,1,[]]"]


@pytest.mark.connect
def test_tables(command, spark):
    calls, groups = (f"t{uuid.uuid4().hex}" for _ in range(2))
    spark.sql("VALUES ('x', 3, 2) AS t(note, caller, callee)").write.saveAsTable(calls)
    line = f"connected-components --edges table:{calls} --src caller --dst callee"
    assert command(f"{line} --output table:{groups}").status == 0
    assert sorted(spark.table(groups).collect()) == [(2, 2), (3, 2)]


@pytest.mark.classic
def test_sequence_files_and_any_hadoop_format(command, tmp_path):
    (tmp_path / "e").write_text("3 2\n")
    assert command("connected-components --edges e --output {}/groups.seq").status == 0
    java = "hadoop:org.apache.hadoop.mapred.SequenceFileInputFormat --set path={}/groups.seq"
    for location in ("{}/groups.seq", java):
        line = (
            f"breadth-first-search --source 3 --set 'schema=src long, dst long' --edges {location}"
        )
        assert command(line).rows == [["3", "0", ""], ["2", "1", "3"]]


def test_an_option_for_sparks_writer_must_be_scoped(command, tmp_path):
    line = "connected-components --edges ferries.csv --output groups.csv --set "
    assert "output.ANY_OTHER" in command(line + "sep=:").error
    assert command(line + "output.sep=:").status == 0
    assert {"id:component", "Mill Isle:East Pier"} < set(written(tmp_path / "groups.csv"))


MINE = """
    import numpy as np
    import sparkgraph as sg

    def program(gather):
        return sg.ArrayProgram(
            initial=lambda v: {"n": 0}, scatter=lambda v: v.n + 1, combine=np.add, gather=gather
        )

    def fail(v, received):
        raise KeyError("my own")

    counting, failing, number = program(lambda v, n: {"n": n}), program(fail), 3

    def near(graph, source, *, hops: int):
        return sg.breadth_first_search(graph, source).where(f"depth <= {hops}").select("id")

    def forgetful(graph):
        pass
"""


@pytest.mark.connect
def test_a_users_program(command, module, tmp_path):
    module(MINE)
    (tmp_path / "ring").write_text("1 2\n2 1\n")
    outcome = command("mine:counting --edges {}/ring --iterations 3")
    assert outcome.rows == [["1", "3"], ["2", "3"]]
    assert "stopped after 3 supersteps" in outcome.err
    assert "KeyError: 'my own'" in command("mine:failing --edges {}/ring").error


GIRAPH = "mine:counting -eif IntNullTextEdgeInputFormat -eip e -ca giraph.checkpointDirectory=saved"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pagerank --edges e --checkpoint saved", "saved"),
        (f"{GIRAPH},giraph.checkpointFrequency=2", "saved"),
        (f"{GIRAPH},giraph.checkpointFrequency=0", None),
    ],
)
def test_the_checkpoint_directory_reaches_the_graph(
    command, module, monkeypatch, tmp_path, line, expected
):
    def stop(graph):
        raise ArgumentError(f"It is {graph.settings.checkpoint}.")

    module(MINE)
    (tmp_path / "e").write_text("1 2\n")
    monkeypatch.setattr("sparkgraph.jobs.job._description", stop)
    assert f"It is {expected}." in command(line).error


def test_a_users_function(command, module):
    module(MINE)
    outcome = command("mine:near --edges ferries.csv --source 'Seal Bay' --set hops=1")
    assert outcome.rows == [["Harbour"], ["North Light"], ["Seal Bay"]]
    assert "returned None" in command("mine:forgetful --edges ferries.csv").error


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("yours:program --edges e", "no module 'yours'"),
        ("mine:absent --edges e", "nothing named 'absent'"),
        ("a/mine.py:near --edges e", "is not module:name"),
        ("mine:number --edges e", "mine:number is 3"),
        ("mine:near --edges e --source 1", "--set hops="),
        ("mine:counting --edges e --weight km", "no parameter for --weight"),
        ("pagerank --edges e --edge-format mine:near", "not a subclass"),
        ("pagerank --edges e.parquet --header", "--header does not apply to ParquetInput"),
    ],
)
def test_a_wrong_reference_is_named(offline, module, line, cause):
    module(MINE)
    assert cause in offline(line).error
