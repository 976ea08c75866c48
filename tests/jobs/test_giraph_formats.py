"""Giraph's format classes, by their names and with their keys."""

import json
import re

import pytest

from sparkgraph import ArgumentError, Graph, InputError, read_graph, write
from sparkgraph.adapters import giraph
from sparkgraph.io.read import read_edges, read_vertices
from tests.jobs.helpers import written

RANDOM = "giraph.pseudoRandomInputFormat."
FIVE = {f"{RANDOM}aggregateVertices": 5, f"{RANDOM}edgesPerVertex": 2}
BASE64 = '{"vertexId":"AAAAAAAAAAE=","vertexValue":"P+AAAAAAAAA=","edgeArray":["AAAAAAAAAAI/wAAA"]}'
FLOAT_EDGES = {"giraph.edgeValueClass": "org.apache.hadoop.io.FloatWritable"}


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
