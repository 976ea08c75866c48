"""One round of messages along the edges, each computed from an edge and both its vertices."""

from __future__ import annotations

from collections.abc import Callable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.graph.queries import joined_to_ends
from sparkgraph.programs.frame_arguments import analyzed
from sparkgraph.values.conversion import is_column

__all__ = ["aggregate_messages"]


@operation
def aggregate_messages(
    graph: Graph,
    *,
    to_src: Column | str | None = None,
    to_dst: Column | str | None = None,
    combine: Callable[[Column], Column],
) -> DataFrame:
    """What each vertex gets when every edge sends to its ends: ``id``, ``message``.

    Null is not sent, and a vertex that gets nothing has null. In an undirected graph, as in its
    triplets, each edge comes once: send to both ends. The result is lazy.

    Args:
        graph: The graph.
        to_src: The message for an edge's source: a Column or SQL over the structs ``src``,
            ``edge`` and ``dst`` of :meth:`Graph.triplets`.
        to_dst: Likewise, for its destination.
        combine: Any aggregate, such as ``F.sum``, as a function of the message.

    Example:
        >>> ages = sg.testing.graph(spark, [(1, 3), (2, 3)], {1: 50, 2: 20, 3: 30})
        >>> older = F.when(F.col("src.value") > F.col("dst.value"), 1)
        >>> sorted(map(tuple, sg.aggregate_messages(ages, to_dst=older, combine=F.sum).collect()))
        [(1, None), (2, None), (3, 1)]
    """
    given = {end: each for end, each in (("src", to_src), ("dst", to_dst)) if each is not None}
    if not given:
        raise ArgumentError("There is no message to send. Give to_src, to_dst or both.")
    for end, each in given.items():
        if not (is_column(each) or isinstance(each, str)):
            raise ArgumentError(f"to_{end} must be a Column or SQL, not {each!r}. Use F.lit.")
    if not callable(combine) or is_column(combine):
        raise ArgumentError(f"combine must be a function such as F.sum, not {combine!r}.")
    pairs = [
        F.struct(F.col(f"edge.{end}").alias("id"), _column(each).alias("message"))
        for end, each in given.items()
    ]
    triplets = joined_to_ends(graph, prune=False)
    rule = "The messages must read the structs src, edge and dst"
    sent = analyzed(lambda: triplets.select(F.inline(F.array(*pairs))), f"{rule}, and share a type")
    grouped = sent.where("message IS NOT NULL").groupBy("id")
    combined = analyzed(
        lambda: grouped.agg(combine(F.col("message")).alias("message")),
        "combine must give an aggregate of the message",
    )
    return graph.vertices.select("id").join(combined, "id", "left")


def _column(expression: Column | str) -> Column:
    return F.expr(expression) if isinstance(expression, str) else expression
