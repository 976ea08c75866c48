"""Runs a Python stage over records, and keeps its output: in Spark, or listed on the driver."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any, Protocol

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from sparkgraph.engine.shuffle import records
from sparkgraph.engine.shuffle.records import Kind, Part, Record
from sparkgraph.engine.shuffle.serialization import SpillFile
from sparkgraph.engine.state.store import Store
from sparkgraph.session import failures
from sparkgraph.session.workers import Batches, in_python

#: What one Spark task does with the records that it gets.
Task = Callable[[Iterator[Record]], Iterable[Record]]
#: A task that makes rows of them.
ToBatches = Callable[[Iterator[Record]], Iterator[pa.RecordBatch]]


@dataclass(frozen=True)
class Source:
    """The input of a stage: a frame with a partition for each task, and how a task reads its."""

    frame: DataFrame
    read: Callable[[Batches], Iterator[Record]] = records.read

    def map(self, task: ToBatches, schema: StructType | str) -> DataFrame:
        """The rows that tasks make of their records."""
        read = self.read
        return in_python(self.frame, failures.carrying(lambda rows: task(read(rows))), schema)

    def apply(
        self, task: Task = iter, keys: Sequence[int] = (), spill: SpillFile | None = None
    ) -> DataFrame:
        """The records that tasks make of their records. By default they are copied, by value."""
        return self.map(lambda given: records.write(task(given), keys, spill), records.SCHEMA)


class Records(Protocol):
    """Stored shuffle records: :class:`Listed` in this process, or :class:`Framed` in Spark."""

    def select(self, **allowed: Collection[int]) -> Records:
        """The records whose ``kind``, ``block`` or ``sender`` is among the given ones."""

    def __add__(self, other: Any) -> Records:
        """These records and some others, which must be of the same class."""

    def source(self, spark: SparkSession, tasks: int, regroup: bool = False) -> Source:
        """The input of at most so many tasks, in which each block's records are adjacent.

        ``regroup`` is for records that were made elsewhere than in the task of their block.
        """


@dataclass(frozen=True)
class Listed:
    """Records in this process: the values themselves, or parts that refer to spill files."""

    entries: list[Any]

    def select(self, **allowed: Collection[int]) -> Listed:
        entries = self.entries
        for name, values in allowed.items():
            entries = [each for each in entries if getattr(each, name) in values]
        return Listed(entries)

    def __add__(self, other: Listed) -> Listed:
        return Listed(self.entries + other.entries)

    def source(self, spark: SparkSession, tasks: int, regroup: bool = False) -> Source:
        ranks = {block: n for n, block in enumerate(sorted({each.block for each in self.entries}))}
        shares: list[list[Part]] = [[] for _ in range(max(1, min(tasks, len(ranks))))]
        for part in sorted(self.entries, key=attrgetter("block")):
            shares[ranks[part.block] * len(shares) // len(ranks)].append(part)
        return Source(spark.range(0, len(shares), 1, len(shares)), partial(_read_shares, shares))


def _read_shares(shares: list[list[Part]], numbers: Batches) -> Iterator[Record]:
    mine = [shares[number] for batch in numbers for number in batch[0].to_pylist()]
    return records.assemble(part for share in mine for part in share)


@dataclass(frozen=True)
class Framed:
    """Records as the rows of a frame.

    ``in_order`` says that its partitions are as their tasks wrote them, which files do not keep.
    ``copied`` has the blocks for whose ``STATE`` it also holds a ``COPY`` record.
    """

    frame: DataFrame
    in_order: bool = False
    copied: frozenset[int] = frozenset()

    def select(self, **allowed: Collection[int]) -> Framed:
        frame = self.frame.where(" AND ".join(_is_among(*each) for each in allowed.items()))
        has_copies = Kind.COPY in allowed.get("kind", [Kind.COPY])
        return replace(self, frame=frame, copied=self.copied if has_copies else frozenset())

    def __add__(self, other: Framed) -> Framed:
        in_order = self.in_order and other.in_order
        return Framed(self.frame.union(other.frame), in_order, self.copied | other.copied)

    def without_copied(self) -> Framed:
        """The records, but for the states that have a local copy."""
        if not self.copied:
            return self
        copied = f"kind = {Kind.STATE:d} AND {_is_among('block', sorted(self.copied))}"
        return replace(self, frame=self.frame.where(f"NOT ({copied})"))

    def source(self, spark: SparkSession, tasks: int, regroup: bool = False) -> Source:
        if self.in_order and not regroup:
            return Source(self.frame.coalesce(1) if tasks == 1 else self.frame)
        frame = self.frame.coalesce(1) if tasks == 1 else self.frame.repartition(tasks, "key")
        return Source(frame.sortWithinPartitions("block"))


def _is_among(column: str, numbers: Collection[int]) -> str:
    return f"{column} IN ({', '.join(str(int(n)) for n in numbers)})"


def entries_of(held: Records) -> list[Any]:
    """The list behind records that must be in this process."""
    assert isinstance(held, Listed)
    return held.entries


def frame_of(held: Records) -> DataFrame:
    """The frame behind records that must be in Spark."""
    assert isinstance(held, Framed)
    return held.frame


@dataclass
class Output:
    """What a stage made: its records, and those of them that are meant for the driver."""

    records: Records
    collected: list[Record] = field(default_factory=list)
    releases: list[Callable[[], None]] = field(default_factory=list)

    @property
    def reports(self) -> list[Any]:
        return [each.value for each in self.collected if each.kind == Kind.REPORT]

    def release(self) -> None:
        while self.releases:
            self.releases.pop()()


def run(
    store: Store,
    source: Source,
    task: Task = iter,
    keys: Sequence[int] = (),
    *,
    listed: bool = True,
    measured: bool = False,
) -> Output:
    """Run a stage and keep its output. An error in one of its tasks is raised.

    Where tasks share a directory the records go by reference, and may be ``listed`` on the driver.
    Spark learns the true size of a ``measured`` output, at the cost of a job.
    """

    def made(directory: str | None) -> DataFrame:
        return source.apply(
            task, keys, SpillFile(directory, not store.in_files) if directory else None
        )

    if listed := listed and store.is_shared:
        kept = store.collect(made)
    else:
        kept = store.keep(made, lambda rows: rows.where(f"kind >= {Kind.REPORT:d}"), measured)
    parts = [Part(*row) for row in kept.summary]
    collected = list(records.assemble(part for part in parts if part.kind >= Kind.REPORT))
    copied = frozenset(each.block for each in collected if each.kind == Kind.COPY)
    output = Output(
        Listed(parts) if listed else Framed(kept.frame, not store.in_files, copied),
        sorted((each for each in collected if each.kind != Kind.COPY), key=attrgetter("sender")),
        [partial(store.release, kept)],
    )
    for error in (each for each in output.collected if each.kind == Kind.ERROR):
        output.release()
        raise failures.unpack(error.value)
    return output
