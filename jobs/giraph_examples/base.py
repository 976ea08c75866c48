"""What Giraph's examples share, and the rule for which vertices exist.

At the start Giraph has only the vertices that the input lists or that have an out-edge: those are
*loaded*. Any other comes to exist, with the value 0, when a message reaches it. The graph here
holds them all, and each example leaves out of its result those that never came to exist.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.giraph_keys import Configuration
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph

#: Gives a DataFrame of ``id`` and ``value``, or a run's result.
Run = Callable[[Graph], Any]


@dataclass(frozen=True)
class Setup:
    """What a command line says about the run.

    Attributes:
        conf: The configuration keys.
        limit: The most supersteps to run, superstep 0 among them.
        create_on_message: Whether a message to a missing vertex creates it.
        cache_file: The path after ``-cf``.
    """

    conf: Configuration = field(default_factory=dict)
    limit: int | None = None
    create_on_message: bool = True
    cache_file: str | None = None

    def updates(self, most: int | None = None) -> int | None:
        """The limit for an ``ArrayProgram``, whose ``initial`` is Giraph's superstep 0."""
        limits = [self.limit and self.limit - 1, most]
        return min((limit for limit in limits if limit), default=None)


@dataclass(frozen=True)
class Example(ABC):
    """One of Giraph's example computations.

    Attributes:
        writables: The Java types of its ids, values and edge values.
        helpers: For ``c``, ``mc`` and ``wc``, the Java class that Giraph runs it with. It
            does their work, whether they are named or not.
    """

    writables: tuple[str, ...] = ()
    helpers: Mapping[str, str] = field(default_factory=dict)

    reads_cache_file = False

    def vertices(self, vertices: DataFrame, edges: DataFrame) -> DataFrame:
        """The columns that the run reads, from ``id``, ``value`` and ``listed``."""
        return vertices.select("id", "listed")

    @abstractmethod
    def configured(self, setup: Setup) -> Run:
        """Read the example's keys, and give what runs it."""


def with_loaded(vertices: DataFrame, edges: DataFrame) -> DataFrame:
    """The vertices with the column ``loaded`` in place of ``listed``."""
    sources = edges.select(F.col("src").alias("id"), F.lit(True).alias("source")).distinct()
    loaded = F.col("listed") | F.col("source").isNotNull()
    return (
        vertices.join(sources, "id", "left").withColumn("loaded", loaded).drop("listed", "source")
    )


def is_loaded(v: Any) -> Any:
    """Which of an ``ArrayProgram``'s vertices are loaded."""
    return v.listed | (v.out_degree > 0)


def existing(result: DataFrame) -> DataFrame:
    """The rows of a result whose column ``exists`` is true."""
    return result.where(F.col("exists")).select("id", "value")


def require_weights(graph: Graph, who_needs: str) -> None:
    if "weight" not in graph.edge_columns:
        raise ArgumentError(
            f"{who_needs} weights, and this input format has none. Use one that has them, such as "
            "LongDoubleDoubleTextInputFormat or JsonLongDoubleFloatDoubleVertexInputFormat."
        )
