"""Chunks: the form in which a graph keeps its input rows, with ids replaced by indices."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkgraph.values import ids
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import concat

CHUNK_BYTES = 32 << 20
#: The driver holds every chunk's sample, which is at most so many ids and about so many bytes.
SAMPLE_SIZE, SAMPLE_BYTES = 1024, 64 << 10

#: Ids drawn by how often they occur, and how many occurrences each stands for.
Sample = tuple[pa.Array, float]


@dataclass
class Chunk:
    """Rows of vertices or of edges.

    ``ids`` holds the distinct ids in order. ``keys`` indexes it, once for each id column: ``id``,
    or ``src`` and ``dst``. ``columns`` holds the other columns.
    """

    ids: pa.Array
    keys: list[Array]
    columns: dict[str, pa.Array]

    @classmethod
    def of(cls, table: pa.Table, keys: Sequence[str]) -> Chunk:
        arrays = {name: concat(table[name].chunks, table[name].type) for name in table.column_names}
        ranks, distinct = ids.rank_together([arrays.pop(key) for key in keys])
        return cls(distinct, ranks, arrays)

    def arrays(self) -> list[pa.Array]:
        """The columns that the chunk was made of."""
        return [*(self.ids.take(key) for key in self.keys), *self.columns.values()]

    def select(self, wanted: Array) -> Chunk:
        """The rows where ``wanted`` is true. The ids stay, so no vertex is lost."""
        columns = {name: values.filter(pa.array(wanted)) for name, values in self.columns.items()}
        return Chunk(self.ids, [key[wanted] for key in self.keys], columns)

    def sample(self) -> Sample:
        """Draw ids in proportion to how often they occur, for the partitioner."""
        affordable = SAMPLE_BYTES * len(self.ids) // max(1, self.ids.nbytes)
        each = max(1, min(SAMPLE_SIZE, affordable) // len(self.keys))
        random = np.random.default_rng(0)
        rows = len(self.keys[0])
        picks = np.concatenate(
            [key if rows <= each else random.choice(key, each) for key in self.keys]
        )
        return self.ids.take(picks), max(1.0, rows / each)


def chunk_bytes(task_bytes: int) -> int:
    """The size of a chunk that suits a task. Making or cutting one takes several times that."""
    return min(CHUNK_BYTES, max(CHUNK_BYTES // 8, task_bytes // 8))


def tables(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    """A task's rows, regrouped into tables of about ``size`` bytes."""
    held, filled = [], 0
    for batch in batches:
        rows = max(1, len(batch) * size // max(1, batch.nbytes))
        for begin in range(0, len(batch), rows):
            held.append(batch.slice(begin, rows))
            if (filled := filled + held[-1].nbytes) >= size:
                yield pa.Table.from_batches(held)
                held, filled = [], 0
    if held:
        yield pa.Table.from_batches(held)
