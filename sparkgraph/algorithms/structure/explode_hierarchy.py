"""Every ancestor and descendant in a hierarchy, by one join for each level.

The pairs can far outnumber the edges, so they stay rows that Spark can spread and spill.
"""

from __future__ import annotations

import sys

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.structure.topological_levels import levels
from sparkgraph.algorithms.weights import ANY, Weights, expected_column
from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.frames import Joins, Store, count_rows, stored_edges
from sparkgraph.session.failures import failure
from sparkgraph.values.conversion import column

__all__ = ["explode_hierarchy"]

PAIR = ("ancestor", "descendant")
#: The pairs are evaluated and measured after so many levels. Many more would overflow Java's stack,
#: and multiply Spark's estimate of their size until planning is slow.
LEVELS_PER_JOB = 16


@operation
@computed("quantity")
def explode_hierarchy(graph: Graph, *, quantity: Weight = None) -> DataFrame:
    """Each pair that a path joins: ``ancestor``, ``descendant``, ``depth``, ``quantity``.

    Edges lead from the whole to its parts. ``depth`` counts the edges of the shortest path.
    ``quantity`` is a double: the edges' quantities multiplied along each path, and summed over the
    paths, parallel edges included. A cycle is an error that shows it, and so is a quantity that is
    too large or too small for a double.

    Args:
        graph: The graph.
        quantity: An edge column of finite numbers. The default is the column ``quantity`` or
            ``weight``, or 1 for every edge if they have no numeric column.

    Example:
        >>> parts = [("bike", "wheel", 2), ("bike", "frame", 1), ("wheel", "bolt", 1)]
        >>> bike = sg.explode_hierarchy(sg.testing.graph(spark, [*parts, ("frame", "bolt", 4)]))
        >>> bike.where("ancestor = 'bike' AND descendant = 'bolt'").collect()
        [Row(ancestor='bike', descendant='bolt', depth=2, quantity=6.0)]
    """
    if quantity is None:
        instead = "drop those columns to count paths"
        quantity = expected_column(graph.edge_schema, "quantity", ["quantity", "weight"], instead)
    weights = Weights.of(graph.edge_schema, quantity, ANY)
    highest = levels(graph, weights).select("level").orderBy(F.desc("level")).head()
    amount, kept = column(weights.column) if weights else F.lit(1), stored_edges(graph)
    edges = kept.frame.select("src", "dst", amount.cast("double"))
    with Store.temporary(graph.spark, graph.settings) as store:
        joins = Joins(store, kept.rows**2)  # A pair has an edge at each end.
        paths = _stored(joins, joins.compact(edges), 1)
        step, found = paths.toDF("descendant", "part", "each"), paths.withColumn("depth", F.lit(1))
        for depth in range(2, highest.level + 1 if highest else 0):
            longer = joins.join(paths, step, "descendant", "inner")
            longer = longer.select("ancestor", "part", _product(F.col("quantity"), F.col("each")))
            paths = _stored(joins, longer, depth)
            found = found.union(paths.withColumn("depth", F.lit(depth)))
        totals = F.min("depth").cast("long").alias("depth"), _total()
        return joins.publish(joins.compact(found).groupBy(*PAIR).agg(*totals))


def _stored(joins: Joins, paths: DataFrame, depth: int) -> DataFrame:
    """The paths of one length, with a row for each pair."""
    pairs = paths.toDF(*PAIR, "quantity").groupBy(*PAIR).agg(_total())
    if depth % LEVELS_PER_JOB:
        return joins.compact(joins.store.keep(pairs, None).frame)
    return joins.keep(pairs, count_rows, measured=True).frame


def _total() -> Column:
    total = F.sum("quantity")
    fits = F.abs(total) < float("inf")  # To Spark, NaN is greater.
    return F.when(fits, total).otherwise(_misfit("descendant", "large")).alias("quantity")


def _product(a: Column, b: Column) -> Column:
    """The product of two quantities. Underflow is an error, as it would lose digits."""
    lost = F.abs(a * b) < F.least(F.abs(a), F.abs(b), F.lit(sys.float_info.min))
    return F.when(lost, _misfit("part", "small")).otherwise(a * b)


def _misfit(descendant: str, size: str) -> Column:
    message = (
        f"The quantity of %s in %s is too {size}: it does not fit a double. Give the quantities "
        "in other units."
    )
    ends = (F.col(name).cast("string") for name in (descendant, "ancestor"))
    return failure(GraphError, F.format_string(message, *ends))
