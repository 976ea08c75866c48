"""Sends one message of each sender along its edges in a block, and combines what arrives.

Array programs and Column programs both do that. Receivers are named by their local indices.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from sparkgraph.engine.blocks.block import Adjacency
from sparkgraph.programs.combine import Messages, combine, merge
from sparkgraph.values.arrays import Array, batches

#: Changes or drops the messages of some edges, given the edges' rows and a message for each.
OnEdges = Callable[[Array | slice, Messages], Messages]


def follow(
    ufunc: np.ufunc,
    edges: Adjacency,
    sent: Messages,
    batch_edges: int,
    on_edges: OnEdges | None = None,
    repeats: bool = False,
) -> Messages:
    """The combined message of each receiver, made about ``batch_edges`` edges at a time.

    ``sent.to`` has the senders in order. ``repeats`` says that one may be there several times.
    """
    senders, size = sent.to, len(edges.reached)
    counts, select = edges.counts(senders), edges.indices if repeats else edges.rows

    def of_batch(batch: slice) -> Messages:
        rows = select(senders[batch], counts[batch])
        fields = tuple(np.repeat(field[batch], counts[batch], axis=0) for field in sent.fields)
        messages = Messages(edges.targets[rows], fields)
        return combine(ufunc, messages if on_edges is None else on_edges(rows, messages), size)

    return merge(ufunc, map(of_batch, batches(counts, batch_edges)), size)


def summing_matrix(edges: Adjacency, weights: Array) -> Any:
    """The SciPy matrix whose product with every sender's value gives each receiver's weighted sum.

    Where all vertices send, that is faster than :func:`follow`.
    """
    shape = len(edges.reached), len(edges.first) - 1
    return sparse.csc_matrix((weights, edges.targets, edges.first), shape=shape)
