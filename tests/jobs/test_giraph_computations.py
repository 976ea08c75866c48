"""A user's computation classes, on Giraph's command line and on the ordinary one."""

import csv

import networkx as nx
import pytest

from tests.jobs.helpers import FERRIES, written
from tests.manual import blocks

PAIRS = "-eif IntNullTextEdgeInputFormat -eip {}/edges"


@pytest.fixture
def core(module):
    module(blocks("docs/giraph.md")[0].text, "core")


def test_the_manuals_job_finds_the_core(command, core, tmp_path):
    graph = nx.gnm_random_graph(60, 130, seed=2)
    lines = (" ".join(map(str, [id, *graph[id]])) for id in graph)
    (tmp_path / "graph.txt").write_text("\n".join(lines))
    line, _ = blocks("docs/giraph.md", {"examples/giraph/": ""})[1].commands[-1]
    outcome = command(f"{line.removeprefix('sparkgraph')} -vof IdWithValueTextOutputFormat -op out")
    assert outcome.status == 0, outcome.err
    degrees = nx.k_core(graph, 3).degree
    assert 0 < len(degrees) < 50
    assert written(tmp_path / "out") == sorted(f"{id}\t{degree}" for id, degree in degrees)
    assert "Aggregate gone: 0" in outcome.err


def test_the_manuals_job_on_the_ordinary_command_line(command, core):
    with FERRIES.open() as file:
        graph = nx.MultiGraph((row["from"], row["to"]) for row in csv.DictReader(file))
    while few := [id for id, degree in graph.degree if degree < 2]:
        graph.remove_nodes_from(few)
    assert 0 < len(graph) < 9
    rows = command(
        "core:Peel --edges ferries.csv --undirected --set master=core:Stop "
        "--set create_on_message=false --set conf=\"{'core.k': 2}\""
    ).rows
    assert rows == sorted([id, str(degree)] for id, degree in graph.degree)


NOTES = """
    from dataclasses import dataclass

    @dataclass
    class Note:
        sender: int
"""
MINE = """
    import sparkgraph as sg
    from notes import Note

    class Rewire(sg.Computation):
        def compute(self, vertex, messages):
            if self.get_superstep() == 0 and vertex.id == 1:
                vertex.remove_edges(2)
                vertex.add_edge(sg.giraph.Edge(8, self.get_worker_context().weight))
                self.send_message(7, Note(self.get_total_num_vertices()))
                self.remove_vertex_request(2)
            vertex.value += sum(note.sender for note in messages)
            vertex.vote_to_halt()

    class Context(sg.WorkerContext):
        def pre_application(self):
            self.weight = float(self.get_conf()["giraph.mine.weight"])

    class Half:
        def new_instance(self):
            return 0.5

    class Count(sg.Computation):
        def compute(self, vertex, messages):
            vertex.value += len(messages) / 2
            self.send_message_to_all_edges(vertex, 1)

    count = sg.VertexCentric(Count, initial=0.0)
"""


@pytest.fixture
def mine(module):
    module(NOTES, "notes")
    module(MINE)


@pytest.mark.oldest
@pytest.mark.connect
def test_the_outputs_get_the_changed_graph(command, mine, tmp_path):
    """Neither module can be imported by a task. 3, 8 and in the end 2 are only targets."""
    (tmp_path / "edges").write_text("1 2\n1 3\n2 1\n4 2\n")
    outcome = command(
        f"mine:Rewire {PAIRS} -vvf mine:Half -w 2 -op {{}}/out "
        "-vof AdjacencyListTextVertexOutputFormat -vsd v -eof SrcIdDstIdEdgeValueTextOutputFormat "
        "-esd e -ca giraph.workerContextClass=mine:Context,giraph.mine.weight=1.5 "
        "-ca giraph.edgeValueClass=FloatWritable"
    )
    assert "warning: giraph.mine.weight has no effect here, unless" in outcome.err
    assert outcome.status == 0, outcome.err
    vertices = ["1\t0.5\t3\t(null)\t8\t1.5", "4\t0.5\t2\t(null)", "7\t3.5"]
    assert written(tmp_path / "out/v") == vertices
    assert written(tmp_path / "out/e") == ["1\t3\t(null)", "1\t8\t1.5", "4\t2\t(null)"]


def test_a_limit_a_stock_combiner_and_the_type_of_the_values(command, mine, tmp_path):
    (tmp_path / "edges").write_text("1 2\n1 2\n")
    line = f"{PAIRS} -ca giraph.maxNumberOfSupersteps=4"
    combined = f"mine:Count {line} -c org.apache.giraph.combiner.SimpleSumMessageCombiner"
    assert "value_type is set by -ca giraph.vertexValueClass=" in command(combined).error
    typed = command(f"{combined} -ca giraph.vertexValueClass=DoubleWritable")
    assert typed.rows == [["1", "0.0"], ["2", "1.5"]]
    assert command(f"mine:count {line}").rows == [["1", "0.0"], ["2", "3.0"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mine:Count -mc com.acme.Master", "only Python classes can"),
        ("mine:Count -mc mine:Context", "MasterCompute"),
        ("mine:Count -c NullMessageCombiner", "choose from: DoubleSumMessageCombiner"),
        ("mine:Count -vvf mine:Context", "whose new_instance() returns"),
        ("mine:Count -ca giraph.vertexValueCombinerClass=a.B", "CombinerClass=a.B cannot be"),
        ("mine:Count -ca giraph.vertexValueClass=com.acme.Value", "With Text, str() is written"),
        ("mine:Count -ca giraph.vertexValueClass=NullWritable", "set the value to None"),
        ("mine:count -c SumMessageCombiner", "mine:count is none"),
        ("mine:count -ca giraph.maxNumberOfSupersteps=0", "mine:count is none"),
        ("mine:count -ca mine.key=1", "mine.key=1 cannot be"),
        ("mine:Context", "Name a Computation"),
    ],
)
def test_what_does_not_fit_is_refused_before_spark_starts(offline, mine, line, cause):
    assert cause in offline(f"{line} {PAIRS}").error


def test_so_is_a_wrong_master_on_the_ordinary_command_line(offline, mine):
    assert "nothing named 'Boss'" in offline("mine:Count --edges e --set master=mine:Boss").error
