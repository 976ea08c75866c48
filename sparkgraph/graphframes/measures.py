"""A GraphFrame's methods that measure each vertex's surroundings."""

from __future__ import annotations

from typing import Any

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

import sparkgraph as sg
from sparkgraph.graphframes.common import (
    Expr,
    beside,
    expression,
    is_integral,
    keyed_like,
    on_graph,
    require_algorithm,
    require_count,
)
from sparkgraph.graphframes.structure import LEVEL, Structure


class Measures(Structure):
    def shortestPaths(
        self,
        landmarks: list[Any],
        algorithm: str = "graphx",
        use_local_checkpoints: bool = False,
        checkpoint_interval: int = 2,
        storage_level: StorageLevel = LEVEL,
        is_directed: bool = True,
    ) -> DataFrame:
        """The vertices with ``distances``: by landmark, the edges on the way to it."""
        require_algorithm(algorithm, ("graphx", "graphframes"))
        vertices, landmarks = self.vertices, list(landmarks)
        widened = algorithm == "graphx" and is_integral(vertices)
        kind = T.MapType(
            T.LongType() if widened else vertices.schema["id"].dataType, T.IntegerType()
        )
        known = landmarks
        if widened or algorithm == "graphframes":  # These pass over a landmark that is no vertex.
            known = [id for (id,) in vertices.select("id").where(F.col("id").isin(known)).collect()]
        if known:
            ends = self.edges.select("src", "dst")
            found = on_graph(vertices, ends, lambda g: sg.landmark_distances(g, known), is_directed)
        else:
            found = vertices.select("id", F.create_map().alias("distances"))
        return beside(vertices, found.withColumn("distances", F.col("distances").cast(kind)))

    def triangleCount(
        self,
        storage_level: StorageLevel = LEVEL,
        algorithm: str = "exact",
        lg_nom_entries: int = 12,
    ) -> DataFrame:
        """The vertices with ``count``. "approx" gives ``id`` and ``count``, and is exact too."""
        require_algorithm(algorithm, ("exact", "approx"))
        found = on_graph(self.vertices, self.edges.select("src", "dst"), sg.triangle_count)
        vertices = self.vertices if algorithm == "exact" else self.vertices.select("id")
        return beside(vertices, found.toDF("id", "count"))

    def k_core(
        self,
        checkpoint_interval: int = 2,
        use_local_checkpoints: bool = False,
        storage_level: StorageLevel = LEVEL,
    ) -> DataFrame:
        """``id`` and ``kcore``. Direction is ignored, every edge counts, and a loop twice."""
        ends = self.edges.select("src", "dst")
        found = on_graph(self.vertices, ends, lambda graph: sg.core_number(graph, multigraph=True))
        return keyed_like(
            found.select("id", F.col("core").cast("int").alias("kcore")), self.vertices
        )

    def maximal_independent_set(
        self,
        seed: int = 42,
        checkpoint_interval: int = 2,
        use_local_checkpoints: bool = False,
        storage_level: StorageLevel = LEVEL,
    ) -> DataFrame:
        """The ``id`` of each member."""
        ends, seed = self.edges.select("src", "dst"), seed % 2**63
        found = on_graph(self.vertices, ends, lambda g: sg.maximal_independent_set(g, seed=seed))
        return keyed_like(found.where("member").select("id"), self.vertices)

    def hyper_anf(
        self,
        n_hops: int = 3,
        lg_nom_entries: int = 12,
        edge_filter: Expr | None = None,
        checkpoint_interval: int = 2,
        use_local_checkpoints: bool = False,
        storage_level: StorageLevel = LEVEL,
    ) -> DataFrame:
        """For each vertex with an out-edge, ``hop_k``: a sketch of where walks of ``k`` edges end.

        Read one with ``hll_sketch_estimate``.
        """
        require_count("n_hops", n_hops)
        if lg_nom_entries not in range(4, 22):
            raise sg.ArgumentError(
                f"lg_nom_entries must be between 4 and 21, not {lg_nom_entries!r}."
            )
        edges = self.edges if edge_filter is None else self.edges.where(expression(edge_filter))
        kind = edges.schema["dst"].dataType
        if kind not in (T.IntegerType(), T.LongType(), T.StringType(), T.BinaryType()):
            kind = T.LongType() if is_integral(edges, "dst") else T.StringType()
        ends = {"hop_0": F.col("id"), "hop_1": F.col("dst"), "none": F.lit(None)}
        first = [F.hll_sketch_agg(e.cast(kind), lg_nom_entries).alias(n) for n, e in ends.items()]
        with sg.FrameStore(edges.sparkSession) as store:
            edges = store.keep(edges.select(F.col("src").alias("id"), "dst"))
            result = store.keep(edges.groupBy("id").agg(*first))
            last = result.select("id", "hop_1")
            for name in (f"hop_{hop}" for hop in range(2, n_hops + 1)):
                further = edges.join(last.toDF("dst", "sketch"), "dst", "inner")
                last = store.keep(further.groupBy("id").agg(F.hll_union_agg("sketch").alias(name)))
                result = result.join(last, "id", "left").withColumn(name, F.coalesce(name, "none"))
            return store.publish(result.drop("none"))
