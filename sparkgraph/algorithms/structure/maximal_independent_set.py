"""A maximal independent set: the one that taking vertices greedily in a random order gives."""

from __future__ import annotations

from functools import partial

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.arguments import require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, View, local
from sparkgraph.values.arrays import Array

__all__ = ["maximal_independent_set"]


@operation
def maximal_independent_set(graph: Graph, *, seed: int = 0) -> DataFrame:
    """Vertices of which no two are neighbours, and to which none can be added: ``id``, ``member``.

    Direction and loops are ignored. The set need not be the largest that there is.

    Args:
        graph: The graph.
        seed: Chooses among the possible sets. The same seed gives the same set.

    Example:
        >>> triangle = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 1)])
        >>> sg.maximal_independent_set(triangle).where("member").count()
        1

    Blelloch, Fineman and Shun, "Greedy Sequential Maximal Independent Set and Matching are
    Parallel on Average", 2012.
    """
    require_count("seed", seed, least=0, optional=False)
    return graph.run(OperatorProgram(partial(_greedy, seed), View("all"), mirror_bytes=48)).vertices


def _greedy(seed: int, g: Operators) -> Columns:
    """In each round a vertex joins if no undecided neighbour comes before it."""
    block, member = g.block, g.block.full(False)
    undecided = block.by_local_index(np.ones_like(g.masters, bool), False)
    undecided[block.hubs] = True
    earliest = g.edge_map(np.minimum, _priorities(block, seed), undecided)
    while g.iterate(undecided[block.own]):
        joining = undecided & (_priorities(block, seed) <= earliest)  # A loop makes them equal.
        del earliest
        member |= joining
        undecided &= ~(joining | g.edge_map(np.maximum, joining, joining))
        earliest = g.edge_map(np.minimum, _priorities(block, seed), undecided)
    return {"member": member[block.own]}


@local
def _priorities(block: Subgraph, seed: int) -> Array:
    make = partial(neighbors.priorities, block.positions, block.vertex_count, seed)
    return block.memo(("priorities", seed), make)
