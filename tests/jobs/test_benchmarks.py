"""The benchmark harness: its graphs, its references and its verdicts. Nothing here is timed."""

import os
import re
import subprocess
import sys

import networkx as nx
import pandas as pd
import psutil
import pytest

import sparkgraph as sg
from benchmarks import cache, graphs, page, report, width
from benchmarks.case import Measurement, faster, within
from benchmarks.cases import native
from benchmarks.comparisons import comparisons
from benchmarks.measure import difference, resident_bytes
from benchmarks.peers import single_thread
from benchmarks.recorded import Results, Row
from tests.conftest import ROOT


@pytest.fixture
def rmat(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    return graphs.rmat


def test_a_graph_depends_on_its_seed_alone(rmat, tmp_path, monkeypatch):
    first = pd.read_parquet(rmat(8))
    monkeypatch.setattr(cache, "CACHE", tmp_path / "elsewhere")
    assert first.equals(pd.read_parquet(rmat(8)))
    assert not first.equals(pd.read_parquet(rmat(8, seed=2)))
    assert len(first) == 16 * 256
    assert graphs.hub(rmat(8)) == first.src.mode()[0]
    # The busiest vertex takes the likelier half at each of the eight levels.
    assert first.src.value_counts().max() == pytest.approx(len(first) * 0.76**8, rel=0.15)


def test_the_references_agree_with_networkx(rmat, monkeypatch):
    data = rmat(8, edges=501)
    graph = nx.from_pandas_edgelist(pd.read_parquet(data), "src", "dst", "weight", nx.MultiDiGraph)
    monkeypatch.setattr(single_thread, "ITERATIONS", 200)
    ranks = nx.pagerank(graph, weight=None, tol=1e-15, max_iter=500)
    hub = graphs.hub(data)
    expected = {
        single_thread.pagerank: ranks,
        single_thread.rescaled_pagerank: {v: rank * len(graph) for v, rank in ranks.items()},
        single_thread.components: {
            v: min(group) for group in nx.weakly_connected_components(graph) for v in group
        },
        single_thread.shortest_paths: nx.single_source_dijkstra_path_length(graph, hub),
        single_thread.breadth_first_search: nx.single_source_shortest_path_length(graph, hub),
    }
    assert graph.number_of_edges() == 501 > nx.DiGraph(graph).number_of_edges()
    for reference, values in expected.items():
        theirs = pd.DataFrame([(v, values.get(v)) for v in graph])
        assert difference(reference(data), theirs) is None, reference.__name__


@pytest.mark.parametrize(
    "wrong",
    [
        [(1, 1e-7)],
        [(1, 1e-7), (3, None)],
        [(1, 1e-7), (2, 0.0)],
        [(1, 1.0001e-7), (2, None)],
        [(1, 1e-7), (2, None), (2, None)],
    ],
)
def test_a_wrong_answer_is_noticed(wrong):
    assert "wrong answer" in difference(pd.DataFrame(wrong), pd.DataFrame([(2, None), (1, 1e-7)]))


def test_planted_communities_and_their_modularity(rmat):
    edges = pd.read_parquet(data := graphs.planted(9))
    graph = nx.from_pandas_edgelist(edges, "src", "dst")
    assert (len(graph), graph.size(), nx.number_of_selfloops(graph)) == (512, len(edges), 0)
    groups = nx.community.louvain_communities(graph, seed=0)
    assert [len(group) for group in groups] == pytest.approx([128] * 4, abs=3)
    found = pd.DataFrame([(id, min(g)) for g in groups for id in g], columns=["id", "label"])
    assert native.modularity(data, found) == pytest.approx(nx.community.modularity(graph, groups))


def test_the_width_benchmark_has_every_algorithm():
    homes = {name: getattr(sg, name).__module__ for name in sg.__all__}
    assert set(width.CALLS) == {name for name, home in homes.items() if ".algorithms." in home}


def test_verdicts():
    measured = {
        "a": Measurement([9, 2, 1]),
        "b": Measurement([5]),
        "wrong": Measurement([0.1], fault="wrong answer"),
    }
    targets = [
        *(faster("a", "b", 2.5), faster("a", "b", 3), faster("wrong", "b", 3)),
        *(within("b", "a", 1.1), within("b", "a", 1.1, or_seconds=3)),
    ]
    lines = report.verdicts(targets, measured, full=True)
    assert [line.endswith("(met)") for line in lines] == [True, False, False, True]


def test_memory_counts_descendants():
    hold = [sys.executable, "-c", "held = b'x' * 200_000_000; print(flush=True); input()"]
    start = [sys.executable, "-c", f"import subprocess; subprocess.run({hold!r})"]
    with psutil.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert parent.memory_info().rss < 100e6 < 200e6 < resident_bytes(parent)[0]
        parent.communicate(b"\n")


def test_the_command_runs_a_contender_and_saves_its_times(tmp_path):
    arguments = ["native-components", "--only", "scipy", "--size", "6", "--repeats", "2"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "benchmarks", *arguments, "--json", tmp_path / "raw.json"],
        cwd=ROOT,
        env={**os.environ, "SPARKGRAPH_BENCHMARK_CACHE": str(tmp_path)},
        text=True,
    )
    (row,) = Results.read(tmp_path / "raw.json").rows
    assert (len(row.measured["scipy"].seconds), row.measured["scipy"].fault) == (2, None)
    assert "agrees" in printed


def row_of(case="a", **measured):
    named = {name.replace("_", "/"): each for name, each in measured.items()}
    return Row(case, "local", "spark", 1, "Work", named)


def test_a_results_file_has_one_run_for_a_row_and_one_machine(tmp_path):
    results = Results.open(path := tmp_path / "results.json", {"cores": "2"})
    results.put(row_of(sparkgraph=Measurement([1]), graphx=Measurement([2])))
    results.put(other := row_of("b", sparkgraph=Measurement([3])))
    results.put(again := row_of(sparkgraph=Measurement([4])))
    results.save(path)
    assert Results.open(path, {"cores": "2"}).rows == [again, other]
    with pytest.raises(SystemExit, match=r"measured with .'cores': '2'"):
        Results.open(path, {"cores": "8"})


@pytest.mark.parametrize(
    ("peer", "ratio", "lost"),
    [
        (Measurement([9, 7, 3], warm_up_seconds=3), "3.5", False),
        (Measurement([9, 7, 1]), "level", False),
        (Measurement([7], warm_up_seconds=4), "", False),
        (Measurement([1], warm_up_seconds=1), "0.50", True),
        (Measurement([60], stopped=True), "> 30", False),
    ],
)
def test_a_ratio_is_against_the_best_setting_and_never_of_fixed_costs(peer, ratio, lost):
    row = row_of(sparkgraph=Measurement([2]), graphx=Measurement([99]), graphx_tuned=peer)
    assert [(c.peer, c.ratio, c.lost) for c in comparisons(row)] == [("GraphX", ratio, lost)]


def test_a_wrong_answer_is_not_published():
    with pytest.raises(SystemExit, match="wrong answer"):
        comparisons(row_of(sparkgraph=Measurement([2], fault="wrong answer")))


def test_the_docs_have_the_figures_of_the_results_files():
    def shown(path, text):
        """Matplotlib's releases draw alike, but not to the byte."""
        return re.findall(r">([^<]+)</text>", text) if path.suffix == ".svg" else text

    for path, text in page.generated().items():
        saved = path.read_text(encoding="utf-8")
        assert shown(path, saved) == shown(path, text) != [], "Run python -m benchmarks.page"
