"""Giraph's class names, flags and configuration keys."""

import gzip
import json
import re

import pytest

from sparkgraph import ArgumentError, Graph, InputError, read_graph, write
from sparkgraph.adapters import giraph
from sparkgraph.io.read import read_edges, read_vertices
from sparkgraph.jobs import giraph_arguments, giraph_examples
from sparkgraph.jobs.giraph_examples import ranking
from tests.conftest import ROOT
from tests.jobs.helpers import written

PATHS = "SimpleShortestPathsComputation -vif JsonLongDoubleFloatDoubleVertexInputFormat -vip graph"
PAIRS = "-eif IntNullTextEdgeInputFormat -eip edges"
WALK = "RandomWalkWithRestartComputation -vif LongDoubleDoubleTextInputFormat -vip graph"
RANDOM = "giraph.pseudoRandomInputFormat."
FIVE = {f"{RANDOM}aggregateVertices": 5, f"{RANDOM}edgesPerVertex": 2}
BASE64 = '{"vertexId":"AAAAAAAAAAE=","vertexValue":"P+AAAAAAAAA=","edgeArray":["AAAAAAAAAAI/wAAA"]}'
FLOAT_EDGES = {"giraph.edgeValueClass": "org.apache.hadoop.io.FloatWritable"}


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
    manual = (ROOT / "docs" / "giraph.md").read_text()
    tables = giraph.VERTEX_INPUTS | giraph.EDGE_INPUTS | giraph.VERTEX_OUTPUTS | giraph.EDGE_OUTPUTS
    keys = [key.rpartition(".")[2] for row in tables.values() for key in row.keys]
    keys += [key.rpartition(".")[2] for key in giraph_arguments.CLASS_KEYS]
    helpers = [name for row in giraph_examples.EXAMPLES.values() for name in row.helpers.values()]
    classes = [
        re.split(r"[.$]", name)[-1] for name in [*tables, *helpers, *giraph_examples.EXAMPLES]
    ]
    assert [name for name in [*classes, *keys] if name not in manual] == []


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return round(value, 6) if isinstance(value, float) else value


# For each class: a line, the keys, the types of the columns, and the first record.
VERTICES = {
    "IntIntNullTextInputFormat": ("1 2 3", {}, "int int int", [1, 1, [[2], [3]]]),
    "LongLongNullTextInputFormat": (
        "5000000000 7",
        {},
        "bigint bigint bigint",
        [5 * 10**9] * 2 + [[[7]]],
    ),
    "IntIntNullTextVertexInputFormat": ("1 10 2", {}, "int int int", [1, 10, [[2]]]),
    "IntNullNullTextInputFormat": ("1", {}, "int", [1]),
    "IntIntTextVertexValueInputFormat": ("1\t10", {}, "int int", [1, 10]),
    "LongDoubleDoubleAdjacencyListVertexInputFormat": (
        "1|0.5|2|1.5",
        {"adj.list.input.delimiter": r"\|"},
        "bigint double bigint double",
        [1, 0.5, [[2, 1.5]]],
    ),
    "TextDoubleDoubleAdjacencyListVertexInputFormat": (
        "ann\t1\tbo b\t0.25",
        {},
        "string double string double",
        ["ann", 1, [["bo b", 0.25]]],
    ),
    "JsonLongDoubleFloatDoubleVertexInputFormat": (
        "[1,0.5,[[2,1.5]]]",
        {},
        "bigint double bigint float",
        [1, 0.5, [[2, 1.5]]],
    ),
    "JsonBase64VertexInputFormat": (
        BASE64,
        FLOAT_EDGES,
        "bigint double bigint float",
        [1, 0.5, [[2, 1.5]]],
    ),
    "PseudoRandomVertexInputFormat": (
        None,
        FIVE,
        "bigint double bigint double",
        [0, 0.730968, [[3, 0.309051], [0, 0.333218]]],
    ),
    "PseudoRandomIntNullVertexInputFormat": (None, FIVE, "int float int", [0, 1, [[3], [2]]]),
    "LongDoubleNullTextInputFormat": ("7 2", {}, "bigint double bigint", [7, 0, [[2]]]),
    "LongDoubleDoubleTextInputFormat": (
        "7 2 3 2\n8",
        {},
        "bigint double bigint double",
        [7, 0, [[2, 0.333333], [3, 0.333333], [2, 0.333333]]],
    ),
    "LongDoubleFloatTextInputFormat": (
        "7\t2:0.5 3:4",
        {},
        "bigint double bigint float",
        [7, 0, [[2, 0.5], [3, 4]]],
    ),
    "NormalizingLongDoubleDoubleTextInputFormat": (
        "7 2:1 3:3\n8",
        {},
        "bigint double bigint double",
        [7, 0, [[2, 0.25], [3, 0.75]]],
    ),
    "scc.SccLongLongNullTextInputFormat": ("7 2", {}, "bigint bigint bigint", [7, 7, [[2]]]),
}
EDGES = {
    "IntNullTextEdgeInputFormat": ("1 2 9", {}, [[1, 2]]),
    "IntNullReverseTextEdgeInputFormat": ("1 2", {}, [[1, 2], [2, 1]]),
    "PseudoRandomEdgeInputFormat": (None, FIVE, [[0, 2, 0.606345], [0, 0, 0.597545]]),
}


def saved(tmp_path, line, name="graph"):
    if line is None:
        return None
    (tmp_path / name).write_text(line)
    return str(tmp_path / name)


