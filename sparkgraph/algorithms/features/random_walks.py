"""Random walks, in waves whose paths fit the tasks. Each wave is a run, and a part of the result.

A wave's walkers are dealt out to the blocks. Where the graph fits a task, every block gets all of
it and walks alone. Otherwise the blocks ask each other at every step.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkgraph.algorithms import neighbors, replication
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.features import walkers, words
from sparkgraph.algorithms.features.transitions import Bias, lined_up
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights
from sparkgraph.arguments import require_count, require_number
from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Alone,
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
    whole_graph,
)
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array, offsets

__all__ = ["random_walks"]

#: A block's part of a wave takes at most this, well within the 2 GB that Arrow's offsets address.
MOST_BYTES = 512 << 20
MOST_STEPS = 1_000_000
#: What a task that gets the whole graph holds for each vertex.
VERTEX_BYTES = 64
#: What each vertex of a path takes besides its word: in such a task, and where it is looked up.
ENTRY_BYTES, LOOKUP_BYTES = 12, 48
#: Such a task takes so many walkers at a time, whose arrays stay in the processor's cache.
BATCH = 1 << 14
#: A step from every vertex, with its words, takes about as long as so many passes over the edges.
PASSES_PER_STEP = 2


@operation
@computed("weight")
def random_walks(
    graph: Graph,
    *,
    length: int,
    walks: int = 1,
    weight: Weight = None,
    p: float = 1,
    q: float = 1,
    seed: int = 0,
) -> DataFrame:
    """Random walks from every vertex, as sentences for Word2Vec: a row of ``id``, ``walk`` each.

    ``walk`` is an array of strings that begins with the word for ``id``. A word is
    ``cast(id as string)``, except where that could make two ids alike: it is ``hex(id)`` for
    binary, ``unix_micros(id)`` for a timestamp, and ``to_json(id)`` for a struct, with any times
    in UTC and to the microsecond.

    A walk follows out-edges in proportion to their weights, and ends early at a vertex that has
    none. An edge of weight 0 is no edge. Parallel edges count each; a loop in an undirected graph
    counts once. A seed gives the same walks on any blocks and for any order of the edges.

    Args:
        graph: The graph.
        length: The number of steps, so a full walk has one word more. At most a million.
        walks: How many start at each vertex.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        p: Divides the weight of an edge back to the previous vertex.
        q: Divides the weight of an edge to any other vertex to which the previous one has no edge.
            Above 1 walks stay near their start, and below 1 they lead away.
        seed: Chooses the walks.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 4)])
        >>> sorted(map(tuple, sg.random_walks(chain, length=2).collect()))
        [(1, ['1', '2', '3']), (2, ['2', '3', '4']), (3, ['3', '4']), (4, ['4'])]

    Grover and Leskovec, "node2vec: Scalable Feature Learning for Networks", 2016.
    """
    require_count("length", length, least=0, optional=False)
    require_number("length", length, f"at most {MOST_STEPS:,}", lambda x: x <= MOST_STEPS)
    require_count("walks", walks, least=1, optional=False)
    for name, value in ("p", p), ("q", q):
        require_number(name, value, "between 1e-100 and 1e100", lambda x: 1e-100 <= x <= 1e100)
    require_count("seed", seed, least=0, optional=False)
    weights = Weights.of(graph.edge_schema, weight, NOT_NEGATIVE)
    wave = _Wave(int(length), int(walks), Bias(float(p), float(q)), int(seed), weights is not None)
    view = neighbors.view("out" if graph.directed else "undirected", weights)
    entries = T.ArrayType(words.entry_type(graph.id_type))
    program = OperatorProgram(
        wave,
        replace(view, rework=lined_up),
        schema=T.StructType().add("id", graph.id_type).add("walk", entries),
        edge_bytes=0 if weights is None else 8,
        passes=PASSES_PER_STEP * wave.length * wave.walks,
        spreads_hubs=False,
    )
    parts = [graph.run(program)]
    while (done := parts[-1].aggregates["done"]) < parts[-1].aggregates["walks"]:
        parts.append(graph.run(replace(program, algorithm=replace(wave, done=done))))
    return words.spelled(_union([each.vertices for each in parts]), graph.id_type)


def _union(frames: list[DataFrame]) -> DataFrame:
    """The rows of all frames, in a plan whose depth is the logarithm of their number."""
    while len(frames) > 1:
        pairs = (frames[n : n + 2] for n in range(0, len(frames), 2))
        frames = [reduce(lambda a, b: a.union(b), pair) for pair in pairs]
    return frames[0]


@dataclass(frozen=True)
class _Wave:
    """The algorithm, which makes as many walks as fit after the first ``done``."""

    length: int
    walks: int
    bias: Bias
    seed: int
    weighted: bool
    done: int = 0

    def __call__(self, g: Operators) -> Columns:
        n, total = g.vertex_count, g.vertex_count * self.walks
        spelling, widest = g.aggregate((add, max), *_word_bytes(g.block))
        whole = replication.edges_bytes(g, self.weighted) + VERTEX_BYTES * n + 3 * spelling
        alone, room = replication.plan(g, whole, least_bytes=whole)
        room = min(max(room // 2, replication.SPARE_BYTES) if alone else room, MOST_BYTES)
        entry = (ENTRY_BYTES if alone else LOOKUP_BYTES) + 2 * spelling // max(n, 1)
        each = max(room // ((self.length + 1) * entry + walkers.WALKER_BYTES), 1)
        end = min(total, self.done + each * g.blocks)
        numbers = _dealt(g.block.number, g.blocks, self.done, end)
        fetch: Callable[[Any, Array], Any]
        if alone:
            [ids] = g.all_gather(g.block.ids) if g.blocks > 1 else [g.block.ids]
            paths, fetch = _alone(self, whole_graph(g), numbers, room), _entries
        else:
            ids, paths, fetch = g.block.ids, self._together(g, numbers, room), g.lookup
        if min(each, total) * (self.length + 1) * widest > room:  # The long ids may be popular.
            sizes = fetch(words.widths(words.entries(ids)), paths[paths != NONE])
            each = g.aggregate(min, _fitting(paths, sizes, room, each))
            del sizes
            paths, end = paths[:each], min(end, self.done + each * g.blocks)
        g.publish(done=end, walks=total)
        starts, entries = fetch(ids, paths[:, 0]), fetch(words.entries(ids), paths[paths != NONE])
        return {"id": starts, "walk": _walks(paths, entries)}

    def _together(self, g: Operators, numbers: Array, room: int) -> Array:
        """The paths of a block's walkers. A round is costly, so few should need a second."""
        spread = max(self.bias.q, 1 / self.bias.q)
        tries = min(math.ceil(4 * spread), walkers.TRIALS)
        quota = max(room // walkers.QUESTION_BYTES // g.blocks, 1)
        some = walkers.starting(g.block, numbers, self.walks, self.length, self.seed)
        return walkers.walk(g, some, self.bias, quota, tries)


@local
def _alone(wave: _Wave, whole: Subgraph, numbers: Array, room: int) -> Array:
    """The paths of some walkers, in a task that has the whole graph."""
    quota = max(min(room // walkers.QUESTION_BYTES // threads.count(), 8 * BATCH), 1)

    def paths(begin: int) -> Array:
        chosen = numbers[begin : begin + BATCH]
        some = walkers.starting(whole, chosen, wave.walks, wave.length, wave.seed)
        return walkers.walk(Alone(whole), some, wave.bias, quota, tries=1)

    return np.concatenate(list(threads.each(paths, range(0, len(numbers) or 1, BATCH))))


@local
def _word_bytes(block: Subgraph) -> tuple[int, int]:
    """What the masters' words take in all, and the most that one takes."""
    widths = words.widths(words.entries(block.ids))
    return int(widths.sum()), int(widths.max(initial=0))


@local
def _dealt(number: int, blocks: int, begin: int, end: int) -> Array:
    return np.arange(begin + number, end, blocks)


@local
def _entries(values: Any, positions: Array) -> Any:
    return values.take(positions)


@local
def _fitting(paths: Array, sizes: Array, room: int, most: int) -> int:
    """How many paths fit, given the size of each word: at least one, or ``most`` for all."""
    ends = offsets(sizes)[offsets((paths != NONE).sum(axis=1))]
    if (longest := int(np.diff(ends).max(initial=0))) > 2 * MOST_BYTES:
        raise GraphError(
            f"The ids along one walk take {longest:,} bytes, which is too much for a row. Lower "
            "length, or use shorter ids."
        )
    return most if ends[-1] <= room else max(int(ends.searchsorted(room, side="right")) - 1, 1)


@local
def _walks(paths: Array, entries: pa.Array) -> pa.Array:
    first = offsets((paths != NONE).sum(axis=1)).astype(np.int32)
    return pa.ListArray.from_arrays(first, entries)
