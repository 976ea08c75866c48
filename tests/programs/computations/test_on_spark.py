"""What only a run on Spark shows: types, the result's frames, and where the master runs."""

import os
from dataclasses import dataclass

import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.adapters.text import EdgeListOutput, JsonAdjacencyOutput
from sparkgraph.engine.bsp import lone_block
from sparkgraph.giraph import Edge, to_graph
from tests.engine.programs import eventually
from tests.graphs import by_id, jobs_of
from tests.jobs.helpers import written
from tests.programs.computations.helpers import computation, master, voting
from tests.programs.computations.test_model import TRIANGLE, WITH_TAIL, TwoCore

IDLE = voting(lambda *_: None)


def rows(frame):
    return sorted(map(tuple, frame.collect()))


class Talk(sg.MasterCompute):
    def initialize(self):
        self.first, self.places, self.counts = os.getpid(), set(), []

    def compute(self):
        print("before", self.get_superstep())
        self.places.add(os.getpid())
        self.counts.append(self.get_total_num_vertices())


@pytest.mark.parametrize("blocks", [1, pytest.param(2, marks=pytest.mark.connect)])
def test_the_changed_graph_and_the_master_outlive_the_run(spark, blocks, capsys, monkeypatch):
    monkeypatch.setattr(lone_block, "FIRST_TASK_SECONDS", 0.0)  # A task for each superstep.
    monkeypatch.setattr(lone_block, "WORK_PER_BUILD", 0)
    edges = spark.createDataFrame(WITH_TAIL, "src int, dst int")
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=blocks)) as graph:
        result = graph.run(sg.VertexCentric(TwoCore, initial=7, master=Talk))
    assert graph.last_run.edges is None
    assert (by_id(result.vertices), rows(result.edges)) == ({1: 7, 2: 7, 3: 7}, TRIANGLE)
    assert result.edges.dtypes == [("src", "int"), ("dst", "int")]
    assert capsys.readouterr().out == "before 0\nbefore 1\nbefore 2\nbefore 3\n"
    assert (result.master.counts, result.master.first) == ([5, 5, 4, 3], os.getpid())
    assert (result.master.places == {os.getpid()}) == (blocks > 1)


def test_the_changed_graph_can_be_written(spark, tmp_path):
    @voting
    def rewire(self, vertex, messages):
        if (self.get_superstep(), vertex.id) == (0, 1):
            vertex.set_edge_value(2, 9.5)
            self.remove_vertex_request(3)
            self.add_vertex_request(4, 4.0, [Edge(1, 0.25)])
            self.send_message(4, None)

    edges, values = [(1, 2, 1.0), (2, 1, 2.0), (2, 3, 3.0), (3, 1, 4.0)], {1: 1.0, 2: 2.0, 3: 3.0}
    with sg.testing.graph(spark, edges, values) as graph:
        result = graph.run(sg.VertexCentric(rewire, edge_value="weight"))
        assert rows(result.edges) == [(1, 2, 9.5), (2, 1, 2.0), (2, 3, 3.0), (4, 1, 0.25)]
    with to_graph(result, missing="drop") as changed:
        sg.write(changed, JsonAdjacencyOutput(tmp_path / "a"), EdgeListOutput(tmp_path / "e"))
    lists = ["[1,1,[[2,9.5]]]", "[2,2,[[1,2]]]", "[4,4,[[1,0.25]]]"]
    assert sorted(written(tmp_path / "a")) == lists
    assert sorted(written(tmp_path / "e")) == ["1\t2\t9.5", "2\t1\t2.0", "4\t1\t0.25"]


@dataclass
class Seen:
    count: int

    def __str__(self):
        return f"saw {self.count}"


