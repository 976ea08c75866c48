"""The errors that sparkgraph raises on purpose."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparkgraph.result import Result


class SparkGraphError(Exception):
    """Base of every error that sparkgraph raises on purpose."""


class ArgumentError(SparkGraphError, ValueError):
    """An argument or a setting has a value that cannot be used."""


class InputError(SparkGraphError):
    """An input is missing, malformed or ambiguous."""


class GraphError(SparkGraphError):
    """The vertices and edges do not form a graph that the operation can work on."""


class MissingVertex(GraphError):
    """An edge ends at an id that is not among the vertices."""


class ProgramError(SparkGraphError):
    """A program broke a rule of the scatter/gather model."""


class OutputError(SparkGraphError):
    """An output cannot be written as asked."""


class StorageError(SparkGraphError):
    """A file system cannot be reached, or refused an operation."""


class NotConverged(SparkGraphError):
    """A run reached its limit unfinished. ``result`` holds its state at that point."""

    def __init__(self, result: Result[Any], message: str | None = None) -> None:
        super().__init__(
            message
            or f"The run had not converged after {result.supersteps} supersteps. Raise "
            "max_supersteps, or pass supersteps= to accept the state after a fixed number; "
            "this error's .result holds the state so far."
        )
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return SparkGraphError, self.args  # A result is tied to its session and cannot travel.
