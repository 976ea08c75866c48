"""What algorithms that are plain DataFrame work need of the engine. Not a public API."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame

from sparkgraph.engine.checks import INTEGERS, can_be_id, common_type, normal
from sparkgraph.engine.state.fingerprints import of_row as hash_of_row
from sparkgraph.engine.state.fingerprints import of_rows as digest_of_rows
from sparkgraph.engine.state.small_frames import FEW_ROWS, compact
from sparkgraph.engine.state.store import Kept, Store, Summary, count_rows

__all__ = [
    "INTEGERS",
    "Joins",
    "Kept",
    "Store",
    "can_be_id",
    "common_type",
    "count_rows",
    "digest_of_rows",
    "hash_of_row",
    "normal",
    "stored_edges",
]


@dataclass(frozen=True)
class Joins:
    """Joins and stores frames, of which none may have more than ``rows`` rows.

    Every shuffle and every broadcast is a Spark job, so few rows are held in one partition.
    """

    store: Store
    rows: int = sys.maxsize

    @classmethod
    def over(cls, store: Store, stored: DataFrame) -> Joins:
        """Joins for frames no longer than a stored one. Only its first rows are read to tell."""
        rows = stored.coalesce(1).limit(FEW_ROWS + 1).count()
        return cls(store, rows) if rows <= FEW_ROWS else cls(store)

    @property
    def few(self) -> bool:
        return self.rows <= FEW_ROWS

    def compact(self, frame: DataFrame) -> DataFrame:
        return compact(frame, self.rows)

    def join(self, left: DataFrame, right: DataFrame, on: str, how: str) -> DataFrame:
        if self.few:  # Spark shuffles even one partition, unless a limit shows that it is small.
            left, right = (self.compact(each).limit(FEW_ROWS) for each in (left, right))
            right = right.hint("merge")
        return left.join(right, on, how)

    def keep(
        self, frame: DataFrame, summary: Summary | None = None, measured: bool = False
    ) -> Kept:
        """Evaluate and store a frame. Without a summary, a small one waits for its first use."""
        if not self.few:
            return self.store.keep(frame, summary or count_rows, measured)
        kept = self.store.keep(frame, summary and (lambda rows: summary(self.compact(rows))))
        kept.frame = self.compact(kept.frame)
        return kept

    def publish(self, frame: DataFrame) -> DataFrame:
        return self.store.publish(frame, self.rows if self.few else None)


def stored_edges(graph: Any) -> Kept:
    """A graph's own copy of its edges, which a run must have checked. It ends with the graph."""
    inputs = graph._inputs()
    with inputs.lock:
        kept: Kept = inputs.edges.rows()
    return kept
