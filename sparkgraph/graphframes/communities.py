"""A GraphFrame's methods that give each vertex the label of a group."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import (
    beside,
    column,
    is_integral,
    on_graph,
    require_algorithm,
    require_count,
)
from sparkgraph.graphframes.structure import LEVEL, Structure, both_ways

_COMPONENT_ALGORITHMS = ("graphframes", "two_phase", "graphx", "randomized_contraction")


class Communities(Structure):
    """A label is a long: the id that names the group, or else that id's place among all ids."""

    def connectedComponents(
        self,
        algorithm: str = "graphframes",
        checkpointInterval: int = 2,
        broadcastThreshold: int = 1000000,
        useLabelsAsComponents: bool = False,
        use_local_checkpoints: bool = False,
        max_iter: int = 2**31 - 2,
        storage_level: StorageLevel = LEVEL,
    ) -> DataFrame:
        """The vertices with ``component``. Every ``algorithm`` gives the same."""
        require_algorithm(str(algorithm).lower(), _COMPONENT_ALGORITHMS)
        return self._labelled(sg.connected_components, as_ids=useLabelsAsComponents)

    def stronglyConnectedComponents(self, maxIter: int) -> DataFrame:
        """The vertices with ``component``. It runs to the end, whatever ``maxIter`` is."""
        require_count("maxIter", maxIter)
        return self._labelled(sg.strongly_connected_components)

    def labelPropagation(
        self,
        maxIter: int,
        algorithm: str = "graphx",
        use_local_checkpoints: bool = False,
        checkpoint_interval: int = 2,
        storage_level: StorageLevel = LEVEL,
    ) -> DataFrame:
        """The vertices with ``label``, after so many rounds in which all move at once.

        An edge votes both ways, or, with ``algorithm="graphframes"``, only for its destination.
        """
        require_count("maxIter", maxIter)
        require_algorithm(algorithm, ("graphx", "graphframes"))
        if algorithm == "graphx":
            return self._labelled(lambda g: sg.label_propagation(g, iterations=maxIter, loops=True))

        def run(graph: sg.Graph) -> DataFrame:
            labels = self.vertices.select("id", F.col("id").alias("label"))
            return _voted(labels, graph.edges.withColumn("votes", F.lit(1)), maxIter, False)

        return beside(self.vertices, on_graph(self.vertices, self.edges.select("src", "dst"), run))

    def neighborhood_aware_cdlp(
        self,
        max_iter: int,
        structural_similarity_multiplier: float = 0.5,
        ignore_direct_links: bool = False,
        initial_label_col: str | None = None,
        is_directed: bool = True,
        lg_nom_entries: int = 12,
        use_local_checkpoints: bool = False,
        checkpoint_interval: int = 2,
        storage_level: StorageLevel = LEVEL,
    ) -> DataFrame:
        """``id`` and ``label``, by votes that weigh more for each neighbour that the ends share."""
        require_count("max_iter", max_iter)
        multiplier = structural_similarity_multiplier
        if not 0 <= multiplier < math.inf or (ignore_direct_links and not multiplier):
            raise sg.ArgumentError(
                "structural_similarity_multiplier must be >= 0, and must be > 0 when "
                f"ignore_direct_links is True, not {multiplier!r}."
            )
        labels = self.vertices.select("id", column(initial_label_col or "id").alias("label"))

        def run(graph: sg.Graph) -> DataFrame:
            linked = both_ways(graph.edges).distinct()
            edges = graph.edges if is_directed else linked
            votes = F.lit(float(not ignore_direct_links)) + float(multiplier) * F.col("shared")
            edges = _with_shared_neighbors(edges, linked).withColumn("votes", votes)
            return _voted(labels, edges, max_iter, largest=True)

        return on_graph(self.vertices, self.edges.select("src", "dst"), run)

    def _labelled(self, label: Callable[[sg.Graph], DataFrame], as_ids: bool = False) -> DataFrame:
        found = on_graph(self.vertices, self.edges.select("src", "dst"), label)
        name = found.columns[1]
        if is_integral(self.vertices):
            found = found.withColumn(name, F.col(name).cast("long"))
        elif not as_ids:
            places = _places(found.select("id")).toDF(name, "place")
            found = found.join(places, name, "inner").select("id", F.col("place").alias(name))
        return beside(self.vertices, found)


def _places(ids: DataFrame) -> DataFrame:
    """Each id with its place among all of them."""
    program = sg.ArrayProgram(
        initial=lambda v: {"place": v.position.astype(np.int64)},
        scatter=lambda v: 0,
        combine=np.add,
        gather=lambda v, message: {},
    )
    with sg.Graph(ids, ids.selectExpr("id AS src", "id AS dst").limit(0)) as graph:
        return graph.run(program).vertices


def _with_shared_neighbors(edges: DataFrame, linked: DataFrame) -> DataFrame:
    """The edges with ``shared``: how many vertices are ``linked`` to both their ends."""
    around = linked.groupBy("src").agg(F.collect_list("dst").alias("around"))
    for end in ("src", "dst"):
        edges = edges.join(around.toDF(end, f"around_{end}"), end, "inner")
    shared = F.size(F.array_intersect("around_src", "around_dst"))
    return edges.select("src", "dst", shared.alias("shared"))


def _voted(labels: DataFrame, edges: DataFrame, rounds: int, largest: bool) -> DataFrame:
    """Each round, every vertex takes the label with most ``votes`` on the edges that enter it."""
    sign, pick = (1, F.max) if largest else (-1, F.min)
    best: Column = pick(F.struct(sign * F.col("votes"), "label"))["label"].alias("won")
    with sg.FrameStore(labels.sparkSession) as store:
        edges, labels = store.keep(edges.select("src", "dst", "votes")), store.keep(labels)
        for _ in range(rounds):
            cast = edges.join(labels.toDF("src", "label").dropna(), "src", "inner")
            sums = cast.groupBy(F.col("dst").alias("id"), "label").agg(
                F.sum("votes").alias("votes")
            )
            joined = labels.join(sums.groupBy("id").agg(best), "id", "left")
            moved = joined.select("id", F.coalesce("won", "label").alias("label"))
            labels = store.keep(moved, replacing=labels)
        return store.publish(labels)