@pytest.mark.oldest
def test_struct_ids_computed_values_and_vertices_that_exist_later(spark):
    @voting
    def greet(self, vertex, messages):
        if self.get_superstep() == 0:
            self.send_message_to_all_edges(vertex, None)
            self.add_edge_request({"kind": "z", "n": 0}, Edge(("a", 1), vertex.value))
        vertex.value = Seen(vertex.value + self.get_total_num_vertices())

    a, b, c, z = (Row(kind=kind, n=n) for kind, n in zip("abcz", (1, 2, 3, 0), strict=True))
    kind = "struct<kind: string, n: int>"
    edges = spark.createDataFrame([(a, b), (c, a)], f"src {kind}, dst {kind}")
    program = sg.VertexCentric(
        greet,
        initial=F.col("id.n") * 10,
        edge_value=F.col("dst.n") + 1,
        initially=F.col("id.kind") == "a",
        default_value=100,
        value_type="string",
    )
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=2)) as graph:
        result = graph.run(program)
        assert by_id(result.vertices) == {a: "saw 11", b: "saw 101", z: "saw 101"}
        assert rows(result.edges) == [(a, b, 3), (z, a, 10)]
        assert result.edges.columns == ["src", "dst", "value"]


def test_a_superstep_is_one_job_and_unread_edges_take_none(spark, by_reference):
    endless = sg.VertexCentric(
        computation(lambda self, vertex, _: self.send_message_to_all_edges(vertex, 1)), initial=0
    )
    edges, results = spark.createDataFrame([(1, 2)], "src long, dst long"), []
    with sg.Graph.from_edges(edges, directed=False, settings=sg.Settings(blocks=2)) as graph:
        jobs = [
            jobs_of(lambda n=n: results.append(graph.run(endless, supersteps=n))) for n in (1, 1, 3)
        ]
        assert jobs[1:] == [2, 4]  # With one for the vertices.
        assert rows(results[0].edges) == [(1, 2), (2, 1)]


def test_the_edges_are_those_of_the_run_whenever_they_are_read(spark, tmp_path):
    (count := tmp_path / "count").write_text("2")

    def changing(batches):
        return (batch[: int(count.read_text())] for batch in batches)

    edges = spark.range(0, 5, 1, 1).selectExpr("id src", "id + 1 dst")
    with sg.Graph.from_edges(edges.mapInArrow(changing, edges.schema)) as graph:
        read, unread, dropped = (graph.run(sg.VertexCentric(IDLE, initial=0)) for _ in range(3))
        count.write_text("3")
        frame = read.edges
        stored = graph._inputs().edges._store._owned
    assert rows(frame) == rows(unread.edges) == [(0, 1), (1, 2)]
    del dropped
    assert eventually(lambda: not stored)


def test_dropped_edges_stay_out_after_the_graph_is_closed(spark):
    edges = spark.createDataFrame([(0, 1), (1, 2)], "src long, dst long")
    with sg.Graph(spark.range(2), edges, missing="drop") as graph:
        result = graph.run(sg.VertexCentric(IDLE, initial=0))
    assert rows(result.edges) == [(0, 1)]


@pytest.mark.connect
def test_errors_of_types(spark):
    with sg.testing.graph(spark, [(1, 2, 1)]) as graph:

        def run(compute=IDLE, **options):
            return graph.run(sg.VertexCentric(compute, initial=0, **options))

        with pytest.raises(sg.ArgumentError, match="value_type must be a type such as"):
            run(value_type="text of mine")
        with pytest.raises(sg.ArgumentError, match="initially must be boolean, not bigint"):
            run(initially="id")
        with pytest.raises(sg.ProgramError, match=r"Vertex 1 ended with the value 0.5.*value_type"):
            run(voting(lambda _, vertex, __: vertex.set_value(0.5)))
        with pytest.raises(sg.ProgramError, match="An edge of vertex 1 ended with the value 'x'"):
            run(voting(lambda _, vertex, __: vertex.set_edge_value(2, "x")), edge_value="weight")
        with pytest.raises(ZeroDivisionError) as raised:
            run(master=master(lambda self: print("so far") or 1 / 0))
        assert raised.value.__notes__[-1] == "Printed before that:\nso far"
