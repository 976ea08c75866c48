"""The heavier algorithms against NetworKit, and on executors. Both sides read Parquet files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from scipy.sparse import csgraph, csr_array

import sparkgraph as sg
from benchmarks.case import Case, Contender, Measurement, Sizes, Target, faster, within
from benchmarks.graphs import planted, rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers import native
from benchmarks.trial import Trial


def _case(
    name: str,
    title: str,
    compute: Callable[[sg.Graph], DataFrame],
    reference: Callable | None = None,
    *,
    directed: bool = False,
) -> Case:
    local = ours(lambda graph, _: compute(graph), ENDS, reference, directed=directed)
    contenders = [
        local,
        native.contender(getattr(native, name.replace("-", "_")), reference, directed=directed),
        replace(local, name="sparkgraph/executors", mode="executors"),
    ]
    targets = [
        faster("sparkgraph", "networkit", 2),
        within("sparkgraph/executors", "sparkgraph", 2.5),
    ]
    sizes = Sizes(full=20, quick=14, warm_up=15)
    return Case(f"native-{name}", title + " on R-MAT {size}", rmat, sizes, contenders, targets)


def _communities(name: str, title: str, compute: Callable[[sg.Graph], DataFrame]) -> Case:
    def judge(a: Measurement, b: Measurement) -> tuple[str, bool]:
        share = a.notes["modularity"] / b.notes["modularity"]
        return f"{share:.4f} times", share >= 0.99

    case, sides = _case(name, title, compute, _any_partition), ["sparkgraph", "networkit"]
    return replace(
        case,
        title=title + " on 2**{size} vertices in planted communities",
        data=planted,
        sizes=Sizes(full=19, quick=13, warm_up=15),
        contenders=[_noting_modularity(each) for each in case.contenders],
        targets=[
            faster("sparkgraph", "networkit", 1),
            Target("a modularity within 1% of networkit's", sides, judge),
            case.targets[1],
        ],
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
