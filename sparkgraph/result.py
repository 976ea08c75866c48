"""What a run gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sparkgraph import summaries

Vertices = TypeVar("Vertices")


@dataclass(frozen=True)
class Superstep:
    """One finished superstep: how many vertices it changed, its aggregates and its duration."""

    number: int
    changed: int
    aggregates: dict[str, Any]
    seconds: float


@dataclass(frozen=True)
class Result(Generic[Vertices]):
    """The outcome of a run. It stays usable after its graph is closed.

    Attributes:
        vertices: A DataFrame of ``id`` and the program's columns, one row per vertex. From
            :func:`sparkgraph.testing.run` it is a dict by id.
        supersteps: How many supersteps ran.
        converged: Whether the program ended by itself, and not at a limit.
        aggregates: The aggregators' values after the last superstep.
        history: One entry per superstep.
        master: A ``VertexCentric``'s master as the run left it, with its fields.
        worker_context: A ``VertexCentric``'s worker context, after its ``post_application``.
    """

    vertices: Vertices
    supersteps: int
    converged: bool
    aggregates: dict[str, Any]
    history: tuple[Superstep, ...] = field(repr=False)
    master: Any = field(default=None, repr=False, compare=False)
    worker_context: Any = field(default=None, repr=False, compare=False)
    #: It is no argument, so that ``Graph.last_run``, which is a copy, holds on to no edges.
    _edges: Callable[[], Any] | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def edges(self) -> Any:
        """The edges that a ``VertexCentric`` left, and None for other programs.

        They are a DataFrame of ``src``, ``dst`` and the edge value, if there is one, which is made
        when it is first read. From :func:`sparkgraph.testing.run` they are a list of tuples.
        """
        return None if self._edges is None else self._edges()

    def _with_edges(self, make: Callable[[], Any]) -> Result[Vertices]:
        object.__setattr__(self, "_edges", make)
        return self

    def _repr_html_(self) -> str:
        schema = getattr(self.vertices, "schema", None)
        return summaries.of_result(self, self.history, list(self.aggregates), schema)
