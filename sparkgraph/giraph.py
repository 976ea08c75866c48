"""Giraph's stock aggregators and combiners, and its vertices and edges, for ports of its programs.

An aggregator starts from the value that Giraph's does, where ``sg.Min`` and ``sg.Max`` start from
None. The arithmetic is Python's: no integer wraps round, and every float is a double.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.programs.aggregators import Aggregator, And, Max, Min, Or
from sparkgraph.programs.classes.computations.out_edges import Edge as Edge
from sparkgraph.programs.classes.computations.reducers import MessageCombiner
from sparkgraph.programs.classes.computations.vertex import MutableEdge as MutableEdge
from sparkgraph.programs.classes.computations.vertex import Vertex as Vertex
from sparkgraph.result import Result
from sparkgraph.settings import Settings
from sparkgraph.values.conversion import is_frame


def to_graph(
    result: Result[Any], *, missing: str = "error", settings: Settings | None = None
) -> Graph:
    """The directed graph that a ``VertexCentric`` has left, to write or to run on.

    Args:
        result: What ``graph.run`` gave.
        missing: What becomes of an edge whose target is no vertex, such as one that was removed:
            "error"; "create" the vertex, with a null value; or "drop" the edge.
        settings: As for ``Graph``.
    """
    if not (isinstance(result, Result) and is_frame(result.edges)):
        raise ArgumentError(f"result must be what graph.run gives for a VertexCentric: {result!r}.")
    return Graph(result.vertices, result.edges, missing=missing, settings=settings)


def _aggregator(name: str, merge: Callable[[Any, Any], Any], first: Any) -> Any:
    """A class, so that it can be registered as in Giraph, or as an instance."""

    def __init__(self: Aggregator) -> None:
        Aggregator.__init__(self, merge, first)

    members = {"__init__": __init__, "__doc__": f"Starts from {first!r}.", "__module__": __name__}
    return type(name, (Aggregator,), members)


def _overwrite(old: Any, new: Any) -> Any:
    return new


_smaller, _larger = Min().merge, Max().merge
_LARGEST_FLOAT = float(np.finfo(np.float32).max)

IntSumAggregator = _aggregator("IntSumAggregator", operator.add, 0)
LongSumAggregator = _aggregator("LongSumAggregator", operator.add, 0)
FloatSumAggregator = _aggregator("FloatSumAggregator", operator.add, 0.0)
DoubleSumAggregator = _aggregator("DoubleSumAggregator", operator.add, 0.0)

IntProductAggregator = _aggregator("IntProductAggregator", operator.mul, 1)
LongProductAggregator = _aggregator("LongProductAggregator", operator.mul, 1)
FloatProductAggregator = _aggregator("FloatProductAggregator", operator.mul, 1.0)
DoubleProductAggregator = _aggregator("DoubleProductAggregator", operator.mul, 1.0)

IntMinAggregator = _aggregator("IntMinAggregator", _smaller, 2**31 - 1)
LongMinAggregator = _aggregator("LongMinAggregator", _smaller, 2**63 - 1)
FloatMinAggregator = _aggregator("FloatMinAggregator", _smaller, _LARGEST_FLOAT)
DoubleMinAggregator = _aggregator("DoubleMinAggregator", _smaller, sys.float_info.max)

IntMaxAggregator = _aggregator("IntMaxAggregator", _larger, -(2**31))
LongMaxAggregator = _aggregator("LongMaxAggregator", _larger, -(2**63))
FloatMaxAggregator = _aggregator("FloatMaxAggregator", _larger, -math.inf)
DoubleMaxAggregator = _aggregator("DoubleMaxAggregator", _larger, -math.inf)

IntOverwriteAggregator = _aggregator("IntOverwriteAggregator", _overwrite, 0)
LongOverwriteAggregator = _aggregator("LongOverwriteAggregator", _overwrite, 0)
FloatOverwriteAggregator = _aggregator("FloatOverwriteAggregator", _overwrite, 0.0)
DoubleOverwriteAggregator = _aggregator("DoubleOverwriteAggregator", _overwrite, 0.0)
BooleanOverwriteAggregator = _aggregator("BooleanOverwriteAggregator", _overwrite, False)

BooleanAndAggregator = _aggregator("BooleanAndAggregator", And().merge, True)
BooleanOrAggregator = _aggregator("BooleanOrAggregator", Or().merge, False)
TextAppendAggregator = _aggregator("TextAppendAggregator", operator.add, "")


class SumMessageCombiner(MessageCombiner[Any, Any]):
    """Adds a vertex's messages up."""

    def combine(self, vertex_id: Any, so_far: Any, message: Any) -> Any:
        return so_far + message


class MinMessageCombiner(MessageCombiner[Any, Any]):
    """Keeps a vertex's smallest message."""

    def combine(self, vertex_id: Any, so_far: Any, message: Any) -> Any:
        return message if message < so_far else so_far


class MaxMessageCombiner(MessageCombiner[Any, Any]):
    """Keeps a vertex's largest message."""

    def combine(self, vertex_id: Any, so_far: Any, message: Any) -> Any:
        return message if message > so_far else so_far


# Giraph has one for each type of message.
SimpleSumMessageCombiner = FloatSumMessageCombiner = DoubleSumMessageCombiner = SumMessageCombiner
MinimumIntMessageCombiner = MinimumDoubleMessageCombiner = MinMessageCombiner
