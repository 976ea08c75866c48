"""Seeded graphs, as folders of Parquet files with the columns src, dst and perhaps weight."""

from pathlib import Path

import numpy as np
import pandas as pd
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


def records(count: int) -> Path:
    """Pairs that join ``count`` records into clusters of two to six, keyed by 32 hex digits.

    A cluster is a random tree, in which a quarter of the records have a second match. The pairs
    are in random order.
    """

    def fill(folder: Path) -> None:
        random = np.random.default_rng(1)
        sizes = random.integers(2, 7, count // 2)
        place = np.arange(count) - np.repeat(np.cumsum(sizes) - sizes, sizes)[:count]
        later = np.flatnonzero(place)
        src = random.permutation(np.concatenate([later, later[::4]]))
        dst = src - random.integers(1, place[src] + 1)
        keys = _hex_keys(random, count)
        table = pa.table({"src": keys.take(src), "dst": keys.take(dst)})
        for part, rows in enumerate(np.array_split(np.arange(len(table)), 4)):
            pq.write_table(table.take(rows), folder / f"part-{part:05}.parquet")

    return cached_folder(f"records-{count}", fill)


def grid(side: int) -> Path:
    """A square grid with an edge each way between neighbours. Searches start at a corner."""

    def fill(folder: Path) -> None:
        random, ids = np.random.default_rng(1), np.arange(side * side).reshape(side, side)
        for part, (a, b) in enumerate([(ids[:, :-1], ids[:, 1:]), (ids[:-1], ids[1:])]):
            weight = np.tile(1 - random.random(a.size), 2)
            table = pa.table({"src": np.append(a, b), "dst": np.append(b, a), "weight": weight})
            pq.write_table(table, folder / f"part-{part:05}.parquet")
        (folder / "_hub").write_text("0")

    return cached_folder(f"grid-{side}", fill)


def planted(scale: int) -> Path:
    """``2**scale`` vertices in communities of 128, with shuffled ids and eight edges a vertex.

    Three edges in four are drawn inside a community. There are no loops or parallel edges.
    """

    def fill(folder: Path) -> None:
        random, count = np.random.default_rng(1), 1 << scale
        near, far = random.integers(0, count, (2, 8 * count))
        far = np.where(random.random(len(far)) < 0.75, near - near % 128 + far % 128, far)
        pairs = pd.DataFrame({"src": np.minimum(near, far), "dst": np.maximum(near, far)})
        ends = random.permutation(count)[pairs[near != far].drop_duplicates().to_numpy()]
        for part, some in enumerate(np.array_split(ends, 4)):
            columns = {"src": some[:, 0], "dst": some[:, 1], "weight": 1 - random.random(len(some))}
            pq.write_table(pa.table(columns), folder / f"part-{part:05}.parquet")

    return cached_folder(f"planted-{scale}", fill)


def with_string_ids(graph: Path) -> Path:
    """The same graph, with 32 hex digits for each id."""

    def fill(folder: Path) -> None:
        table = pq.read_table(graph)
        ends = table["src"].to_numpy(), table["dst"].to_numpy()
        keys = _hex_keys(np.random.default_rng(1), np.max(ends) + 1)
        table = pa.table([*map(keys.take, ends), table["weight"]], table.column_names)
        for part, rows in enumerate(np.array_split(np.arange(len(table)), 4)):
            pq.write_table(table.take(rows), folder / f"part-{part:05}.parquet")

    return cached_folder(f"strings-{graph.name}", fill)


def star(leaves: int) -> Path:
    """An edge from one hub to each leaf."""

    def fill(folder: Path) -> None:
        for part, dst in enumerate(np.array_split(np.arange(1, leaves + 1), 16)):
            table = pa.table({"src": np.zeros_like(dst), "dst": dst})
            pq.write_table(table, folder / f"part-{part:05}.parquet")

    return cached_folder(f"star-{leaves}", fill)


def hub(graph: Path) -> int:
    """The vertex with the most out-edges, where searches start."""
    return int((graph / "_hub").read_text())


def landmarks(graph: Path) -> list[int]:
    """The ends of the first four edges that lead to different vertices."""
    ends = pq.read_table(graph / "part-00000.parquet", columns=["dst"])["dst"]
    return ends.unique()[:4].to_pylist()


def _hex_keys(random: np.random.Generator, count: int) -> pa.Array:
    return pa.array(np.frombuffer(random.bytes(16 * count).hex().encode(), "S32")).cast("string")


def _ends(random: np.random.Generator, scale: int, count: int) -> np.ndarray:
    ends = np.zeros((2, count), np.int64)
    for _ in range(scale):
        draw = random.random(count, dtype=np.float32)
        ends <<= 1
        ends[0] |= draw >= A + B
        ends[1] |= ((draw >= A) & (draw < A + B)) | (draw >= A + B + C)
    return ends
