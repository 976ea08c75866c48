"""The kinds of graph, at any number of edges. No case of ``python -m benchmarks`` uses these."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import graphs
from benchmarks.cache import cached_folder

SEED = 2027
CHAIN_EDGES = 100
ROWS_PER_FILE = 1_000_000

Ends = tuple[np.ndarray, np.ndarray]


def stored(name: str, make: Callable[[], pa.Table]) -> Path:
    """A cached folder with a table in two or more Parquet files."""

    def fill(folder: Path) -> None:
        table = make()
        rows = min(ROWS_PER_FILE, len(table) // 2 + 1)
        for part, start in enumerate(range(0, len(table) or 1, rows)):
            pq.write_table(table.slice(start, rows), folder / f"part-{part:05}.parquet")

    return cached_folder(name, fill)


def _rmat(edges: int) -> Path:
    return graphs.rmat(round(math.log2(edges / graphs.EDGES_PER_VERTEX)), edges=edges, seed=SEED)


def _bipartite(random: np.random.Generator, edges: int) -> Ends:
    """Customers buy eight products each on average. A few products are very popular."""
    customers, products = edges // 8, edges // 40
    bought = (products * random.random(edges) ** 3).astype(np.int64)
    return random.integers(0, customers, edges), customers + bought


def _chains(random: np.random.Generator, edges: int) -> Ends:
    """Separate paths of ``CHAIN_EDGES`` edges."""
    src = np.arange(edges) + np.arange(edges) // CHAIN_EDGES
    return src, src + 1


def _communities(random: np.random.Generator, edges: int) -> Ends:
    """Communities of 50 vertices, with ten edges a vertex. One edge in five leads anywhere."""
    src, far = random.integers(0, edges // 10, (2, edges))
    return src, np.where(random.random(edges) < 0.8, src - src % 50 + far % 50, far)


def _shuffled(ends: Callable[[np.random.Generator, int], Ends], edges: int) -> Path:
    """Neither the ids nor the order of the rows say anything of the graph's shape."""

    def make() -> pa.Table:
        random = np.random.default_rng(SEED)
        src, dst = ends(random, edges)
        ids, order = random.permutation(max(src.max(), dst.max()) + 1), random.permutation(edges)
        weight = 1 - random.random(edges)
        return pa.table({"src": ids[src[order]], "dst": ids[dst[order]], "weight": weight})

    return stored(f"{ends.__name__.lstrip('_')}-{edges}-{SEED}", make)


#: Each gives a Parquet folder of about so many edges, with src, dst and weight.
GRAPHS: dict[str, Callable[[int], Path]] = {
    "rmat": _rmat,
    "grid": lambda edges: graphs.grid(math.isqrt(edges // 4)),
    "communities": partial(_shuffled, _communities),
    "strings": lambda edges: graphs.with_string_ids(_rmat(edges)),
    "bipartite": partial(_shuffled, _bipartite),
    "chains": partial(_shuffled, _chains),
}
