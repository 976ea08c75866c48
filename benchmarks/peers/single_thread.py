"""SciPy on one thread, with no Spark: the limit for speed, and the reference for answers.

Each function reads a graph's Parquet folder and gives ``id`` and one value for every vertex.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.sparse import coo_array, csgraph, csr_array

from benchmarks.case import Contender
from benchmarks.graphs import hub, landmarks

DAMPING = 0.85
ITERATIONS = 10
LABEL_ROUNDS = 5


def contender(compute: Callable[[Path], pd.DataFrame]) -> Contender:
    return Contender("scipy", lambda trial: trial.time_result(lambda: compute(trial.data)), compute)


def pagerank(graph: Path, *, share_sinks: bool = True) -> pd.DataFrame:
    """Graphalytics' definition, in which all vertices share the rank of those without out-edges."""
    ids, edges = _read(graph)
    degree = np.bincount(edges.row, minlength=len(ids))
    incoming = edges.T  # Ten products do not repay the sorting that a compressed form needs.
    rank = np.full(len(ids), 1 / len(ids))
    for _ in range(ITERATIONS):
        shared = rank[degree == 0].sum() if share_sinks else 0
        received = incoming @ (rank / np.maximum(degree, 1))
        rank = (1 - DAMPING + DAMPING * shared) / len(ids) + DAMPING * received
    return pd.DataFrame({"id": ids, "rank": rank})


def leaking_pagerank(graph: Path) -> pd.DataFrame:
    """The Pregel paper's definition, in which the rank of vertices without out-edges is lost."""
    return pagerank(graph, share_sinks=False)


def rescaled_pagerank(graph: Path) -> pd.DataFrame:
    """GraphX's definition: rank leaks, and the result is scaled to a mean of 1."""
    ranks = leaking_pagerank(graph)
    return ranks.assign(rank=ranks["rank"] / ranks["rank"].mean())


def components(graph: Path) -> pd.DataFrame:
    ids, edges = _read(graph)
    _, labels = csgraph.connected_components(_compressed(edges), directed=False)
    _, first = np.unique(labels, return_index=True)
    return pd.DataFrame({"id": ids, "component": ids[first][labels]})


def shortest_paths(graph: Path, *, weighted: bool = True) -> pd.DataFrame:
    ids, edges = _read(graph, weighted)
    distance = csgraph.dijkstra(_compressed(edges), indices=ids.searchsorted(hub(graph)))
    return pd.DataFrame({"id": ids, "distance": np.where(np.isinf(distance), np.nan, distance)})


def breadth_first_search(graph: Path) -> pd.DataFrame:
    return shortest_paths(graph, weighted=False)


def strong_components(graph: Path) -> pd.DataFrame:
    ids, edges = _read(graph)
    _, labels = csgraph.connected_components(edges.tocsr(), connection="strong")
    return pd.DataFrame({"id": ids, "component": pd.Series(ids).groupby(labels).transform("min")})


def landmark_distances(graph: Path) -> pd.DataFrame:
    ids, edges = _read(graph)
    far = csgraph.dijkstra(_compressed(edges.T), indices=ids.searchsorted(landmarks(graph)))
    return pd.DataFrame(np.where(np.isinf(far), np.nan, far).T, ids).reset_index()


def label_propagation(graph: Path) -> pd.DataFrame:
    """Graphalytics' definition."""
    ids, edges = _read(graph)
    near, far = np.concatenate([[edges.row, edges.col], [edges.col, edges.row]], axis=1)
    near, far, labels = near[near != far], far[near != far], np.arange(len(ids))
    for _ in range(LABEL_ROUNDS):
        votes = csr_array((np.ones(len(near)), (near, labels[far])), shape=edges.shape)
        labels = np.where(np.diff(votes.indptr), np.ravel(votes.argmax(axis=1)), labels)
    return pd.DataFrame({"id": ids, "label": ids[labels]})


def any_labels(graph: Path) -> Callable[[pd.DataFrame], bool]:
    """For label propagation with ties broken at will: each vertex has some vertex as its label."""
    ids, _ = _read(graph)
    return lambda found: (
        np.array_equal(np.sort(found["id"]), ids) and found["label"].isin(ids).all()
    )


def _read(graph: Path, weighted: bool = False) -> tuple[np.ndarray, coo_array]:
    """The sorted ids, and the edges between their positions. Ids are longs or strings."""
    columns = ["src", "dst", "weight"] if weighted else ["src", "dst"]
    table = pq.read_table(graph, columns=columns, use_threads=False)
    ends = np.concatenate([table["src"].to_numpy(), table["dst"].to_numpy()])
    positions, ids = pd.factorize(ends, sort=True)
    weight = table["weight"].to_numpy() if weighted else np.ones(len(table))
    src, dst = positions.astype(np.int32).reshape(2, -1)
    return ids, coo_array((weight, (src, dst)), shape=(len(ids), len(ids)))


def _compressed(edges: coo_array) -> csr_array:
    """Rows that keep parallel edges apart, where ``tocsr`` would add their weights up."""
    count = len(edges.data)
    numbered = (edges.data, (edges.row, np.arange(count, dtype=np.int32)))
    rows = csr_array(numbered, shape=(edges.shape[0], count))
    return csr_array((rows.data, edges.col[rows.indices], rows.indptr), shape=edges.shape)
