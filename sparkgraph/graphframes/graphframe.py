"""The class ``GraphFrame``. Its methods are in a module for each topic."""

from __future__ import annotations

from functools import reduce
from typing import Any, NoReturn

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import Expr, expression
from sparkgraph.graphframes.communities import Communities
from sparkgraph.graphframes.lib.pregel import Pregel
from sparkgraph.graphframes.measures import Measures
from sparkgraph.graphframes.pagerank import Ranking
from sparkgraph.graphframes.structure import DST, EDGE, ID, LEVEL, SRC, WEIGHT
from sparkgraph.graphframes.traversals import AggregateNeighbors, Traversals

__all__ = [
    "DST",
    "EDGE",
    "ID",
    "SRC",
    "WEIGHT",
    "AggregateNeighbors",
    "GraphFrame",
    "RandomWalkEmbeddings",
]


class GraphFrame(Traversals, Ranking, Communities, Measures):
    """Vertices with a column ``id`` and edges with ``src`` and ``dst``, as in GraphFrames 0.12.

    It needs no jar and no checkpoint directory. Hints on how to execute are accepted and ignored.

    Example:
        >>> from sparkgraph.graphframes import GraphFrame
        >>> graph = GraphFrame(spark.range(3), spark.sql("SELECT 1L AS src, 2L AS dst"))
        >>> sorted(map(tuple, graph.connectedComponents().collect()))
        [(0, 0), (1, 1), (2, 1)]
    """

    @property
    def pregel(self) -> Pregel:
        """A new builder of a program on this graph."""
        return Pregel(self)

    def aggregateMessages(
        self,
        aggCol: list[Expr] | Expr,
        sendToSrc: list[Expr] | Expr | None = None,
        sendToDst: list[Expr] | Expr | None = None,
        intermediate_storage_level: StorageLevel = LEVEL,
    ) -> DataFrame:
        """``id`` and some aggregates of ``MSG``, for each vertex that a triplet sends one to.

        A list of messages is one struct. Null is delivered.
        """
        aggregates, to_src, to_dst = (
            [expression(each) for each in (given if isinstance(given, list) else [given])]
            for given in (
                aggCol,
                *([] if each is None else each for each in (sendToSrc, sendToDst)),
            )
        )
        if not aggregates:
            raise TypeError("aggCol is empty. Give at least one aggregate.")
        if not (to_src or to_dst):
            raise sg.ArgumentError("There is no message. Give sendToSrc, sendToDst or both.")
        sent = [
            self.triplets.select(
                F.col(end)[ID].alias(ID), (F.struct(parts) if parts[1:] else parts[0]).alias("MSG")
            )
            for end, parts in ((SRC, to_src), (DST, to_dst))
            if parts
        ]
        return reduce(lambda a, b: a.union(b), sent).groupBy(ID).agg(*aggregates)

    def svdPlusPlus(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(
            "sparkgraph has no SVD++. Factorise ratings with pyspark.ml.recommendation.ALS."
        )

    def powerIterationClustering(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(
            "sparkgraph has no power iteration clustering. Pass the edges to "
            "pyspark.ml.clustering.PowerIterationClustering, or use sparkgraph.louvain."
        )


class RandomWalkEmbeddings:
    def __init__(self, graph: GraphFrame) -> None:
        raise NotImplementedError(
            "The drop-in has no RandomWalkEmbeddings. Train pyspark.ml.feature.Word2Vec on the "
            "result of sparkgraph.random_walks, or use sparkgraph.fast_rp."
        )
