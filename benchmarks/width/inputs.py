"""What the algorithms take besides a graph. Each is made without Spark, once, and kept on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.width.graphs import stored


@dataclass
class Inputs:
    """``edges`` is a graph's Parquet folder, and the other paths are such folders too."""

    edges: Path

    @property
    def table(self) -> pa.Table:
        return ds.dataset(self.edges).to_table()

    @cached_property
    def edge_count(self) -> int:
        return ds.dataset(self.edges).count_rows()

    @cached_property
    def has_text_ids(self) -> bool:
        return ds.dataset(self.edges).schema.field("src").type == pa.string()

    @cached_property
    def ids(self) -> list[Any]:
        """A hundred vertices with out-edges."""
        ends = ds.dataset(self.edges).head(1 << 18, columns=["src"])["src"].unique()
        return ends[:: max(1, len(ends) // 100)].to_pylist()[:100]

    def numbered(self) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
        """The ids, each edge's two ends as positions in them, and its weight."""
        table = self.table
        ids = pa.chunked_array(table["src"].chunks + table["dst"].chunks).unique()
        src, dst = (pc.index_in(table[end], ids).to_numpy() for end in ("src", "dst"))
        return ids, src, dst, table["weight"].to_numpy()

    @property
    def acyclic(self) -> Path:
        return self._stored("acyclic", lambda: self.table.filter(pc.field("src") < pc.field("dst")))

    @property
    def records(self) -> Path:
        """A record for each edge, whose ends are its keys."""

        def make() -> pa.Table:
            table = self.table
            return table.append_column("id", pa.array(np.arange(len(table))))

        return self._stored("records", make)

    @property
    def hierarchy(self) -> Path:
        """A forest of four levels, so that the result stays near the size of the graph."""

        def make() -> pa.Table:
            _, src, dst, _ = self.numbered()
            level = np.random.default_rng(1).integers(0, 4, max(src.max(), dst.max()) + 1)
            down = np.flatnonzero(level[src] + 1 == level[dst])
            return self.table.take(down[np.unique(dst[down], return_index=True)[1]])

        return self._stored("hierarchy", make)

    @property
    def paths(self) -> Path:
        """Shortest paths from the first of ``ids``, without a hundredth of the edges."""

        def make() -> pa.Table:
            ids, matrix = self._without_heavy_edges(0.99)
            source = ids.index(self.ids[0]).as_py()
            distance, before = csgraph.dijkstra(matrix, indices=source, return_predecessors=True)
            columns = {"id": ids, "distance": pa.array(distance, mask=np.isinf(distance))}
            return pa.table({**columns, "predecessor": ids.take(pa.array(before, mask=before < 0))})

        return self._stored("paths", make)

    def components(self, threshold: float) -> Path:
        """The components of the edges that are lighter than the threshold."""

        def make() -> pa.Table:
            ids, matrix = self._without_heavy_edges(threshold)
            label = csgraph.connected_components(matrix, directed=False)[1]
            first = np.unique(label, return_index=True)[1]
            return pa.table({"id": ids, "component": ids.take(first[label])})

        return self._stored(f"components-{threshold}", make)

    def _without_heavy_edges(self, threshold: float) -> tuple[pa.Array, sparse.csr_matrix]:
        """Of parallel edges the lightest stays."""
        ids, src, dst, weight = self.numbered()
        light = np.argsort(weight)[: np.count_nonzero(weight < threshold)]
        pairs = src[light].astype(np.int64) * len(ids) + dst[light]
        kept = light[np.unique(pairs, return_index=True)[1]]
        return ids, sparse.csr_matrix((weight[kept], (src[kept], dst[kept])), (len(ids),) * 2)

    def _stored(self, name: str, make: Callable[[], pa.Table]) -> Path:
        return stored(f"{self.edges.name}-{name}.parquet", make)
