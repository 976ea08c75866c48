"""What the declaration of an algorithm's command is made of, and the options that several share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Option:
    """A flag that takes a value, which ``parse`` makes of its text.

    The value goes to the function's parameter ``name``, or else to the plural of that name.
    With ``several`` it is a list of one or more.
    """

    name: str
    help: str
    metavar: str | None = None
    parse: Callable[[str], Any] = str
    several: bool = False
    required: bool = False

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    def for_argparse(self) -> dict[str, Any]:
        """The arguments of ``add_argument`` that depend on the kind of option."""
        return {"metavar": self.metavar, "type": self.parse, "nargs": "+" if self.several else None}


@dataclass(frozen=True)
class Switch(Option):
    """A flag without a value, which gives True. If ``negatable``, ``--no-NAME`` gives False."""

    negatable: bool = False

    def for_argparse(self) -> dict[str, Any]:
        if self.negatable:
            return {"action": argparse.BooleanOptionalAction}
        return {"action": "store_const", "const": True}


class VertexIds(Option):
    """A repeatable flag, whose values are read in the type of the graph's ids."""

    def for_argparse(self) -> dict[str, Any]:
        return {"metavar": "ID", "action": "append"}


@dataclass(frozen=True)
class EarlierOutput(Option):
    """The location of an earlier command's output, which the function gets as a DataFrame.

    ``columns`` are those that it has after ``id``. With ``leaves_out``, the result lacks those of
    its records that are no vertices of the graph, and the command says how many they are.
    """

    metavar: str = "LOCATION"
    columns: tuple[str, ...] = ("component",)
    leaves_out: bool = False


@dataclass(frozen=True)
class Algorithm:
    """A command that reads a graph, calls a function with it, and writes the DataFrame returned.

    Attributes:
        function: As ``module:name``, so that ``--help`` need not load it.
        summary: Its line in ``--help``.
        options: Its own flags.
        columns: The result's schema, unless it depends on the input. With it, an output that
            cannot hold the result is refused before the graph is read. Ids stand as longs.
        order: The column by which the rows to print are chosen, descending after a ``-``.
        per_vertex: Whether the result's rows are vertices, with ``id`` first.
        weights: The edge columns that the function takes as weights without being told to.
        filters_matches: Whether ``--where`` goes to the function, and does not filter the edges.
        check: Says what is wrong with a combination of options, if anything is.
    """

    function: str
    summary: str
    options: Sequence[Option] = ()
    columns: str | None = None
    order: str = "id"
    per_vertex: bool = True
    weights: Sequence[str] = ()
    filters_matches: bool = False
    check: Callable[[argparse.Namespace], str | None] = lambda options: None


def required(option: Option) -> Option:
    return replace(option, required=True)


WEIGHT = Option("weight", "the edge column that holds the weights", "COLUMN")
SOURCE = VertexIds("source", "a vertex to start from; repeatable")
ITERATIONS = Option("iterations", "stop after N, converged or not", "N", int)
SEED = Option("seed", "for the random choices (default: 0)", "N", int)
PREVIOUS = EarlierOutput("previous", "an earlier output, to bring up to date")
