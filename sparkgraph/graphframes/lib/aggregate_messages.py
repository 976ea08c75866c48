"""The Columns that the expressions of ``GraphFrame.aggregateMessages`` read."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F


@dataclass(frozen=True)
class _Named:
    """A class attribute that makes its Column when it is read, since that takes a session."""

    name: str

    def __get__(self, instance: object, owner: type) -> Column:
        return F.col(self.name)


class AggregateMessages:
    """``src``, ``edge`` and ``dst`` are a triplet's structs, and ``msg`` is the message."""

    src, edge, dst, msg = _Named("src"), _Named("edge"), _Named("dst"), _Named("MSG")
