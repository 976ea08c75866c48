"""Seeded R-MAT graphs, as folders of Parquet files with the columns src, dst and weight."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.cache import cached_folder

A, B, C = 0.57, 0.19, 0.19  # Graph500's chances for three quadrants; the fourth has the rest.
EDGES_PER_VERTEX = 16
EDGES_PER_FILE = 1 << 21


def rmat(scale: int, *, edges: int | None = None, seed: int = 1) -> Path:
    """A graph on ids below ``2**scale``, by default with 16 edges an id.

    Ids are shuffled, so that they say nothing of degree. Loops and parallel edges are kept.
    Weights are uniform in (0, 1].
    """
    count = edges or EDGES_PER_VERTEX << scale

    def fill(folder: Path) -> None:
        random = np.random.default_rng(seed)
        ids = random.permutation(1 << scale)
        degrees = np.zeros(1 << scale, np.int64)
        files = max(2, -(-count // EDGES_PER_FILE))
        for part in range(files):
            src, dst = ids[_ends(random, scale, len(range(part, count, files)))]
            degrees += np.bincount(src, minlength=len(ids))
            table = pa.table({"src": src, "dst": dst, "weight": 1 - random.random(len(src))})
            pq.write_table(table, folder / f"part-{part:05}.parquet")
        (folder / "_hub").write_text(str(degrees.argmax()))

    return cached_folder(f"rmat-{scale}-{count}-{seed}", fill)


def hub(graph: Path) -> int:
    """The vertex with the most out-edges, where searches start."""
    return int((graph / "_hub").read_text())


def _ends(random: np.random.Generator, scale: int, count: int) -> np.ndarray:
    ends = np.zeros((2, count), np.int64)
    for _ in range(scale):
        draw = random.random(count, dtype=np.float32)
        ends <<= 1
        ends[0] |= draw >= A + B
        ends[1] |= ((draw >= A) & (draw < A + B)) | (draw >= A + B + C)
    return ends
