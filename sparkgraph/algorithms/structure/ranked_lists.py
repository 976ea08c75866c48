"""For each vertex, the list of its neighbours that come before it in an order of falling degrees.

A master's *place* is its index in that order within its block. Its *rank* is its place times the
number of blocks, plus its block's number. So ranks order all vertices about by degree, and a rank
tells who owns it. Lists are an ``EdgeList`` of ranks in place of positions, each list ascending.
In a directed graph their ``values`` count the ways in which the two vertices are joined: 1 or 2.
"""

from __future__ import annotations

import itertools

import numpy as np

from sparkgraph.programs.operators import EdgeList, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, batches, begins_run, group

#: Edges are turned into keys in batches of about this many.
BATCH_EDGES = 1 << 16
#: What a task takes for each entry of the lists that it searches, and for each list.
ENTRY_BYTES, LIST_BYTES = 36, 240


def make(g: Operators, directed: bool) -> tuple[Array, EdgeList]:
    """The place of each master, and the masters' lists by place."""
    block = g.block
    places = np.argsort(np.argsort(-(block.in_degree + block.out_degree), kind="stable"))
    ranks = block.by_local_index(places * g.blocks + block.number)
    g.sync_mirrors(ranks)
    inbox = g.exchange(_keys(block, ranks, directed))
    del ranks
    return places, _lists(block, inbox, directed)


def rank_count(block: Subgraph) -> int:
    """A number that is above every vertex's rank."""
    return int(np.diff(block.starts).max()) * block.blocks


def addresses(block: Subgraph, ranks: Array) -> Array:
    """Where to send to ranks, so that each message arrives with its receiver's place for a row."""
    places, owners = np.divmod(ranks, block.blocks)
    return np.asarray(block.starts[owners] + places)


@local
def _keys(block: Subgraph, ranks: Array, directed: bool) -> dict[int, Array]:
    """For each block, the edges that it is to list, as keys of a place, a rank and a direction."""
    edges, blocks, bits = block.edges, block.blocks, rank_count(block).bit_length()
    counts, parts = np.diff(edges.first), [[np.empty(0, np.int64)] for _ in range(blocks)]
    for rows in batches(counts, BATCH_EDGES):
        near, begin = np.repeat(ranks[rows], counts[rows]), edges.first[rows.start]
        far = ranks.take(edges.targets[begin : begin + len(near)])
        if (loops := near == far).any():
            near, far = near[~loops], far[~loops]
        places = (last := np.maximum(near, far)) // blocks
        keys = (places << bits | np.minimum(near, far)) << 1
        if directed:
            keys |= near < far
        first = np.array([0, len(keys)])
        if blocks > 1:
            first, _, keys = group(last - places * blocks, blocks, keys)
        for number, (begin, end) in enumerate(itertools.pairwise(first)):
            parts[number].append(keys[begin:end])
    return {number: _distinct(each) for number, each in enumerate(parts)}


def _distinct(parts: list[Array]) -> Array:
    """The different keys in some arrays, in order. It empties the list, to free them early."""
    keys = np.concatenate(parts)
    parts.clear()
    keys.sort()
    return keys if (new := begins_run(keys)).all() else keys[new]


@local
def _lists(block: Subgraph, inbox: dict[int, Array], directed: bool) -> EdgeList:
    parts, bits = [inbox.pop(number) for number in list(inbox)], rank_count(block).bit_length()
    keys, ways = parts.pop() if len(parts) == 1 else _distinct(parts), None
    keys = keys >> 1
    if directed:
        new = begins_run(keys)
        keys, ways = keys[new], np.int8(2) - np.roll(new, -1)[new]
    places = np.arange(block.master_count + 1)
    counts = np.diff(keys.searchsorted(places << bits))
    keys &= (1 << bits) - 1
    entries = keys.astype(np.int32) if bits < 32 else keys
    return EdgeList(places[:-1] * block.blocks + block.number, counts, entries, ways)


@local
def occurrences(block: Subgraph, lists: EdgeList) -> tuple[Array, Array]:
    """The addresses of the vertices that are in some lists, and in how many each is."""
    ranks, counts = np.unique(lists.targets, return_counts=True)
    return addresses(block, ranks), counts


@local
def wanted(block: Subgraph, own: EdgeList, shifts: range) -> dict[int, EdgeList]:
    """For the blocks so many numbers further on, the lists in which they have a middle corner."""
    blocks, outbox = block.blocks, {}
    if numbers := [(block.number + shift) % blocks for shift in shifts if shift]:
        owners, ends = own.targets % blocks, np.cumsum(own.counts)
        owners[(ends - own.counts)[own.counts > 0]] = -1
    for number in numbers:
        chosen = np.zeros(len(ends), bool)
        chosen[np.repeat(np.arange(len(ends), dtype=np.int32), own.counts)[owners == number]] = True
        kept = np.repeat(chosen, own.counts)
        ways = None if own.values is None else own.values[kept]
        outbox[number] = EdgeList(own.senders[chosen], own.counts[chosen], own.targets[kept], ways)
    return outbox


@local
def sizes(block: Subgraph, own: EdgeList) -> Array:
    """By shift, at most how many bytes it takes to search the lists that are wanted there."""
    blocks, each = block.blocks, ENTRY_BYTES * own.counts + LIST_BYTES
    by_block = np.bincount(own.targets % blocks, np.repeat(each, own.counts), blocks)
    by_block[block.number] = whole = each.sum()
    return np.asarray(np.roll(by_block, -block.number).clip(max=whole), np.int64)
