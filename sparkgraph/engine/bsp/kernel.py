"""What a program does to one block."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql.types import StructType

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.loop import Totals, during
from sparkgraph.errors import ProgramError

#: The state that a run keeps for one block. Only its kernel looks inside.
State = Any


@dataclass(frozen=True)
class Step:
    """The superstep's number, and the aggregates and the hubs' states from the one before."""

    number: int
    totals: Mapping[str, Any]
    hubs: Sequence[Any] = ()


@dataclass
class Gathered:
    """A block's new state, how many of its vertices changed, and its share of the aggregates."""

    state: State
    changed: int = 0
    partials: Totals = field(default_factory=dict)
    #: What other blocks need in order to send along the edges of this one's hubs.
    hubs: Any = None


@dataclass
class Scattered:
    """A message batch for each block that gets any, and the sender's share of the aggregates."""

    messages: dict[int, Any]
    partials: Totals = field(default_factory=dict)


class WiderThanPlanned(Exception):
    """A kernel has found that its ``mirror_bytes`` must be this exception's argument."""


class Demands:
    """The view and the memory that some work needs, from which its blocks are planned."""

    view: View
    #: Whether it can work with the hubs' edges spread over the blocks.
    spreads_hubs: bool = False
    #: What it holds for each edge and each vertex, beyond the block itself.
    edge_bytes: int = 0
    vertex_bytes: int = 0
    #: What it holds for each of a block's mirrors, and for each master too.
    mirror_bytes: int = 0
    #: The work that it can deal out to blocks, in passes over all edges; at most one a vertex.
    passes: float = 0


class Kernel(Demands, ABC):
    """A program's work on one block. Kernels, states and message batches are all pickled."""

    #: Result columns that hold positions, which the engine turns back into ids.
    references: tuple[str, ...] = ()
    #: Set where the result has other rows than one for each vertex, or ids inside its columns.
    schema: StructType | None = None
    #: Whether :meth:`start` does so little that it needs no task of its own.
    starts_empty: bool = False
    #: False if its state depends on the order of a vertex's edges, which a rerun may change.
    resumable: bool = True
    #: Set by the engine: the bytes that a task may hold, and the cores of one that works alone.
    room: int = 0
    cores: int = 1

    def needs_block(self, step: Step | None) -> bool:
        """Whether a task reads the block. ``step`` is that of its gather, if it has one."""
        return True

    def during(self, phase: str, superstep: int) -> AbstractContextManager[None]:
        """A context that adds the phase and the superstep to any error that is raised in it."""
        return during(phase, superstep)

    @abstractmethod
    def start(self, block: Block) -> Gathered: ...

    @abstractmethod
    def scatter(self, block: Block, state: State, step: Step) -> Scattered:
        """Send a block's messages. It may be run twice, and must give the same then.

        Where ``step`` has hubs it sends along their edges too; with a state of None, only those.
        """

    @abstractmethod
    def gather(self, block: Block, state: State, batches: Sequence[Any], step: Step) -> Gathered:
        """Update the state, perhaps in place, from message batches in their senders' order."""

    @abstractmethod
    def finish(self, block: Block, state: State) -> dict[str, pa.Array] | pa.Table | None:
        """The result's columns after ``id``, or all those of ``schema``, or the finished table.

        An empty block of a larger graph may give None.
        """

    def merge(self, partials: Iterable[Totals]) -> Totals:
        """The aggregates, from the blocks' shares."""
        return {}


def freeze(value: object, what: str) -> bytes:
    """Pickle something of the user's for the executors, or say why that cannot be done."""
    try:
        return bytes(cloudpickle.dumps(value, protocol=5))
    except Exception as error:
        raise ProgramError(
            f"{what} cannot be sent to the executors, because it cannot be pickled: {error}. "
            "It must not hold a session, a DataFrame, a lock or an open file, itself or through "
            "a variable that it uses."
        ) from error
