"""Algorithms against NetworKit and SciPy, for one machine. Every side reads the Parquet files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from scipy.sparse import csgraph, csr_array

import sparkgraph as sg
from benchmarks.case import Case, Contender, Measurement, Sizes, Target, faster
from benchmarks.cases.algorithms import components, distances, pagerank
from benchmarks.graphs import planted, rmat
from benchmarks.ours import ENDS, WEIGHTED, ours
from benchmarks.peers import native
from benchmarks.peers import single_thread as plain
from benchmarks.trial import Trial


def _case(
    name: str,
    title: str,
    compute: Callable[[sg.Graph], DataFrame],
    reference: Callable | None = None,
    *,
    directed: bool = False,
) -> Case:
    contenders = [
        ours(lambda graph, _: compute(graph), ENDS, reference, directed=directed),
        native.contender(getattr(native, name.replace("-", "_")), reference, directed=directed),
    ]
    return _against(name, title, contenders)


def _scipy(
    name: str, title: str, compute: Callable, reference: Callable, columns: list[str] = ENDS
) -> Case:
    return _against(name, title, [ours(compute, columns, reference), plain.contender(reference)])


def _against(name: str, title: str, contenders: list[Contender]) -> Case:
    targets = [faster("sparkgraph", each.name, 1) for each in contenders[1:]]
    sizes, title = Sizes(full=20, quick=14, warm_up=15), title + " on R-MAT {size}"
    return Case(f"native-{name}", title, rmat, sizes, contenders, targets, kind="native")


def _communities(name: str, title: str, compute: Callable[[sg.Graph], DataFrame]) -> Case:
    def judge(a: Measurement, b: Measurement) -> tuple[str, bool]:
        share = a.notes["modularity"] / b.notes["modularity"]
        return f"{share:.4f} times", share >= 0.99

    case, sides = _case(name, title, compute, _any_partition), ["sparkgraph", "networkit"]
    return replace(
        case,
        title=title + " on planted communities of scale {size}",
        data=planted,
        sizes=Sizes(full=19, quick=13, warm_up=15),
        contenders=[_noting_modularity(each) for each in case.contenders],
        targets=[*case.targets, Target("a modularity within 1% of networkit's", sides, judge)],
    )


def _noting_modularity(contender: Contender) -> Contender:
    def run(trial: Trial) -> pd.DataFrame:
        found = contender.run(trial)
        trial.notes["modularity"] = round(modularity(trial.data, found), 4)
        return found

    return replace(contender, run=run)


def modularity(graph: Path, found: pd.DataFrame) -> float:
    """That of a frame of ids and labels, in the undirected graph."""
    _, src, dst = native.read(graph)
    label = pd.factorize(found.sort_values("id").iloc[:, 1])[0]
    shares = np.bincount(label[np.append(src, dst)]) / (2 * len(src))
    return float(np.mean(label[src] == label[dst]) - np.square(shares).sum())


def _any_partition(graph: Path) -> Callable[[pd.DataFrame], bool]:
    ids, _, _ = native.read(graph)
    return lambda found: np.array_equal(np.sort(found["id"]), ids) and found.notna().all(axis=None)


def _any_estimate(graph: Path) -> Callable[[pd.DataFrame], bool]:
    """Each side draws its own samples. Normalised betweenness sums to the inner vertices of the
    average shortest path, which a few searches tell to within a quarter."""
    ids, src, dst = native.read(graph)
    matrix = csr_array((np.ones(len(src)), (src, dst)), shape=(len(ids), len(ids)))
    sources = np.random.default_rng(0).choice(len(ids), 6)
    far = csgraph.dijkstra(matrix, directed=False, indices=sources, unweighted=True)
    inner = np.where(np.isfinite(far), np.maximum(far - 1, 0), 0).mean()
    return lambda found: len(found) == len(ids) and abs(found.iloc[:, 1].sum() / inner - 1) < 0.25


CASES = [
    _scipy("pagerank", "PageRank", pagerank, plain.pagerank),
    _scipy("components", "Connected components", components, plain.components),
    _scipy("shortest-paths", "Weighted shortest paths", distances, plain.shortest_paths, WEIGHTED),
    _case("triangles", "Triangles at each vertex", sg.triangle_count),
    _case("clustering", "Clustering coefficients", sg.clustering_coefficient),
    _case("cores", "Core numbers", sg.core_number),
    _case(
        "strong-components",
        "Strongly connected components",
        sg.strongly_connected_components,
        directed=True,
    ),
    _case(
        "betweenness",
        f"Betweenness from {native.SAMPLES} samples",
        lambda graph: sg.betweenness_centrality(graph, samples=native.SAMPLES),
        _any_estimate,
    ),
    _communities("louvain", "Louvain", sg.louvain),
    _communities("label-propagation", "Label propagation", sg.label_propagation),
]
