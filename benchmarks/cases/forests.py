"""Components at several thresholds against one run, and the functions built on spanning forests."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from scipy.sparse import coo_array, csgraph

import sparkgraph as sg
from benchmarks.case import Case, Sizes, within
from benchmarks.cases.algorithms import components
from benchmarks.graphs import grid, rmat
from benchmarks.ours import ENDS, WEIGHTED, ours
from benchmarks.peers import single_thread as plain

THRESHOLDS = [0.1, 0.3, 0.5, 0.7, 0.9]
#: The clusters whose metrics are taken are the ids with the same remainder by this.
CLUSTERS = 3


def _by_threshold(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.components_by_threshold(graph, weight="weight", thresholds=THRESHOLDS)


def _at_the_middle(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.connected_components(graph, weight="weight", threshold=THRESHOLDS[2])


def _forest(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.minimum_spanning_forest(graph, weight="weight")


def _bridges(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.bridges(graph, multigraph=False)


def _metrics(graph: sg.Graph, data: Path) -> DataFrame:
    labels = sg.degrees(graph).selectExpr("id", f"id % {CLUSTERS} AS label")
    return sg.cluster_metrics(graph, labels, multigraph=False).drop("density")


def _components_at(data: Path, threshold: float) -> pd.DataFrame:
    edges = pq.read_table(data).to_pandas()
    ids, strong = pd.unique(edges[ENDS].to_numpy().ravel()), edges[edges["weight"] >= threshold]
    labels = csgraph.connected_components(_matrix(strong, ids.max() + 1), directed=False)[1]
    return pd.DataFrame({"id": ids, "component": np.unique(labels, True)[1][labels[ids]]})


def _right_at_each(data: Path) -> Callable[[pd.DataFrame], bool]:
    parts = [_components_at(data, each).assign(threshold=each) for each in THRESHOLDS]
    return _same_rows(pd.concat(parts))


def _right_forest(data: Path) -> Callable[[pd.DataFrame], bool]:
    """It has edges of the graph, and no cycle, and SciPy's forest has the same weights."""
    edges, pairs = pq.read_table(data).to_pandas(), _pairs(data)
    size = pairs["dst"].max() + 1
    weights = np.sort(csgraph.minimum_spanning_tree(_matrix(pairs, size)).data)
    return lambda found: (
        np.array_equal(np.sort(found["weight"]), weights)
        and csgraph.connected_components(_matrix(found, size))[0] == size - len(found)
        and len(found.merge(edges).drop_duplicates()) == len(found)
    )


def _right_bridges(data: Path) -> Callable[[pd.DataFrame], bool]:
    holds = _same_rows(_bridges_of(_pairs(data))[ENDS])
    return lambda found: holds(pd.DataFrame(np.sort(found[ENDS].to_numpy()), columns=ENDS))


def _right_metrics(data: Path) -> Callable[[pd.DataFrame], bool]:
    pairs, ids = _pairs(data), plain.components(data)["id"]
    inside = pairs[pairs["src"] % CLUSTERS == pairs["dst"] % CLUSTERS]
    degrees = pd.concat([inside["src"], inside["dst"]]).value_counts()
    columns = {
        "size": (ids % CLUSTERS).value_counts(),
        "edges": (inside["src"] % CLUSTERS).value_counts(),
        "max_degree": degrees.groupby(degrees.index % CLUSTERS).max(),
        "bridges": (_bridges_of(inside)["src"] % CLUSTERS).value_counts(),
    }
    return _same_rows(pd.DataFrame(columns).fillna(0).rename_axis("label").reset_index())


def _bridges_of(pairs: pd.DataFrame) -> pd.DataFrame:
    """By another method than ours: each edge outside a search tree marks its path in the tree.

    A mark is a random number. Those that enter and leave a subtree cancel, by exclusive or.
    """
    top = pairs["dst"].max() + 1
    labels = csgraph.connected_components(_matrix(pairs, top), directed=False)[1]
    roots = pd.DataFrame({"src": np.unique(labels, True)[1], "dst": top, "weight": 1.0})
    whole = _matrix(pd.concat([pairs, roots]), top + 1)
    order, parents = csgraph.breadth_first_order(whole, top, directed=False)
    src, dst = pairs["src"].to_numpy(), pairs["dst"].to_numpy()
    in_tree, marks = (parents[src] == dst) | (parents[dst] == src), np.zeros(top + 1, np.int64)
    drawn = np.random.default_rng(0).integers(1, 2**63, len(src)) * ~in_tree
    for end in (src, dst):
        np.bitwise_xor.at(marks, end, drawn)
    for vertex in order[:0:-1].tolist():
        marks[parents[vertex]] ^= marks[vertex]
    return pairs[in_tree & (marks[np.where(parents[src] == dst, src, dst)] == 0)]


def _pairs(data: Path) -> pd.DataFrame:
    """The lightest edge between each two vertices, from the smaller."""
    edges = pq.read_table(data).to_pandas().query("src != dst")
    edges[ENDS] = np.sort(edges[ENDS].to_numpy())
    return edges.groupby(ENDS, as_index=False)["weight"].min()


def _matrix(edges: pd.DataFrame, size: int) -> coo_array:
    ends = edges["src"].to_numpy(np.int32), edges["dst"].to_numpy(np.int32)
    return coo_array((edges["weight"].to_numpy(), ends), shape=(size, size))


def _same_rows(expected: pd.DataFrame) -> Callable[[pd.DataFrame], bool]:
    names = list(expected.columns)
    rows = expected.sort_values(names).to_numpy()
    return lambda found: np.array_equal(found[names].sort_values(names).to_numpy(), rows)


BY_THRESHOLD = [
    ours(_by_threshold, WEIGHTED, _right_at_each),
    ours(components, ENDS, plain.components, name="components"),
    ours(
        _at_the_middle,
        WEIGHTED,
        lambda data: _components_at(data, THRESHOLDS[2]),
        name="components/one-threshold",
    ),
]
WORK = {
    "forest": ("The minimum spanning forest", _forest, WEIGHTED, _right_forest),
    "bridges": ("Bridges", _bridges, ENDS, _right_bridges),
    "cluster-metrics": (
        "Degrees, and the metrics of three clusters",
        _metrics,
        ENDS,
        _right_metrics,
    ),
}
GRAPHS = {
    "": ("R-MAT {size}", rmat, Sizes(full=20, quick=15, warm_up=14)),
    "grid-": ("a grid of side {size:,}", grid, Sizes(full=1000, quick=100, warm_up=100)),
}


def _alone(work: str, prefix: str) -> Case:
    (title, *how), (graph, data, sizes) = WORK[work], GRAPHS[prefix]
    fixed = [ours(*how, name=f"sparkgraph/blocks-{count}", blocks=count) for count in (1, 4)]
    contenders = [ours(*how), *(replace(each, variant=True) for each in fixed)]
    return Case(prefix + work, f"{title} on {graph}", data, sizes, contenders)


CASES = [
    Case(
        "thresholds",
        "Components at five thresholds on R-MAT {size}",
        rmat,
        Sizes(full=20, quick=15, warm_up=15),
        BY_THRESHOLD,
        [within("sparkgraph", each.name, 2) for each in BY_THRESHOLD[1:]],
    ),
    *(_alone(work, prefix) for prefix in GRAPHS for work in WORK),
]
