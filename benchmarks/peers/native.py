"""NetworKit, a library in C++, on as many threads as Spark has cores. It reads the files itself."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.case import Contender
from benchmarks.trial import Trial

SAMPLES = 32

#: Takes the library and a graph, and gives a value for each of its vertices.
Compute = Callable[[Any, Any], Any]


def contender(compute: Compute, reference: Callable | None, *, directed: bool) -> Contender:
    def run(trial: Trial) -> pd.DataFrame:
        import networkit

        networkit.setNumberOfThreads(trial.cores)

        def result() -> pd.DataFrame:
            ids, src, dst = read(trial.data)
            ends = (src, dst) if directed else _simple(src, dst)
            graph = networkit.GraphFromCoo(
                tuple(e.astype(np.uint64) for e in ends), len(ids), directed=directed
            )
            values = np.asarray(compute(networkit, graph))
            if compute is strong_components:
                values = pd.Series(ids).groupby(values).transform("min")
            return pd.DataFrame({"id": ids, "value": values})

        return trial.time_result(result)

    return Contender("networkit", run, reference)


def read(graph: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ids, which must be small integers, and the edges between their positions."""
    src, dst = (each.to_numpy() for each in pq.read_table(graph, columns=["src", "dst"]).columns)
    present = np.zeros(max(src.max(), dst.max()) + 1, bool)
    present[src] = present[dst] = True
    position = np.cumsum(present) - 1
    return np.flatnonzero(present), position[src], position[dst]


def _simple(src: np.ndarray, dst: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of neighbours once, as its algorithms require. In order they also load faster."""
    keys = np.sort((np.minimum(src, dst) << 32 | np.maximum(src, dst))[src != dst])
    keys = keys[np.append(True, keys[1:] != keys[:-1])]
    return keys >> 32, keys & (2**32 - 1)


def clustering(networkit: Any, graph: Any) -> Any:
    return networkit.centrality.LocalClusteringCoefficient(graph, turbo=True).run().scores()


def triangles(networkit: Any, graph: Any) -> Any:
    degree = np.array(networkit.centrality.DegreeCentrality(graph).run().scores())
    return np.rint(np.array(clustering(networkit, graph)) * degree * (degree - 1) / 2)


def cores(networkit: Any, graph: Any) -> Any:
    return networkit.centrality.CoreDecomposition(graph).run().scores()


def strong_components(networkit: Any, graph: Any) -> Any:
    return networkit.components.StronglyConnectedComponents(graph).run().getPartition().getVector()


def betweenness(networkit: Any, graph: Any) -> Any:
    return networkit.centrality.EstimateBetweenness(graph, SAMPLES, True, True).run().scores()


def louvain(networkit: Any, graph: Any) -> Any:
    return networkit.community.PLM(graph).run().getPartition().getVector()


def label_propagation(networkit: Any, graph: Any) -> Any:
    return networkit.community.PLP(graph).run().getPartition().getVector()
