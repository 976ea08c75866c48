"""Giraph's flags and configuration keys."""

import gzip
import re

import pytest

from sparkgraph.adapters import giraph
from sparkgraph.jobs import giraph_arguments, giraph_examples
from sparkgraph.jobs.giraph_examples import ranking
from tests.conftest import ROOT
from tests.jobs.helpers import written

PATHS = "SimpleShortestPathsComputation -vif JsonLongDoubleFloatDoubleVertexInputFormat -vip graph"
PAIRS = "-eif IntNullTextEdgeInputFormat -eip edges"
WALK = "RandomWalkWithRestartComputation -vif LongDoubleDoubleTextInputFormat -vip graph"
RANDOM = "giraph.pseudoRandomInputFormat."


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *((f"{PATHS} -{flag} x", f"-{flag} cannot be") for flag in giraph_arguments.REFUSED),
        (f"{PATHS} --yarnheap 2", "-yh cannot be"),
        (f"{PATHS} -of X", "-of X cannot be"),
        (f"{PATHS} -c DoubleSumMessageCombiner", "-c DoubleSumMessageCombiner cannot be"),
        (f"{PATHS} -mc com.acme.Master", "-mc com.acme.Master cannot be"),
        (
            f"{PATHS} -ca giraph.zkList=a,giraph.SplitMasterWorker=false",
            "error: giraph.zkList=a cannot",
        ),
        (f"{PATHS} -ca giraph.checkpointFrequency=2", "giraph.checkpointFrequency=2 cannot be"),
        (f"{PATHS} -ca giraph.vertexIdClass=Text", "giraph.vertexIdClass=Text cannot be"),
        (f"{PATHS} -ca output.delimiter=:", "output.delimiter=: cannot be"),
        (f"{PATHS} -ca SimpleShortestPathsVertex.sourceId=one", "sourceId cannot be 'one'"),
        (f"{PATHS} -ca giraph.maxNumberOfSupersteps=-1", "less than 0"),
        (f"{PATHS} -ca giraph.masterComputeClass=a.B", "-mc a.B cannot be"),
        (f"{PATHS} -ca giraph.computationClass=MaxComputation", "contradicts SimpleShortest"),
        (f"{PATHS} -ca giraph.vertexResolverClass=a.B", "as by DefaultVertexResolver"),
        (f"{PATHS} -ve HashMapEdges", "parallel edges are always kept"),
        (f"{PATHS} -vvf a.B", "-vvf a.B cannot be"),
        (f"{PATHS} -cf sources", "only RandomWalkWithRestartComputation"),
        (f"{WALK}", "needs its sources in one way"),
        (f"{WALK} -cf sources -ca {ranking.SOURCE_KEY}=1", "needs its sources in one way"),
        (f"{WALK} -ca {ranking.TELEPORTATION_KEY}=15", "not from 0 to 1"),
        (f"{WALK} -ca {ranking.SUPERSTEPS_KEY}=0", "less than 1"),
        (f"SccComputation {PAIRS} -ca giraph.maxNumberOfSupersteps=9", "always to the end"),
        (f"MaxComputation {PAIRS} -ca giraph.createEdgeSourceVertices=false", "drop every edge"),
        (f"SimplePageRankComputation {PAIRS} -mc SimplePageRankComputation", "single quotes"),
        ("MaxComputation -vif SequenceFileVertexInputFormat -vip g", "are Java objects"),
        (f"MaxComputation -vif {giraph.PACKAGE}TextVertexInputFormat -vip g", "it is abstract"),
        (f"{PATHS} -ca a=1,b", "'b' is not KEY=VALUE"),
        (f"{PATHS} -w 0", "-w must be"),
        (f"{PATHS} -vip more", "-vip is given twice"),
        (f"{PATHS} -eip edges", "-eip needs -eif"),
        (f"{PATHS} -op out", "-op needs -vof or -eof"),
        (f"{PATHS} -vof IdWithValueTextOutputFormat", "Give it with -op"),
        (f"{PATHS} -vof InMemoryVertexOutputFormat -op out", "sparkgraph.testing.run"),
        (f"{PATHS} -eof IdWithValueTextOutputFormat -op out", "SrcIdDstIdEdgeValueText"),
        (f"{PATHS} -eif com.acme.IntNullTextEdgeInputFormat -eip e", "com.acme."),
        (f"{PATHS} -eif IntNullTextEdgeInputFormat", "needs an input path"),
        (f"{PATHS} -eif PseudoRandomEdgeInputFormat", f"needs a value for {RANDOM}aggregate"),
        (f"{PATHS} -eif PseudoRandomEdgeInputFormat -eip e", "cannot read e"),
        ("SimplePageRankComputation -w 1", "give -vif"),
        ("-vif IntIntNullTextInputFormat", "name the computation"),
        ("com.acme.Job -vif IntIntNullTextInputFormat -vip g", "com.acme.Job cannot be run"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(offline, line, cause):
    assert cause in offline(line).error


def test_the_computations_are_listed(offline):
    listed = offline("org.apache.giraph.GiraphRunner -la").out.split()
    assert listed == [f"org.apache.giraph.examples.{name}" for name in giraph_examples.EXAMPLES]


def test_the_manual_has_every_class_and_key():
    manual = (ROOT / "docs" / "giraph-runner.md").read_text()
    tables = giraph.VERTEX_INPUTS | giraph.EDGE_INPUTS | giraph.VERTEX_OUTPUTS | giraph.EDGE_OUTPUTS
    keys = [key.rpartition(".")[2] for row in tables.values() for key in row.keys]
    keys += [key.rpartition(".")[2] for key in giraph_arguments.CLASS_KEYS]
    helpers = [name for row in giraph_examples.EXAMPLES.values() for name in row.helpers.values()]
    classes = [
        re.split(r"[.$]", name)[-1] for name in [*tables, *helpers, *giraph_examples.EXAMPLES]
    ]
    assert [name for name in [*classes, *keys] if name not in manual] == []


def test_vertices_and_edges_go_to_their_subdirectories(command, tmp_path):
    (tmp_path / "graph").write_text("[1,0,[[2,0.1]]]\n[2,0,[]]\n[3,0,[[4,1]]]")
    line = (
        f"{PATHS} -vof AdjacencyListTextVertexOutputFormat -vsd v -op out -w 1 "
        "-eof SrcIdDstIdEdgeValueTextOutputFormat --edgeSubDir e "
        "-ca giraph.SplitMasterWorker=false -D output.delimiter=,"
    )
    assert command(line).status == 0
    assert written(tmp_path / "out/v") == [
        "1,0.0,2,0.1",
        "2,0.10000000149011612",
        "3,1.7976931348623157E308,4,1.0",
    ]
    assert written(tmp_path / "out/e") == ["1\t2\t0.1", "3\t4\t1.0"]
    assert "exists" in command(line).error


MINE = """
    import numpy as np
    import sparkgraph as sg
    from sparkgraph.adapters.text import TextEdgeInputFormat, TextVertexOutputFormat

    largest = sg.ArrayProgram(
        initial=lambda v: {"value": v.value},
        scatter=lambda v: v.value,
        combine=np.maximum,
        gather=lambda v, offer: {"value": np.maximum(v.value, offer)},
    )

    def shifted(graph, *, by: int, **conf):
        return graph.vertices.selectExpr("id", f"value + {by + conf['Mine.more']} AS value")

    def is_loop(edge):
        return edge.src == edge.dst

    class Arrows(TextEdgeInputFormat):
        schema = "src long, dst long"

        def __init__(self, path, conf):
            super().__init__(path)
            self.arrow = conf["Mine.arrow"]

        def parse_line(self, line):
            return tuple(map(int, line.split(self.arrow)))

    class Sentences(TextVertexOutputFormat):
        def format_vertex(self, vertex):
            return f"{vertex.id} is {vertex.value}"
"""


def test_a_users_program_with_a_limit_and_compression(command, module, tmp_path):
    module(MINE)
    (tmp_path / "graph").write_text("1 9 2\n2 5 3\n3 1 4")
    outcome = command(
        "mine:largest -vif IntIntNullTextVertexInputFormat -vip graph -op out "
        "-vof IdWithValueTextOutputFormat -ca giraph.maxNumberOfSupersteps=2 "
        "-ca mapred.output.compress=true"
    )
    assert outcome.status == 0, outcome.err
    text = b"".join(gzip.decompress(part.read_bytes()) for part in tmp_path.glob("out/part-*.gz"))
    assert sorted(text.splitlines()) == [b"1\t9", b"2\t9", b"3\t5", b"4\t1"]


def test_a_users_function_formats_and_filter(command, module, tmp_path):
    module(MINE)
    (tmp_path / "graph").write_text("1->2\n3->3")
    line = (
        "mine:shifted -eif mine:Arrows -eip graph -vof mine:Sentences -op out -vsd v "
        "-ca by=40,Mine.more=2,Mine.arrow=->,giraph.edgeInputFilterClass=mine:is_loop"
    )
    assert "giraph.typo=1 cannot" in command(f"{line},giraph.typo=1").error
    assert command(line).status == 0
    assert written(tmp_path / "out/v") == ["1 is 42", "2 is 42"]
