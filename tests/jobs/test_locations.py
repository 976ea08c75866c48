"""``sg.read_graph`` and ``sg.write`` take a location as the command line does."""

import sys

import pytest

import sparkgraph as sg
from sparkgraph.adapters import format_for
from sparkgraph.adapters.memory import InMemoryOutput
from sparkgraph.adapters.text import EdgeList
from sparkgraph.io import Filtered, check_outputs, read_edges
from tests.inputs.helpers import rows
from tests.jobs.helpers import process, written


@pytest.fixture
def edges(spark):
    return spark.sql("VALUES ('007', '7', 1.5D), ('7', '=x', 2D)").toDF("src", "dst", "weight")


@pytest.mark.connect
@pytest.mark.oldest
def test_what_a_location_was_given_it_gives_back(spark, tmp_path, edges):
    places = [tmp_path / name for name in ("e.parquet", "e.csv", "e.jsonl", "e.orc", "e")]
    sg.write(edges, places[:3], *map(str, places[3:]))
    sg.write(edges, "table:located")
    assert written(tmp_path / "e") == ["007\t7\t1.5", "7\t'=x\t2.0"]
    inputs = [*places, "table:located", EdgeList(tmp_path / "e"), edges]
    with sg.read_graph(spark, edges=inputs) as graph:
        assert rows(graph.edges) == sorted(rows(edges) * len(inputs))


def test_a_partitioned_csv_location(spark, tmp_path, edges):
    sg.write(edges, tmp_path / "e.csv", partition_by="dst")
    with sg.read_graph(spark, edges=tmp_path / "e.csv") as graph:
        assert rows(graph.edges) == rows(edges)


def test_options_go_to_the_formats_that_have_them(spark, tmp_path):
    (tmp_path / "e.csv").write_text("a;b;c\n1;2;3\n")
    (tmp_path / "v.csv").write_text("age,name\n5,1\n6,3\n")
    places = {"edges": tmp_path / "e.csv", "vertices": tmp_path / "v.csv"}
    with sg.read_graph(spark, **places, src="c", dst="a", id="name", header=True) as graph:
        sg.write(graph, tmp_path / "links", of="edges", delimiter=",")
        sg.write(graph, tmp_path / "ages")
    assert written(tmp_path / "links") == ["3,1,2"]
    assert written(tmp_path / "ages") == ["1\t5", "3\t6"]


def test_a_generator(spark):
    with sg.read_graph(spark, edges="pseudo-random:5", edges_per_vertex=2) as graph:
        assert (graph.vertex_count, graph.edge_count) == (5, 10)


@pytest.mark.classic
def test_a_store_as_vertices_and_edges_counts_once(spark, tmp_path, edges):
    table = f"embedded://{tmp_path}/db/t"
    with sg.Graph.from_edges(edges) as graph:
        sg.write(graph, table, visibility="", with_edges=True)
    with sg.read_graph(spark, vertices=table, edges=table) as graph:
        assert rows(graph.edges) == rows(edges)


def test_the_errors_are_those_of_the_command(offline):
    for flag, location in [("edges", "a.dot"), ("edges", "pseudo-random:x"), ("output", "a.mtx")]:
        with pytest.raises(sg.ArgumentError) as error:
            sg.write(None, location) if flag == "output" else sg.read_graph(None, edges=location)
        line = f"degrees --edges e --{flag} {location}"
        line += " --set edges_per_vertex=1" * ("random" in location)
        assert str(error.value) in offline(line).error


def test_options_that_nothing_takes():
    for call, message in [
        (lambda: sg.read_graph(None, edges="e.csv", scr="a"), "'scr'. EdgeList has: src, dst"),
        (lambda: sg.read_graph(None, edges=EdgeList("e"), src="a"), "to the format itself"),
        (lambda: sg.read_graph(None, edges="pseudo-random:5"), "missing .*'edges_per_vertex'"),
        (lambda: sg.write(None, "out", partition_by="a"), "'partition_by'. IdWithValue has"),
        (lambda: sg.write(None, "a.csv", InMemoryOutput(), of="edges"), "of= is for locations"),
    ]:
        with pytest.raises(sg.ArgumentError, match=message):
            call()


def test_the_other_functions_say_how_to_pass_a_location(spark, tmp_path):
    for call in (
        lambda: read_edges(spark, "e.csv"),
        lambda: read_edges(spark, Filtered(tmp_path, where="true")),
        lambda: check_outputs(spark, "out.csv"),
    ):
        with pytest.raises(sg.ArgumentError, match=r"sparkgraph\.adapters\.format_for\("):
            call()
    assert check_outputs(spark, format_for("output", tmp_path / "out.csv", partition_by="a"))


def test_no_format_loads_before_it_is_chosen(tmp_path):
    code = "import sys, sparkgraph as sg; sg.write; print(*sys.modules)"
    loaded = process(sys.executable, "-c", code, cwd=tmp_path).out.split()
    adapters = {name.split(".")[2] for name in loaded if name.startswith("sparkgraph.adapters.")}
    assert adapters == {"by_location", "locations", "parameter_types"}


def test_partition_by_on_the_command_line(command, tmp_path):
    (tmp_path / "e").write_text("007 7\n8 9\n")
    (tmp_path / "more").write_text("9 x\n")
    line = "connected-components --output {}/out.json --partition-by component"
    assert command(f"{line} --edges {{}}/e").status == 0
    line += " --edges {}/more --previous {}/out.json --mode overwrite"
    assert command(line).status == 0
    assert written(tmp_path / "out.json" / "component=007") == ['{"id":"007"}', '{"id":"7"}']
    assert len(written(tmp_path / "out.json" / "component=8")) == 3
    wrong = command("pagerank --edges {}/absent --output {}/x.csv --partition-by rank,day")
    assert "one column named 'day', and the data has: id, rank" in wrong.error


def test_partition_by_needs_an_output_that_has_partitions(offline):
    assert "needs --output" in offline("degrees --edges e --partition-by degree").error
    line = "degrees --edges e --output out --partition-by degree"
    assert "does not apply to IdWithValue. Write csv" in offline(line).error