@pytest.mark.parametrize("name", VERTICES)
def test_vertex_input_classes(spark, tmp_path, name):
    line, conf, types, first = VERTICES[name]
    full_name = giraph.VERTEX_INPUTS[name].package + name
    formats = giraph.input_formats("vertex", full_name, saved(tmp_path, line), conf)
    frame = read_vertices(spark, *formats)
    assert re.findall(r":(?!array)(\w+)", frame.schema.simpleString()) == types.split()
    assert plain(frame.collect()[0]) == first


@pytest.mark.parametrize("name", EDGES)
def test_edge_input_classes(spark, tmp_path, name):
    line, conf, first = EDGES[name]
    frame = read_edges(spark, *giraph.input_formats("edge", name, saved(tmp_path, line), conf))
    assert plain(frame.collect()[:2]) == first


@pytest.mark.connect
@pytest.mark.oldest
def test_weights_are_scaled_in_32_bits_and_bad_ones_are_named(spark, tmp_path):
    def read(line):
        name = "NormalizingLongDoubleDoubleTextInputFormat"
        return read_edges(spark, *giraph.input_formats("vertex", name, saved(tmp_path, line)))

    assert [edge.weight for edge in read("1 2:16777216 3:1 4:1").collect()] == [1, 2**-24, 2**-24]
    with pytest.raises(InputError, match=r'"2" is not target:weight.*3 of 4 lines'):
        read("1 2 3\n2 3:x\n3 1:1\n4 1:2 3:-2")


def test_watts_strogatz_takes_its_keys():
    keys = {"aggregateVertices": "6", "edgesPerVertex": "2", "beta": "0.5", "seed": "3"}
    conf = {f"wattsStrogatz.{key}": value for key, value in keys.items()}
    (ring,) = giraph.input_formats(
        "vertex", "WattsStrogatzVertexInputFormat", None, conf, workers=2
    )
    assert (ring.vertices, ring.degree, ring.beta, ring.seeds) == (6, 2, 0.5, [3, 3])


def test_several_inputs_each_with_its_own_keys(spark, tmp_path):
    for name, line in {"a": "1 2", "b": "3 4", "c": "5 6", "d": "7 8"}.items():
        saved(tmp_path, line, name)
    key, multi = "giraph.multiEdgeInput.descriptions", f"{giraph.PACKAGE}multi.MultiEdgeInputFormat"
    own = {"giraph.edge.input.dir": f"{tmp_path}/{{a,b}},{tmp_path}/c"}
    entries = [["IntNullTextEdgeInputFormat", own], ["IntNullReverseTextEdgeInputFormat"]]
    conf = {key: json.dumps(entries), "giraph.edge.input.dir": f"{tmp_path}/d"}
    with read_graph(spark, edges=giraph.input_formats("edge", multi, None, conf)) as graph:
        assert sorted(graph.edges.collect()) == [(1, 2), (3, 4), (5, 6), (7, 8), (8, 7)]
    for bad in ["[", "[[]]", "[]", '[["IntNullTextEdgeInputFormat", {"typo": "1"}]]']:
        with pytest.raises(ArgumentError, match=r"descriptions|typo=1"):
            giraph.input_formats("edge", multi, None, {**conf, key: bad})


OUTPUTS = [
    (
        "IdWithValueTextOutputFormat",
        {"output.delimiter": ":", "reverse.id.and.value": "true"},
        "1.0E-4:2",
    ),
    ("AdjacencyListTextVertexOutputFormat", {"output.delimiter": " "}, "1 0.5 2 1.5"),
    ("JsonLongDoubleFloatDoubleVertexOutputFormat", {}, "[1,0.5,[[2,1.5]]]"),
    ("JsonBase64VertexOutputFormat", FLOAT_EDGES, BASE64),
    ("GraphvizOutputFormat", {}, "1:id -> 2:id [label=1.5 ];"),
    (
        "SrcIdDstIdEdgeValueTextOutputFormat",
        {"giraph.textoutputformat.separator": ";", "giraph.textoutputformat.reverse": "TRUE"},
        "1.5;2;1",
    ),
]


def test_output_classes(spark, tmp_path):
    outputs = [
        giraph.output_format("edge" if "Src" in name else "vertex", name, tmp_path / name, conf)
        for name, conf, _ in OUTPUTS
    ]
    vertices = spark.sql("VALUES (1L, 0.5D), (2L, 1e-4) AS t(id, value)")
    with Graph(vertices, spark.sql("VALUES (1L, 2L, 1.5D) AS t(src, dst, weight)")) as graph:
        write(graph, *outputs)
    for name, _, line in OUTPUTS:
        assert line in written(tmp_path / name)


def test_vertices_and_edges_go_to_their_subdirectories(command, tmp_path):
    saved(tmp_path, "[1,0,[[2,0.1]]]\n[2,0,[]]\n[3,0,[[4,1]]]")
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
    saved(tmp_path, "1 9 2\n2 5 3\n3 1 4")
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
    saved(tmp_path, "1->2\n3->3")
    line = (
        "mine:shifted -eif mine:Arrows -eip graph -vof mine:Sentences -op out -vsd v "
        "-ca by=40,Mine.more=2,Mine.arrow=->,giraph.edgeInputFilterClass=mine:is_loop"
    )
    assert "giraph.typo=1 cannot" in command(f"{line},giraph.typo=1").error
    assert command(line).status == 0
    assert written(tmp_path / "out/v") == ["1 is 42", "2 is 42"]
