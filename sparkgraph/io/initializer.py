"""An initializer runs on the driver before an input is read, and assigns its splits to tasks.

The names are those of Apache Tez, where a *vertex* is a stage of the job and no part of a graph.
"""

from __future__ import annotations

import enum
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from sparkgraph.errors import InputError
from sparkgraph.io.inputs import InputFormat


class VertexState(enum.Enum):
    """The states of a stage, in the order in which it passes them. The last three are final."""

    INITIALIZING = enum.auto()
    CONFIGURED = enum.auto()
    RUNNING = enum.auto()
    SUCCEEDED = enum.auto()
    FAILED = enum.auto()
    KILLED = enum.auto()


FINAL_STATES = (VertexState.SUCCEEDED, VertexState.FAILED, VertexState.KILLED)


@dataclass(frozen=True)
class VertexStateUpdate:
    """A notice to an initializer that a stage has reached a state."""

    vertex_name: str
    state: VertexState


@dataclass(frozen=True)
class InputInitializerEvent:
    """What a task of a stage sent. Only the attempt that succeeded counts."""

    source_vertex_name: str
    task: int
    payload: Any


@dataclass(frozen=True)
class InputConfigureVertexTasksEvent:
    """Sets the number of tasks that read. Zero gives an empty input. Hints are not acted on."""

    num_tasks: int
    location_hints: Sequence[Any] = ()


@dataclass(frozen=True)
class InputUpdatePayloadEvent:
    """Replaces the ``payload`` attribute of the format, in every task."""

    payload: Any


@dataclass(frozen=True)
class InputDataInformationEvent:
    """Gives the task ``index`` a split, or a :class:`SplitGroup`."""

    index: int
    split: Any


@dataclass(frozen=True)
class SplitGroup:
    """Splits that one task reads, one after another."""

    splits: tuple[Any, ...]


Event = InputConfigureVertexTasksEvent | InputUpdatePayloadEvent | InputDataInformationEvent


def _send_rows(batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    return (batch.to_pylist() for batch in batches)


@dataclass(frozen=True)
class Stage:
    """A side query that runs while an initializer waits, and sends it events.

    Args:
        source: A DataFrame, an input format, or ``"vertices"`` for the vertex input of the same
            ``read_graph`` call.
        query: Turns the source's DataFrame into the one to run.
        send: Called in each task with its Arrow batches, and yields the events' payloads. By
            default each batch is sent, as a list of dicts.
        tasks: The number of tasks; by default one for each slot.
        max_event_size: A payload that pickles to more bytes fails the read.
    """

    source: DataFrame | InputFormat | str
    query: Callable[[DataFrame], DataFrame] | None = None
    send: Callable[[Iterator[pa.RecordBatch]], Iterable[Any]] = _send_rows
    tasks: int | None = None
    max_event_size: int = 1 << 20


class InputInitializerContext:
    """What an initializer knows of its input and of the job. Any thread may use it.

    Attributes:
        spark: The session.
        input_format: The format whose splits are to be assigned to tasks.
        input_name: Its class name.
        user_payload: What was passed for the initializer.
        input_user_payload: The format's own ``payload``.
        total_slots: How many tasks can run at once.
        cancelled: Set when the read is given up. A waiting ``initialize`` should then return.
    """

    def __init__(
        self,
        spark: SparkSession,
        input_format: Any,
        user_payload: Any,
        total_slots: int,
        stage_tasks: Mapping[str, int],
        subscribe: Callable[[str, Collection[VertexState]], None],
    ) -> None:
        self.spark, self.input_format, self.total_slots = spark, input_format, total_slots
        self.input_name = type(input_format).__name__
        self.user_payload, self.input_user_payload = user_payload, input_format.payload
        self.cancelled = threading.Event()
        self.counters: Counter[str] = Counter()
        self._stage_tasks, self._subscribe = stage_tasks, subscribe
        self._subscribed: set[str] = set()
        self._lock = threading.Lock()

    def get_vertex_num_tasks(self, name: str) -> int:
        """The number of tasks of a stage."""
        if name not in self._stage_tasks:
            known = ", ".join(map(repr, self._stage_tasks)) or "none"
            raise InputError(f"{self.input_name} has no stage {name!r}. Its stages are: {known}.")
        return self._stage_tasks[name]

    def register_for_vertex_state_updates(
        self, name: str, states: Collection[VertexState] | None = None
    ) -> None:
        """Subscribe to some or all states of a stage. Those that it has passed are replayed."""
        self.get_vertex_num_tasks(name)
        with self._lock:
            if name in self._subscribed:
                raise InputError(f"The stage {name!r} was subscribed to twice. Do it once.")
            self._subscribed.add(name)
        self._subscribe(name, set(VertexState if states is None else states))

    def add_counters(self, counters: Mapping[str, int]) -> None:
        """Add to figures that are reported with the read."""
        with self._lock:
            self.counters.update(counters)


class InputInitializer(ABC):
    """Decides how many tasks read an input, and which splits each gets. It is never pickled.

    The two callbacks run one at a time, on another thread than :meth:`initialize`, and should only
    hand over what they get. All events of a stage arrive before its ``SUCCEEDED``. An error in any
    of the three methods fails the read.
    """

    def __init__(self, context: InputInitializerContext) -> None:
        self.context = context

    @abstractmethod
    def initialize(self) -> Iterable[Event]:
        """Do the work, waiting for stages if need be. Data events must follow all others."""

    def handle_input_initializer_event(self, events: list[InputInitializerEvent]) -> None:
        """Receive events that the tasks of a stage sent."""
        raise InputError(
            f"The stage {events[0].source_vertex_name!r} sent events, but {type(self).__name__} "
            "takes none. Give it a handle_input_initializer_event method."
        )

    def on_vertex_state_updated(self, update: VertexStateUpdate) -> None:  # noqa: B027
        """Receive a change of state that was subscribed to."""
