"""What every input format is: something that gives a DataFrame and says how it understood it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pyspark.sql import DataFrame, SparkSession

from sparkgraph.errors import ArgumentError

Role = Literal["vertices", "edges"]

#: The columns that hold ids, which every frame of that role has.
KEYS: dict[Role, tuple[str, ...]] = {"vertices": ("id",), "edges": ("src", "dst")}


@dataclass(frozen=True)
class InputContext:
    """What an input is read for. ``sources`` are the named frames that its initializer may use."""

    spark: SparkSession
    role: Role
    sources: Mapping[str, Callable[[], DataFrame]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """What an input gave.

    Attributes:
        frame: The vertices (``id``) or the edges (``src``, ``dst``), with any other columns.
        adjacency: Whether the vertices hold their out-edges, in the column ``edges``: an array
            of structs with ``dst`` and any other fields.
        vertices: The vertices that an edge input declares besides, lone ones among them.
        directed: Whether the edges have a direction, if the input says so.
        notes: What was understood, a sentence each, for people to check.
        skipped: How many bad lines were left out, on request.
    """

    frame: DataFrame
    adjacency: bool = False
    vertices: DataFrame | None = None
    directed: bool | None = None
    notes: tuple[str, ...] = ()
    skipped: int = 0


class InputFormat(ABC):
    """A source of vertices or of edges. Subclass this one if Spark can do the reading itself."""

    #: What the format can be read as.
    roles: tuple[Role, ...] = ("vertices", "edges")

    @abstractmethod
    def load(self, context: InputContext) -> Reading:
        """Plan the read, on the driver. It leaves the format unchanged and caches nothing."""


def one_of(name: str, value: object, allowed: Sequence[object]) -> None:
    """Refuse an option whose value is not among the allowed ones."""
    if value not in allowed:
        raise ArgumentError(f"{name} is {value!r}. Pass one of {', '.join(map(repr, allowed))}.")
