"""One evaluation of a user's frame, kept as Spark rows, as chunks for Python, or as both."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.engine import checks
from sparkgraph.engine.ingest import packing
from sparkgraph.engine.ingest.guards import Guard, run_guards
from sparkgraph.engine.ingest.packing import Sizes, Summary
from sparkgraph.engine.ingest.reading import ChunkReader
from sparkgraph.engine.shuffle.records import Kind
from sparkgraph.engine.shuffle.stages import Output, Records, Source, ToBatches
from sparkgraph.engine.state import fingerprints, memory
from sparkgraph.engine.state.small_frames import SMALL_GRAPH_ROWS, compact
from sparkgraph.engine.state.store import Kept, Store
from sparkgraph.errors import ArgumentError
from sparkgraph.session import estimates
from sparkgraph.session.failures import surfacing
from sparkgraph.session.releases import when_collected
from sparkgraph.values.conversion import arrow_type, column, is_plain, nullable

Form = TypeVar("Form", Kept, Output)

_TASK_ROWS = 100_000


class Snapshot:
    """A graph's own copy of its vertices or of its edges.

    The form that is needed first is made from the user's frame, and the other from the first, so
    both hold the same rows even if the frame is not repeatable.

    The ``guards`` run once the user's frame has been evaluated, or has failed to. A frame that
    another graph has published is not copied as rows: ``stored`` is then its number of rows.
    """

    def __init__(
        self,
        source: Callable[[], DataFrame],
        schema: T.StructType,
        keys: Sequence[str],
        store: Store,
        guards: Sequence[Guard] = (),
        task_bytes: Callable[[], int] = lambda: memory.TASK_BYTES,
        stored: int | None = None,
    ) -> None:
        self.schema, self.keys, self.stored = schema, tuple(keys), stored
        self._source, self._store, self._guards = source, store, guards
        self._task_bytes = task_bytes
        self._plain = T.StructType(
            [T.StructField(f.name, nullable(f.dataType)) for f in schema if is_plain(f.dataType)]
        )
        self.arrow = pa.schema(arrow_type(self._plain))
        self._names = self._plain.names[len(keys) :]
        self._rows: Kept | None = None
        self._chunks: Output | None = None

    @classmethod
    def of(cls, frame: DataFrame, keys: Sequence[str], store: Store) -> Snapshot:
        return cls(lambda: frame, frame.schema, keys, store)

    def narrowed(self, schema: T.StructType) -> Snapshot:
        """A snapshot that shares this one's rows, with only the leading columns, ``schema``."""
        narrow = Snapshot(self._source, schema, self.keys, self._store, (), self._task_bytes)
        narrow._chunks = self._packed()
        if self._rows is not None:
            narrow._rows = Kept(self._rows.summary)
            narrow._rows.frame = self._rows.frame.select([column(name) for name in schema.names])
        return narrow

    def refilled(self, source: Source, batches: ToBatches) -> Snapshot:
        """A snapshot of the same columns that holds a run's result, which skips Spark's rows."""
        other, read = copy.copy(self), source.read
        other._rows = other.stored = None
        other._chunks = self._reader().from_tasks(source.frame, lambda given: batches(read(given)))
        return other

    def count(self) -> int:
        if self.stored is not None:
            return self.stored
        return self._rows.rows if self._rows else sum(s.rows for s in self.summaries().values())

    def rows(self, to_publish: bool = False) -> Kept:
        if self._rows is None and self.stored is not None:
            self._rows = Kept([Row(rows=self.stored)], lasts=True)
            self._rows.frame = self._source()
        if self._rows is None:
            self._rows = self._evaluate(partial(self._keep_rows, to_publish))
        return self._rows

    def frame(self, columns: Sequence[str]) -> DataFrame:
        """The ids and some columns, for one reading. No copy of the rows is kept for it."""
        if self._rows is None:
            self._packed()  # Which keeps the rows too, if chunks cannot hold all columns.
        frame = self._unpacked(columns) if self._rows is None else self._rows.frame
        return frame.select([column(name) for name in (*self.keys, *columns)])

    def publish_later(self) -> Callable[[], DataFrame]:
        """A function that publishes the rows, once. Until then they outlast their graph."""
        close = self._store.share()

        def publish() -> DataFrame:
            frame = self.frame(self.schema.names[len(self.keys) :])
            frame = self._store.publish(frame, self.count())
            if finalizer.detach():
                close()
            return frame

        finalizer = when_collected(publish, close)
        return publish

    def fingerprint(self, columns: Sequence[str]) -> tuple[object, ...]:
        """A digest of the ids and some columns, which does not depend on the rows' order."""
        frame = self.frame(columns)
        with surfacing():
            return frame.schema.simpleString(), *fingerprints.of_rows(frame).collect()[0]

    def ids(self) -> DataFrame:
        """A column ``id`` that holds each id at least once."""
        if self._rows is not None:
            return self._rows.frame.select(F.explode(F.array(*self.keys)).alias("id"))
        schema = T.StructType([T.StructField("id", self.schema.fields[0].dataType)])
        named = self._packed().records.select(kind=[Kind.CHUNK], sender=[packing.IDS])
        return estimates.of_size(
            self._spread(named).map(packing.unpack_ids, schema), self.sizes([]).named
        )

    def chunks(self, columns: Sequence[str]) -> Records:
        """The chunks' records, with those of some columns."""
        wanted = [
            packing.IDS,
            packing.KEYS,
            *(packing.FIRST_COLUMN + self._index(n) for n in columns),
        ]
        return self._packed().records.select(kind=[Kind.CHUNK], sender=wanted)

    def summaries(self) -> dict[int, Summary]:
        """The summary of each chunk, by the chunk's number."""
        return {each.block: each.value for each in self._packed().collected}

    def sizes(self, columns: Sequence[str]) -> Sizes:
        return Sizes.of(self.summaries().values(), columns)

    def types(self, columns: Sequence[str]) -> dict[str, pa.DataType]:
        return {name: self.arrow.types[len(self.keys) + self._index(name)] for name in columns}

    def _index(self, name: str) -> int:
        if name not in self._names:
            raise ArgumentError(
                f"Column {name!r} is of type {self.schema[name].dataType.simpleString()}, which "
                "cannot be handed to Python. Cast it, or write the program as a Program of Columns."
            )
        return self._names.index(name)

    def _packed(self) -> Output:
        if self._chunks is None:
            if len(self._plain) < len(self.schema):
                self.rows()
            self._chunks = self._evaluate(self._keep_chunks)
        return self._chunks

    def _evaluate(
        self, keep: Callable[[], tuple[Form, dict[str, int], Callable[[], None]]]
    ) -> Form:
        """Make one form, and check it. ``keep`` also gives its null ids by key, and its release."""
        guards = () if self._rows or self._chunks else self._guards
        with ExitStack() as on_failure:
            try:
                form, nulls, release = keep()
                on_failure.callback(release)
                for key in filter(nulls.get, self.keys):
                    raise checks.null_ids(key, nulls[key])
            except Exception:
                run_guards(guards)
                raise
            run_guards(guards)
            on_failure.pop_all()
        return form

    def _keep_rows(self, to_publish: bool) -> tuple[Kept, dict[str, int], Callable[[], None]]:
        frame = self._source() if self._chunks is None else self._unpacked(self._names)
        nulls = [F.count_if(F.col(key).isNull()).alias(key) for key in self.keys]

        def summary(rows: DataFrame) -> DataFrame:
            rows = rows if self._chunks is None else compact(rows, self.count(), SMALL_GRAPH_ROWS)
            return rows.agg(F.count("*").alias("rows"), *nulls)

        kept = self._store.keep(frame, summary, to_publish=to_publish)
        return kept, kept.summary[0].asDict(), partial(self._store.release, kept)

    def _keep_chunks(self) -> tuple[Output, dict[str, int], Callable[[], None]]:
        reader = self._reader()
        if self._rows is None:
            output = reader.from_files(frame := self._source()) or reader.from_rows(frame)
        else:
            output = reader.from_rows(self._rows.frame)
        nulls = {key: sum(each.nulls[key] for each in output.reports) for key in self.keys}
        return output, nulls, output.release

    def _reader(self) -> ChunkReader:
        return ChunkReader(self._store, self.keys, self.arrow, self._task_bytes())

    def _unpacked(self, columns: Sequence[str]) -> DataFrame:
        schema = T.StructType([self._plain[name] for name in (*self.keys, *columns)])
        unpack = partial(packing.unpack, columns, pa.schema(arrow_type(schema)))
        return estimates.of_size(
            self._spread(self.chunks(columns)).map(unpack, schema), self.count()
        )

    def _spread(self, records: Records) -> Source:
        """Read chunks in as many tasks as made them, or in fewer if those would be tiny."""
        makers = {number >> 32 for number in self.summaries()}
        tasks = min(len(makers) or 1, 1 + self.count() // _TASK_ROWS)
        return records.source(self._store.spark, tasks)
