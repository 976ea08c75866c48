"""What every input format is: something that gives a DataFrame and says how it understood it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pyspark.sql import Column, DataFrame, SparkSession

Role = Literal["vertices", "edges"]

#: The columns that hold ids, which every frame of that role has.
KEYS: dict[Role, tuple[str, ...]] = {"vertices": ("id",), "edges": ("src", "dst")}


@dataclass(frozen=True)
class InputContext:
    """What an input is read for. An edge input is also given the vertices, if there are any."""

    spark: SparkSession
    role: Role
    vertices: DataFrame | None = None


@dataclass(frozen=True)
class Reading:
    """What an input gave.

    Attributes:
        frame: The vertices (``id``) or the edges (``src``, ``dst``), with any other columns.
        adjacency: Whether the vertices hold their out-edges; see ``InputFormat.adjacency``.
        vertices: The vertices that an edge input declares besides, lone ones among them.
        complete: Whether those must include every end of its edges.
        checked: Whether the format has made sure that they do, and that none is repeated.
        directed: Whether the edges have a direction, if the input says so.
        undirected: If ``directed`` is None, a condition that picks the edges without a direction.
        notes: What was understood, a sentence each, for people to check.
        skipped: How many bad lines were left out, on request.
        guards: Functions that raise if the source is no longer what was checked. A graph calls
            them when it has evaluated the frame. Files get one without the format's help.
    """

    frame: DataFrame
    adjacency: bool = False
    vertices: DataFrame | None = None
    complete: bool = False
    directed: bool | None = None
    notes: tuple[str, ...] = ()
    skipped: int = 0
    guards: tuple[Callable[[], None], ...] = ()
    undirected: Column | None = None
    checked: bool = False


class InputFormat(ABC):
    """A source of vertices or of edges. Subclass this one if Spark can do the reading itself."""

    #: What the format can be read as.
    roles: tuple[Role, ...] = ("vertices", "edges")

    #: Whether its vertices hold their out-edges, in the column ``edges``: an array of structs
    #: with ``dst`` and any other fields. Such a format can be passed as edges too.
    adjacency = False

    @abstractmethod
    def load(self, context: InputContext) -> Reading:
        """Plan the read, on the driver. It leaves the format unchanged and caches nothing."""
