"""Each of Giraph's examples through the command line. test_giraph_programs has more cases."""

import json

import networkx as nx
import pytest

from sparkgraph.jobs.giraph_examples import ranking
from tests.jobs import giraph_model as model
from tests.jobs.giraph_model import random_records
from tests.jobs.helpers import written

JSON = "-vif JsonLongDoubleFloatDoubleVertexInputFormat -vip {}/graph"
OUT = "-vof IdWithValueTextOutputFormat -op {}/out"


def values(outcome, tmp_path, kind=float):
    assert outcome.status == 0, outcome.err
    pairs = [line.split("\t") for line in written(tmp_path / "out")]
    assert len(pairs) == len(dict(pairs))
    return {int(id): kind(value) for id, value in pairs}


def save(tmp_path, lines):
    (tmp_path / "graph").write_text("\n".join(lines))


def save_targets(tmp_path, records):
    save(tmp_path, (" ".join(map(str, [id, *(e[0] for e in edges)])) for id, _, edges in records))


@pytest.mark.oldest
@pytest.mark.connect
def test_shortest_paths(command, tmp_path):
    records = random_records(1)
    save(tmp_path, map(json.dumps, records))
    runs = {id: model.run(model.shortest_paths(id), records, limit=4) for id, _, _ in records}
    source = max(runs, key=lambda id: len(runs[id]))
    assert len(runs[source]) > len(records)
    outcome = command(
        f"SimpleShortestPathsComputation {JSON} {OUT} -w 2 -ca giraph.maxNumberOfSupersteps=4 "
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


def test_components_of_vertex_values_and_edges(command, tmp_path):
    records = [(id, id * 7 % 50, []) for id in range(1, 40)]
    pairs = [(id, id * id % 47) for id in range(3, 45, 2)]
    save(tmp_path, (f"{id} {value}" for id, value, _ in records))
    (tmp_path / "edges").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    outcome = command(
        f"ConnectedComponentsComputation -vif IntIntTextVertexValueInputFormat -vip graph {OUT} "
        "-eif IntNullReverseTextEdgeInputFormat -eip edges -ca giraph.maxNumberOfSupersteps=1 "
        "-c org.apache.giraph.combiner.MinimumIntMessageCombiner"
    )
    edges = [edge for a, b in pairs for edge in [(a, b, None), (b, a, None)]]
    assert values(outcome, tmp_path, int) == model.run(model.components, records, edges)
    assert "starts with the label 0" in outcome.err


def test_simple_pagerank(command, tmp_path):
    records = random_records(3)
    save(tmp_path, map(json.dumps, records))
    master = "org.apache.giraph.examples.SimplePageRankComputation$SimplePageRankMasterCompute"
    outcome = command(f"SimplePageRankComputation {JSON} {OUT} -mc {master}")
    expected = model.run(model.pagerank, records)
    assert len(expected) > len(records)
    assert values(outcome, tmp_path) == pytest.approx(expected, rel=1e-13, abs=0)


def test_pagerank_gives_the_answer_of_giraphs_own_test(command, tmp_path):
    save(tmp_path, ["1 4 2 3", "2 1", "4 3 2", "5 2 4"])
    outcome = command(
        "org.apache.giraph.examples.PageRankComputation -vip graph -op out "
        "-vif org.apache.giraph.examples.LongDoubleNullTextInputFormat "
        "-vof org.apache.giraph.examples.VertexWithDoubleValueNullEdgeTextOutputFormat "
        "-mc RandomWalkVertexMasterCompute -wc RandomWalkWorkerContext -c DoubleSumMessageCombiner "
        f"-ve org.apache.giraph.edge.LongNullArrayEdges -ca {ranking.SUPERSTEPS_KEY}=50"
    )
    expected = {1: 0.2815908, 2: 0.2514649, 3: 0.2226296, 4: 0.1764678, 5: 0.0678469}
    assert values(outcome, tmp_path) == pytest.approx(expected, abs=1e-5)


def test_a_walk_with_restart_gives_the_answer_of_giraphs_own_test(command, tmp_path):
    save(tmp_path, ["12 34:3 56:3", "34 78:0.1", "56 34:0.5 78:0.5", "78 34:1"])
    (tmp_path / "sources").write_text("12\n12\n")
    outcome = command(
        "RandomWalkWithRestartComputation -vif NormalizingLongDoubleDoubleTextInputFormat "
        f"-vip graph {OUT} -cf sources -ca {ranking.TELEPORTATION_KEY}=0.25"
    )
    expected = {12: 0.25, 34: 0.354872, 56: 0.09375, 78: 0.301377}
    assert values(outcome, tmp_path) == pytest.approx(expected, abs=1e-4)
    assert "warning" not in outcome.err


@pytest.mark.parametrize(
    ("computation", "compute", "create"),
    [
        ("MaxComputation", model.maximum, True),
        ("SimpleInDegreeCountComputation", model.in_degree, False),
        ("SimpleOutDegreeCountComputation", model.out_degree, True),
        pytest.param(
            "SimpleTriangleClosingComputation",
            model.triangle_closing,
            True,
            marks=[pytest.mark.oldest, pytest.mark.connect],
        ),
    ],
)
def test_examples_on_integers(command, tmp_path, computation, compute, create):
    records = [(id, id, edges) for id, _, edges in random_records(2)]
    save_targets(tmp_path, records)
    outcome = command(
        f"{computation} -vif IntIntNullTextInputFormat -vip {{}}/graph {OUT} "
        f"-ca giraph.vertex.resolver.create.on.msgs={create}"
    )
    expected = model.run(compute, records, create=create)
    assert values(outcome, tmp_path, str) == {id: str(value) for id, value in expected.items()}


def test_strong_components_are_named_by_their_largest_ids(command, tmp_path):
    records = random_records(4)
    save_targets(tmp_path, records)
    outcome = command(
        "org.apache.giraph.examples.scc.SccComputation -mc SccPhaseMasterCompute "
        f"-vif SccLongLongNullTextInputFormat -vip graph {OUT}"
    )
    graph = nx.DiGraph({id: [target for target, _ in edges] for id, _, edges in records})
    groups = list(nx.strongly_connected_components(graph))
    assert values(outcome, tmp_path, int) == {id: max(group) for group in groups for id in group}


def test_identity_converts_formats_and_can_drop_edges_of_unlisted_sources(command, tmp_path):
    save(tmp_path, ["1", "2"])
    (tmp_path / "edges").write_text("1 2\n1 3\n4 1\n")
    outcome = command(
        "-ca giraph.computationClass=IdentityComputation,giraph.createEdgeSourceVertices=false "
        "-vif IntNullNullTextInputFormat -vip graph -eif IntNullTextEdgeInputFormat -eip edges "
        "-vof SimpleTextVertexOutputFormat -vsd v -op out "
        "-eof SrcIdDstIdEdgeValueTextOutputFormat -esd e"
    )
    assert outcome.status == 0, outcome.err
    assert written(tmp_path / "out/v") == ["1\t(null)", "2\t(null)"]
    assert written(tmp_path / "out/e") == ["1\t2\t(null)", "1\t3\t(null)"]


def test_the_master_example_on_a_generated_ring(command):
    outcome = command(
        "SimpleMasterComputeComputation -vif SimplePageRankVertexInputFormat -w 1 "
        "-mc SimpleMasterCompute -wc SimpleMasterComputeWorkerContext"
    )
    assert outcome.rows == [[str(id), "32.5"] for id in range(10)]


def test_the_mutation_example_writes_the_graph_that_it_leaves(command, tmp_path):
    outcome = command(
        "SimpleMutateGraphComputation -vif SimplePageRankVertexInputFormat -op out "
        "-vof AdjacencyListTextVertexOutputFormat -ca GeneratedVertexReader.reader_vertices=2 "
        "-wc SimpleMutateGraphVertexWorkerContext"
    )
    assert outcome.status == 0, outcome.err
    copies = [f"{(2**63 - 1) // 100 + id}\t0.0" for id in range(2)]
    assert written(tmp_path / "out") == ["0\t0.0\t1\t0.0", "1\t10.0\t0\t100.0", *copies]


def test_a_limit_of_0_gives_the_input(command):
    outcome = command(
        "SimplePageRankComputation -vif SimplePageRankVertexInputFormat -w 2 "
        "-ca giraph.maxNumberOfSupersteps=0,GeneratedVertexReader.reader_vertices=2"
    )
    assert outcome.rows == [["0", "0.0"], ["1", "10.0"], ["2", "20.0"], ["3", "30.0"]]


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
