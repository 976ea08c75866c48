"""Input formats that list splits and read each in Python, under Giraph's names."""

from __future__ import annotations

import copy
import pickle
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql.types import StructType

from sparkgraph.arguments import require_count
from sparkgraph.errors import ArgumentError, InputError
from sparkgraph.io.grouping import SplitGrouper
from sparkgraph.io.initialization import Assignment, Factory, Setup, initialize
from sparkgraph.io.initializer import Stage
from sparkgraph.io.inputs import InputContext, InputFormat, Reading
from sparkgraph.io.records import Batcher, parse_schema
from sparkgraph.session.estimates import reading_tasks
from sparkgraph.session.failures import carrying
from sparkgraph.session.workers import in_python


@dataclass(frozen=True)
class InputSplit:
    """A piece of an input. Any value that pickles is a split; this one tells initializers more.

    Attributes:
        value: What the reader needs, such as a path or a range of keys.
        length: Its size in bytes, roughly, for grouping.
        first, last: Bounds, both included, on the ids in it, or on its edges' sources, for
            pruning. None leaves that side open.
    """

    value: Any
    length: int | None = None
    first: Any = None
    last: Any = None


class SplitInputFormat(InputFormat):
    """The base of the formats that read splits in Python. It is pickled, and sent to every task.

    A reader is any iterable of records, or of Arrow batches or tables. A record is a tuple in the
    schema's order, or a dict. A split may be read more than once, and must give the same each time.
    """

    #: The columns, as a ``StructType`` or as text.
    schema: StructType | str

    #: Options for the readers, which an initializer can replace at run time.
    payload: Any = None

    @abstractmethod
    def get_splits(self, hint: int) -> Iterable[Any]:
        """List the splits, on the driver. About ``hint`` of them would keep the cluster busy."""

    @abstractmethod
    def _reader(self, split: Any) -> Iterable[Any]: ...

    def load(self, context: InputContext) -> Reading:
        return self.read_assigned(initialize(self, Setup(SplitGrouper), context), context)

    def read_assigned(self, assignment: Assignment, context: InputContext) -> Reading:
        """The frame whose partitions read the splits that an initializer assigned."""
        name, count = type(self).__name__, len(assignment.tasks)
        schema = parse_schema(context.spark, self.schema, name)
        source, batcher = copy.copy(self), Batcher(schema, name)
        source.payload = assignment.payload
        # Pickled one by one, so that a task unpacks only its own splits.
        shipped, *groups = (_pickled(each, name) for each in (source, *assignment.tasks))

        def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            tasks = [index for batch in batches for index in batch.column(0).to_pylist()]
            reader = pickle.loads(shipped)._reader
            splits = (split for index in tasks for split in pickle.loads(groups[index]))
            return batcher.batches(item for split in splits for item in _items(reader(split)))

        frame = in_python(reading_tasks(context.spark, count), carrying(read), schema)
        counters = assignment.initializer.context.counters
        figures = ", ".join(f"{key} {value:,}" for key, value in counters.items())
        return Reading(frame, notes=(f"{name}: {figures}.",) if figures else ())


def _items(reader: Any) -> Any:
    return [reader] if isinstance(reader, pa.RecordBatch | pa.Table) else reader


def _pickled(value: Any, owner: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise InputError(
            f"{owner} or one of its splits cannot be sent to tasks: {error}. Keep no connection or "
            "open file in them; open it in the reader."
        ) from error


class VertexValueInputFormat(SplitInputFormat):
    """Vertices without edges. Subclasses list splits and read one."""

    roles = ("vertices",)
    schema: StructType | str = "id long, value double"

    @abstractmethod
    def create_vertex_reader(self, split: Any) -> Iterable[Any]:
        """The vertices of a split, in a task."""

    def _reader(self, split: Any) -> Iterable[Any]:
        return self.create_vertex_reader(split)


class VertexInputFormat(VertexValueInputFormat):
    """Vertices that hold their out-edges in the column ``edges``, each with a ``dst``."""

    adjacency = True
    schema: StructType | str = "id long, value double, edges array<struct<dst long, weight double>>"


class EdgeInputFormat(SplitInputFormat):
    """Edges. Subclasses list splits and read one.

    Example::

        class Ring(EdgeInputFormat):
            schema = "src long, dst long"

            def get_splits(self, hint):
                return [range(start, 100, hint) for start in range(hint)]

            def create_edge_reader(self, split):
                return ((n, (n + 1) % 100) for n in split)
    """

    roles = ("edges",)
    schema: StructType | str = "src long, dst long, weight double"

    @abstractmethod
    def create_edge_reader(self, split: Any) -> Iterable[Any]:
        """The edges of a split, in a task."""

    def _reader(self, split: Any) -> Iterable[Any]:
        return self.create_edge_reader(split)


class Initialized(InputFormat):
    """A split-based input with an initializer other than the default.

    Args:
        source: The input.
        initializer: An ``InputInitializer`` class, or anything that makes one from a context.
        payload: The context's ``user_payload``.
        stages: Side queries, by name, that run meanwhile and send the initializer events.
        slots: How many tasks can run at once; by default Spark's default parallelism.
        timeout: The seconds after which an unfinished initializer fails the read.
    """

    def __init__(
        self,
        source: SplitInputFormat,
        initializer: Factory,
        *,
        payload: Any = None,
        stages: Mapping[str, Stage] | None = None,
        slots: int | None = None,
        timeout: float | None = None,
    ) -> None:
        if not isinstance(source, SplitInputFormat):
            raise ArgumentError(f"{source!r} lists no splits, so it cannot have an initializer.")
        require_count("slots", slots, least=1)
        self.source, self.roles, self.adjacency = source, source.roles, source.adjacency
        self.setup = Setup(initializer, payload, dict(stages or {}), slots, timeout)

    def load(self, context: InputContext) -> Reading:
        return self.source.read_assigned(initialize(self.source, self.setup, context), context)
