"""A graph without direction, as its *links*: the pairs of vertices that edges join.

Each link lies in one block. It knows how many edges it has each way, and one of them stands for it:
the least by the columns that the view gives them, so that the order of the edges does not matter.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.structure.sort_keys import ranks, repeated
from sparkgraph.arguments import require_choice
from sparkgraph.programs.operators import Chunk, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, begins_run

#: What making a block's links takes for each edge.
EDGE_BYTES = 64


class Links(NamedTuple):
    """A block's links: their smaller and their larger end by local index, the edge that stands for
    each, and how many edges lead from the smaller end and from the larger."""

    near: Array
    far: Array
    edges: Array
    forward: Array
    backward: Array


def from_smaller_end(chunk: Chunk, weights: Sequence[Array] = ()) -> Chunk:
    """Drops the loops, and turns the other edges so that parallel ones come to the same block.

    The columns become ``weight 0`` and so on, ``turned``, and ``column 0`` and so on.
    """
    src, dst = chunk.keys
    columns = {f"weight {n}": pa.array(each) for n, each in enumerate(weights)}
    columns["turned"] = pa.array(src > dst)
    columns |= {f"column {n}": each for n, each in enumerate(chunk.columns.values())}
    turned = Chunk(chunk.ids, [np.minimum(src, dst), np.maximum(src, dst)], columns)
    return turned if (proper := src != dst).all() else turned.select(proper)


def links_of(g: Operators, kept: Array | None = None) -> Links:
    """The links of a view that :func:`from_smaller_end` refines, or of its ``kept`` edges."""
    links = _links(g.block, kept)
    if not g.has_hubs:
        return links
    # Parallel edges between two hubs may lie in several blocks.
    shared, pairs, columns = _between_hubs(g.block, links)
    fields = pairs, links.forward[shared], links.backward[shared], columns
    return _settled(links, shared, g.request(pairs % g.blocks, fields, _merge_blocks))


def counting(multigraph: bool | None, directed: bool) -> np.ufunc:
    """The ufunc that counts a link from its edges each way, for the argument ``multigraph``."""
    require_choice("multigraph", multigraph, (None, True, False))
    if multigraph is None:
        return np.maximum if directed else np.add
    return np.add if multigraph else np.logical_or


def least_of_each(pairs: Array, columns: Iterable[pa.Array]) -> tuple[Array, Array]:
    """For each different number, in order, its least row by the columns; and each row's place."""
    order = np.argsort(pairs)
    begins = begins_run(pairs[order])
    least, runs = order[begins], np.cumsum(begins, dtype=np.int32) - np.int32(1)
    places = np.empty_like(runs)
    places[order] = runs
    for column in columns:
        tied = repeated(runs)
        if not len(tied):
            break
        order, runs = order[tied], runs[tied]
        keys, firsts = ranks(column.take(order)), np.flatnonzero(begins_run(runs))
        wins = keys == np.repeat(
            np.minimum.reduceat(keys, firsts), np.diff(firsts, append=len(keys))
        )
        order, runs = order[wins], runs[wins]
        least[runs] = order
    return least, places


@local
def _links(block: Subgraph, kept: Array | None) -> Links:
    edges, rows = block.edges, slice(None) if kept is None else np.flatnonzero(kept)
    columns = edges.columns if kept is None else {n: c.take(rows) for n, c in edges.columns.items()}
    least, places = least_of_each(edges.keys()[rows], columns.values())
    turned = columns["turned"].to_numpy(zero_copy_only=False)
    forward, backward = (
        np.bincount(places[way], minlength=len(least)).astype(np.int32) for way in (~turned, turned)
    )
    least = (least if kept is None else np.asarray(rows)[least]).astype(edges.first.dtype)
    return Links(edges.senders()[least], edges.targets[least], least, forward, backward)


@local
def _between_hubs(block: Subgraph, links: Links) -> tuple[Array, Array, tuple[pa.Array, ...]]:
    """The links that join two hubs, a number for each that all blocks share, and their columns."""
    numbers = block.full(-1, np.int64)
    numbers[block.hubs] = np.arange(len(block.hubs))
    near, far = numbers[links.near], numbers[links.far]
    shared = np.flatnonzero((near >= 0) & (far >= 0))
    columns = tuple(each.take(links.edges[shared]) for each in block.edges.columns.values())
    return shared, near[shared] * len(block.hubs) + far[shared], columns


def _merge_blocks(
    pairs: Array, forward: Array, backward: Array, columns: Sequence[pa.Array]
) -> tuple[Array, ...]:
    """Each link's edges both ways over all blocks, for the block that keeps it. Others get 0."""
    least, places = least_of_each(pairs, columns)
    totals = np.zeros((2, len(pairs)), np.int64)
    totals[:, least] = np.bincount(places, forward), np.bincount(places, backward)
    return tuple(totals)


@local
def _settled(links: Links, shared: Array, totals: Sequence[Array]) -> Links:
    forward, backward = links.forward.astype(np.int64), links.backward.astype(np.int64)
    forward[shared], backward[shared] = totals
    kept = forward + backward > 0
    return Links(*(each[kept] for each in links._replace(forward=forward, backward=backward)))
