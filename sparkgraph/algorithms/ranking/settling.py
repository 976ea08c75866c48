"""The end of a run that gives up after some rounds, and then publishes ``settled=False``."""

from __future__ import annotations

from pyspark.sql import DataFrame

from sparkgraph.errors import NotConverged
from sparkgraph.result import Result


def settled_scores(result: Result[DataFrame], message: str) -> DataFrame:
    """The run's scores. If it gave up, ``NotConverged`` carries them and has the message."""
    if not result.aggregates.get("settled", True):
        raise NotConverged(result, message)
    return result.vertices
