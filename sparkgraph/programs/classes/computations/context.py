"""What a computation can read in a superstep, and what it has asked for, on one block."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from sparkgraph.errors import ProgramError
from sparkgraph.programs.aggregators import Aggregator
from sparkgraph.programs.classes.computations.out_edges import OutEdgeBatch
from sparkgraph.programs.classes.computations.partition import Partition
from sparkgraph.programs.classes.computations.reducers import Share
from sparkgraph.programs.classes.computations.requests import Request
from sparkgraph.programs.classes.context import BlockContext, isolate
from sparkgraph.programs.classes.messages import Combiner
from sparkgraph.programs.classes.vertex_ids import as_ids
from sparkgraph.values.conversion import to_python


@dataclass
class Globals:
    """What the master has decided for a superstep, and the counts. Every block gets the same."""

    superstep: int = -1
    #: Of vertices and of edges. They are not known before the graph is loaded.
    counts: tuple[int, int] | None = None
    computation: Any = None
    #: The combiner that the arriving messages were sent under, and that for new ones.
    incoming: Combiner | None = None
    outgoing: Combiner | None = None
    #: The aggregators and the reducers, and the values that the aggregators are read with.
    operations: dict[str, Aggregator] = field(default_factory=dict)
    aggregates: dict[str, Any] = field(default_factory=dict)
    broadcasts: dict[str, Any] = field(default_factory=dict)


class Conf(Mapping[str, Any]):
    """A program's ``conf``, which cannot be changed and so is never copied."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = dict(values)

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __deepcopy__(self, memo: object) -> Conf:
        return self

    def __repr__(self) -> str:
        return repr(self._values)


class _NotRunning:
    """Stands in for the context of an object that no run has given one."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise ProgramError(
            "This method works only during a run, and so not in __init__. Call it in initialize, "
            "pre_application, pre_superstep or compute."
        )


class Participant:
    """The methods that a computation, a worker context and a master all have."""

    _sparkgraph: Any = _NotRunning()

    def get_superstep(self) -> int:
        """The current superstep, counted from 0."""
        return int(self._sparkgraph.globals.superstep)

    def get_total_num_vertices(self) -> int:
        """How many vertices the superstep before ended with, or in superstep 0 the input has."""
        return int((self._sparkgraph.globals.counts or _not_loaded())[0])

    def get_total_num_edges(self) -> int:
        """How many edges the superstep before ended with, or in superstep 0 the input has."""
        return int((self._sparkgraph.globals.counts or _not_loaded())[1])

    def get_conf(self) -> Mapping[str, Any]:
        """The program's ``conf``. Do not change its values."""
        conf: Mapping[str, Any] = self._sparkgraph.conf
        return conf


def _not_loaded() -> tuple[int, int]:
    raise ProgramError(
        "The graph is not loaded yet in initialize and pre_application. Read its counts in the "
        "master's compute, or in pre_superstep."
    )


@dataclass
class DriverContext:
    """What a worker context reads in ``pre_application`` and ``post_application``."""

    globals: Globals
    conf: Mapping[str, Any]
    shares: None = None
    read: dict[Any, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Context(BlockContext):
    """A block's superstep as a computation's methods see it.

    ``loaded`` has the edges of the vertices that are running. ``read`` caches shared values.
    """

    globals: Globals
    conf: Mapping[str, Any]
    partition: Partition
    has_edge_values: bool
    worker_context: Any
    loaded: OutEdgeBatch = field(init=False)
    shares: dict[str, Share] = field(init=False)
    read: dict[Any, Any] = field(default_factory=dict)
    requests: list[Request] = field(default_factory=list)
    #: The Python ids that need no conversion: a range of integers, or all texts.
    _integers: range = range(0)
    _texts: bool = False

    def __post_init__(self) -> None:
        self.shares = {name: Share(each) for name, each in self.globals.operations.items()}
        kind = self.block.ids.type
        if pa.types.is_integer(kind):
            self._integers = range(-(2 ** (kind.bit_width - 1)), 2 ** (kind.bit_width - 1))
        self._texts = pa.types.is_string(kind)

    def id_in(self, slot: int) -> Any:
        return self.partition.ids(self.block, np.array([slot]))[0]

    def as_id(self, given: Any) -> Any:
        """The id as the graph's vertices have it, so that equal ones compare equal."""
        if given in self._integers if type(given) is int else self._texts and type(given) is str:
            return given
        kind = self.block.ids.type
        return to_python(as_ids([given], kind, partial(not_an_id, kind)))[0]

    def as_edge(self, given: Any) -> tuple[Any, Any]:
        """The target and a copy of the value, of an edge or a pair."""
        if hasattr(given, "target") and hasattr(given, "value"):
            given = given.target, given.value
        if type(given) not in (tuple, list) or len(given) != 2:
            raise ProgramError(
                f"{given!r} is no edge. Pass sg.giraph.Edge(target), or Edge(target, value)."
            )
        return self.as_id(given[0]), self.as_edge_value(given[1])

    def as_edge_value(self, value: Any) -> Any:
        if value is not None and not self.has_edge_values:
            raise ProgramError(
                f"An edge was given the value {value!r}, but the program's edges have none. Pass "
                "edge_value= to VertexCentric: a column's name, or a Column such as F.lit(0.0)."
            )
        return isolate(value)


def not_an_id(kind: pa.DataType, shown: str) -> ProgramError:
    return ProgramError(
        f"{shown} cannot be a vertex's id, since this graph's ids are of type {kind}. Use an id of "
        "that type, or cast the graph's ids to one that holds it."
    )
