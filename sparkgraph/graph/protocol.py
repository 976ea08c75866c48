"""The type of ``Graph`` for the modules that supply its methods, and so cannot import it."""

from __future__ import annotations

from typing import Protocol, TypeVar

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType

from sparkgraph.programs.base import BaseProgram
from sparkgraph.result import Result
from sparkgraph.settings import Settings


class GraphLike(Protocol):
    """The members of :class:`sparkgraph.Graph` that transforms and conversions use."""

    @property
    def spark(self) -> SparkSession: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def directed(self) -> bool: ...
    @property
    def vertices(self) -> DataFrame: ...
    @property
    def edges(self) -> DataFrame: ...
    @property
    def id_type(self) -> DataType: ...
    @property
    def vertex_columns(self) -> list[str]: ...
    @property
    def edge_columns(self) -> list[str]: ...
    @property
    def vertex_count(self) -> int: ...
    @property
    def edge_count(self) -> int: ...
    def run(self, program: BaseProgram, *, supersteps: int | None) -> Result[DataFrame]: ...


#: A transform of a ``Graph``, or of a subclass, gives one of the same class.
AnyGraph = TypeVar("AnyGraph", bound=GraphLike)
