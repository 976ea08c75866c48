"""Giraph's example computations give what its compute loop would."""

import json
import random
import shlex

import pytest

from sparkgraph import storage
from tests.jobs import giraph_model as model
from tests.jobs.helpers import SPARKGRAPH, process, written

JSON = "-vif JsonLongDoubleFloatDoubleVertexInputFormat -vip {}/graph"
OUT = "-vof IdWithValueTextOutputFormat -op {}/out"

QUICK_START = """
    org.apache.giraph.examples.SimpleShortestPathsComputation
    -vif org.apache.giraph.io.formats.JsonLongDoubleFloatDoubleVertexInputFormat
    -vip /user/hduser/input/tiny_graph.txt
    -vof org.apache.giraph.io.formats.IdWithValueTextOutputFormat
    -op /user/hduser/output/shortestpaths -w 1
"""


def random_records(seed):
    """Sparse and directed, with loops, parallel edges, and targets that have no record."""
    draw = random.Random(seed)

    def edges(id):
        near = [draw.randint(id - 9, id + 9) for _ in range(draw.choice([0, 1, 2, 3, 4]))]
        return [[target, draw.randint(1, 99) / 10] for target in near]

    return [[id, draw.random(), edges(id)] for id in range(-20, 100) if draw.random() < 0.85]


def values(outcome, tmp_path, kind=float):
    assert outcome.status == 0, outcome.err
    pairs = [line.split("\t") for line in written(tmp_path / "out")]
    assert len(pairs) == len(dict(pairs))
    return {int(id): kind(value) for id, value in pairs}


def save(tmp_path, lines):
    (tmp_path / "graph").write_text("\n".join(lines))


def limited(limit):
    return f"-ca giraph.maxNumberOfSupersteps={limit}" if limit else ""


@pytest.mark.parametrize(
    ("workers", "limit"),
    [pytest.param(1, None, marks=[pytest.mark.oldest, pytest.mark.connect]), (2, 4)],
)
def test_shortest_paths(command, tmp_path, workers, limit):
    records = random_records(1)
    save(tmp_path, map(json.dumps, records))
    runs = {id: model.run(model.shortest_paths(id), records, limit=limit) for id, _, _ in records}
    source = max(runs, key=lambda id: len(runs[id]))
    assert len(runs[source]) > len(records)
    outcome = command(
        f"SimpleShortestPathsComputation {JSON} {OUT} -w {workers} {limited(limit)} "
        f"-ca SimpleShortestPathsVertex.sourceId={source}"
    )
    assert values(outcome, tmp_path) == runs[source]
    assert any(line.endswith("\t1.7976931348623157E308") for line in written(tmp_path / "out"))
    assert "warning: the input has no record of" in outcome.err


def test_a_source_without_a_record_reaches_nothing_and_is_warned_of(command, tmp_path):
    save(tmp_path, ["[5,0,[[1,1],[6,1]]]", "[6,0,[]]"])
    outcome = command(f"SimpleShortestPathsComputation {JSON} -q")
    assert outcome.rows == [["5", "1.7976931348623157e+308"], ["6", "1.7976931348623157e+308"]]
    assert "the source, 1, is no vertex" in outcome.err
    assert all("warning" in line for line in outcome.err.splitlines())


@pytest.mark.parametrize(("workers", "limit"), [(1, None), (1, 1), (2, 3)])
def test_components(command, tmp_path, workers, limit):
    records = [(id, id, edges) for id, _, edges in random_records(2)]
    save(tmp_path, (" ".join(map(str, [id, *(e[0] for e in edges)])) for id, _, edges in records))
    outcome = command(
        f"ConnectedComponentsComputation -vif IntIntNullTextInputFormat -vip graph {OUT} "
        f"-w {workers} {limited(limit)} -c org.apache.giraph.combiner.MinimumIntMessageCombiner"
    )
    expected = model.run(model.components, records, limit=None if limit == 1 else limit)
    assert values(outcome, tmp_path, int) == expected


def test_components_of_vertex_values_and_edges(command, tmp_path):
    records = [(id, id * 7 % 50, []) for id in range(1, 40)]
    pairs = [(id, id * id % 47) for id in range(3, 45, 2)]
    save(tmp_path, (f"{id} {value}" for id, value, _ in records))
    (tmp_path / "edges").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    outcome = command(
        f"ConnectedComponentsComputation -vif IntIntTextVertexValueInputFormat -vip graph {OUT} "
        "-eif IntNullReverseTextEdgeInputFormat -eip edges"
    )
    edges = [edge for a, b in pairs for edge in [(a, b, None), (b, a, None)]]
    assert values(outcome, tmp_path, int) == model.run(model.components, records, edges)
    assert "starts with the label 0" in outcome.err


@pytest.mark.parametrize(
    ("workers", "limit"), [pytest.param(1, None, marks=pytest.mark.oldest), (2, 3)]
)
def test_pagerank(command, tmp_path, workers, limit):
    records = random_records(3)
    save(tmp_path, map(json.dumps, records))
    master = "org.apache.giraph.examples.SimplePageRankComputation$SimplePageRankMasterCompute"
    outcome = command(
        f"SimplePageRankComputation {JSON} {OUT} -w {workers} {limited(limit)} -mc {master}"
    )
    expected = model.run(model.pagerank, records, limit=limit)
    assert len(expected) > len(records)
    assert values(outcome, tmp_path) == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("computation", "format", "cause"),
    [
        ("SimpleShortestPathsComputation", "IntIntNullTextInputFormat", "need weights"),
        (
            "ConnectedComponentsComputation",
            "LongDoubleDoubleAdjacencyListVertexInputFormat",
            "integer values",
        ),
        (
            "SimplePageRankComputation",
            "TextDoubleDoubleAdjacencyListVertexInputFormat",
            "integer ids",
        ),
    ],
)
def test_a_format_of_other_types_is_refused(command, tmp_path, computation, format, cause):
    save(tmp_path, ["1\t1"])
    assert cause in command(f"{computation} -vif {format} -vip graph").error


def test_the_quick_start_from_and_to_hdfs(hdfs, tmp_path):
    """The guide's paths have no scheme: they lie on the file system of Hadoop's configuration."""
    roads = {(0, 1): 1, (0, 3): 3, (1, 2): 2, (1, 3): 1, (2, 4): 4, (3, 4): 4}
    roads |= {(b, a): length for (a, b), length in roads.items()}
    graph = [[id, 0, [[b, n] for (a, b), n in roads.items() if a == id]] for id in range(5)]
    files, home = storage.locate(None, f"{hdfs.uri}/user/hduser")
    files.write(f"{home}/input/tiny_graph.txt", "\n".join(map(json.dumps, graph)).encode())
    default = f"<property><name>fs.defaultFS</name><value>{hdfs.uri}</value></property>"
    (tmp_path / "core-site.xml").write_text(f"<configuration>{default}</configuration>")

    outcome = process(
        *SPARKGRAPH, *shlex.split(QUICK_START), cwd=tmp_path, HADOOP_CONF_DIR=tmp_path
    )

    assert outcome.status == 0, outcome.err
    parts = files.glob(f"{home}/output/shortestpaths/p*")
    lines = sorted(b"".join(files.read(part.path) for part in parts).splitlines())
    assert lines == [b"0\t1.0", b"1\t0.0", b"2\t2.0", b"3\t1.0", b"4\t5.0"]
    assert files.exists(f"{home}/output/shortestpaths/_SUCCESS")
