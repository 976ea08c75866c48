"""PageRank as GraphX defines it: rank at a sink is lost, and the ranks are scaled at the end."""

from __future__ import annotations

import sys
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import beside, on_graph, others, require_count
from sparkgraph.graphframes.structure import Structure

Self = TypeVar("Self", bound="Ranking")


class Ranking(Structure):
    def pageRank(
        self: Self,
        resetProbability: float = 0.15,
        sourceId: Any = None,
        maxIter: int | None = None,
        tol: float | None = None,
    ) -> Self:
        """The graph with ``pagerank`` on its vertices and ``weight`` on its edges.

        The ranks sum to the vertex count, or, with ``sourceId``, to 1. Give ``maxIter`` or ``tol``.
        """
        if (maxIter is None) == (tol is None):
            raise AssertionError("Exactly one of maxIter or tol should be set.")
        if tol is None:
            require_count("maxIter", maxIter)
        elif not (isinstance(tol, Real) and tol >= 0):
            raise sg.ArgumentError(f"tol must be a number of at least 0, not {tol!r}.")
        sources = None if sourceId is None else [sourceId]
        ranks = self._ranks(resetProbability, sources, maxIter, tol)
        return self._ranked(ranks, F.col("rank0").alias("pagerank"))

    def parallelPersonalizedPageRank(
        self: Self,
        resetProbability: float = 0.15,
        sourceIds: list[Any] | None = None,
        maxIter: int | None = None,
    ) -> Self:
        """The graph with ``pageranks`` on its vertices: a vector with a rank for each source."""
        from pyspark.ml.functions import array_to_vector

        if sourceIds is None or not len(sourceIds) or maxIter is None:
            raise AssertionError("Give sourceIds, a list of at least one id, and maxIter.")
        require_count("maxIter", maxIter)
        ranks = self._ranks(resetProbability, list(sourceIds), maxIter, None)
        entries = F.array(*(f"rank{n}" for n in range(len(sourceIds))))
        return self._ranked(ranks, array_to_vector(entries).alias("pageranks"))

    def _ranks(
        self, reset: float, sources: list[Any] | None, rounds: int | None, tol: float | None
    ) -> DataFrame:
        """``id``, ``out_degree``, and scaled ranks in ``rank0``, ``rank1`` and so on."""
        if not (isinstance(reset, Real) and 0 <= reset <= 1):
            raise sg.ArgumentError(f"resetProbability must be from 0 to 1, not {reset!r}.")
        names = [f"rank{n}" for n in range(len(sources or [None]))]

        def run(graph: sg.Graph) -> DataFrame:
            program = _program(float(reset), sources, tol, names)
            result = graph.run(program, supersteps=rounds or sys.maxsize)
            whole, sums = 1 if sources else result.aggregates["count"], result.aggregates
            if whole and not all(sums[name] for name in names):
                raise sg.ArgumentError("All rank was lost. Use a resetProbability above 0.")
            scaled = [(F.col(n) * (whole / (sums[n] or 1))).alias(n) for n in names]
            return result.vertices.select("id", "out_degree", *scaled)

        return on_graph(self.vertices, self.edges.select("src", "dst"), run)

    def _ranked(self: Self, ranks: DataFrame, value: Column) -> Self:
        share = F.when(F.col("out_degree") > 0, 1 / F.col("out_degree")).alias("weight")
        edges = self.edges.select(*others(self.edges, "weight"))
        weighted = edges.join(ranks.select(F.col("id").alias("src"), share), "src", "inner")
        weighted = weighted.join(ranks.select(F.col("id").alias("dst")), "dst", "left_semi")
        vertices = beside(self.vertices, ranks.select("id", value))
        return type(self)(vertices, weighted.select(*others(edges), "weight"))


def _program(
    reset: float, sources: list[Any] | None, tol: float | None, names: list[str]
) -> sg.ArrayProgram:
    """GraphX's PageRank with a column for each source. With ``tol``, only larger gains are sent."""

    def initial(v: Any) -> dict[str, Any]:
        home = np.ones((len(v.out_degree), len(names)))
        if sources is not None and len(sources) == 1:
            home[:, 0] = v.source > 0
        elif sources is not None:
            home[:], rows = 0, np.flatnonzero(v.source > 0)
            home[rows] = [[id == each for each in sources] for id in v.id[rows].tolist()]
        if tol is None:
            return {"rank": home, "reset": reset * home}
        return dict.fromkeys(("rank", "gain"), home if sources else reset * home)

    def scatter(v: Any) -> Any:
        sent = v.rank if tol is None else np.where(v.gain > tol, v.gain, 0)
        shares = sent / np.maximum(v.out_degree, 1)[:, None]
        return shares[:, 0] if len(names) == 1 else shares

    def gather(v: Any, inflow: Any) -> dict[str, Any]:
        inflow = (1 - reset) * inflow.reshape(v.rank.shape)
        if tol is None:
            return {"rank": v.reset + inflow}
        return {"rank": v.rank + inflow, "gain": v.rank + inflow - v.rank}

    def total(source: int) -> sg.Aggregator:
        return sg.Sum(lambda v: v.rank[:, source])

    sums = {name: total(n) for n, name in enumerate(names)}
    gains = {} if tol is None else {"gain": sg.Max(lambda v: v.gain[:, 0])}
    return sg.ArrayProgram(
        initial=initial,
        scatter=scatter,
        combine=np.add,
        gather=gather,
        active="all",
        aggregators={"count": sg.Sum(lambda v: 1), **sums, **gains},
        until=None if tol is None else lambda totals: (totals["gain"] or 0) <= tol,
        result=lambda v: {"out_degree": v.out_degree, **dict(zip(names, v.rank.T, strict=True))},
        sources=sources,
    )
