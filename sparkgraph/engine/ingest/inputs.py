"""A graph's vertices and edges as the engine holds them: evaluated once, and checked."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkgraph.engine import checks
from sparkgraph.engine.checks import EDGE_KEYS, VERTEX_KEYS
from sparkgraph.engine.ingest.guards import Guard
from sparkgraph.engine.ingest.known import Known, with_known
from sparkgraph.engine.ingest.snapshot import Snapshot
from sparkgraph.engine.shuffle.stages import Source, ToBatches
from sparkgraph.engine.state import memory
from sparkgraph.engine.state.places import Places
from sparkgraph.engine.state.small_frames import SMALL_GRAPH_ROWS, compact
from sparkgraph.engine.state.store import Kept, Store, count_rows
from sparkgraph.session import jvm
from sparkgraph.session.failures import surfacing
from sparkgraph.settings import Settings

T = TypeVar("T")


class Inputs:
    """A graph's evaluated frames, and all that runs have prepared from them.

    ``listed`` has the vertices that the user listed, and is None for a graph of edges alone.
    ``strict`` makes it an error if an edge ends at any other vertex.
    """

    def __init__(
        self,
        listed: Snapshot | None,
        edges: Snapshot,
        strict: bool,
        settings: Settings,
        store: Store,
    ) -> None:
        self.listed, self.edges, self.strict = listed, edges, strict
        self.settings, self.store, self.spark = settings, store, store.spark
        self.id_type = edges.schema["src"].dataType
        #: Held while anything that the graph keeps is being made.
        self.lock = threading.RLock()
        self._prepared: dict[Hashable, Any] = {}
        #: What the listed vertices need no check for.
        self._are_distinct = self._list_all_ends = False

    @classmethod
    def open(
        cls,
        vertices: DataFrame | None,
        edges: DataFrame,
        missing: str,
        settings: Settings,
        known: tuple[Known, Known],
        guards: Sequence[Guard] = (),
    ) -> Inputs:
        """``known`` has the facts about the vertices and about the edges."""
        store = Store(Places.find(edges.sparkSession, settings), durable=True)
        listed, room = None, partial(memory.task_bytes, store.spark, settings)
        stored = [each.stored if each.in_files or not store.in_files else None for each in known]
        all_listed = known[0].ids is not None and known[0].ids is known[1].ids
        drops = vertices is not None and missing == "drop" and not all_listed
        if vertices is not None:
            schema = vertices.schema
            listed = Snapshot(lambda: vertices, schema, VERTEX_KEYS, store, guards, room, stored[0])

        def source() -> DataFrame:
            return _between(edges, listed.rows().frame) if listed and drops else edges

        with store.part() as own:  # A result may share it.
            count = None if drops else stored[1]
            snapshot = Snapshot(source, edges.schema, EDGE_KEYS, own, guards, room, count)
        inputs = cls(listed, snapshot, listed is not None and missing == "error", settings, store)
        inputs._are_distinct, inputs._list_all_ends = known[0].distinct, all_listed or drops
        return inputs

    def prepared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Call ``make`` once for a key, and keep its value for the graph's later runs."""
        with self.lock:
            if key not in self._prepared:
                self._prepared[key] = make()
            made: T = self._prepared[key]
            return made

    def edge_count(self) -> int:
        with self.lock:
            self._check()
            return self.edges.count()

    def vertex_count(self) -> int:
        return self.vertex_rows().rows

    def edge_rows(self, to_publish: bool = False) -> Kept:
        with self.lock:
            rows = self.edges.rows(to_publish)
            self._check()
            return rows

    def vertex_rows(self, to_publish: bool = False) -> Kept:
        """Every vertex, those that only an edge names included."""
        return self.prepared("vertices", partial(self._all_vertices, to_publish))

    def published(self, keys: tuple[str, ...]) -> DataFrame:
        """The checked vertices or edges, as ``keys`` says, in a frame that outlives the graph."""

        def publish() -> DataFrame:
            are_edges = keys == EDGE_KEYS
            kept = (self.edge_rows if are_edges else self.vertex_rows)(to_publish=True)
            snapshot = self.edges if are_edges else self.listed
            is_given = snapshot and snapshot.stored is not None and kept is snapshot.rows()
            frame = kept.frame if is_given else self.store.publish(kept)
            ids = self.prepared("ids", object)
            known = Known(keys, ids, True, kept.rows, self.store.publishes_files)
            return with_known(frame, known)

        return self.prepared(("published", keys), publish)

    def degree_rows(self) -> Kept:
        """``id``, ``out_degree`` and ``in_degree`` of each end of an edge, counted in the JVM."""

        def summary(frame: DataFrame) -> DataFrame:
            size = F.coalesce(F.sum(F.octet_length(F.col("id").cast("string"))), F.lit(0))
            largest = F.coalesce(F.max(F.col("out_degree") + F.col("in_degree")), F.lit(0))
            return self._compact(frame, listed=False).agg(
                F.count("*").alias("rows"), size.alias("id_bytes"), largest.alias("largest")
            )

        def count() -> Kept:
            sums = F.sum("leaving").alias("out_degree"), F.sum("entering").alias("in_degree")
            edges = self.edges.rows().frame  # Reading it twice is quicker than stack.
            ends = edges.selectExpr("src AS id", "1 AS leaving", "0 AS entering")
            ends = ends.union(edges.selectExpr("dst", "0", "1"))
            return self.store.keep(
                self._compact(ends, listed=False).groupBy("id").agg(*sums), summary
            )

        return self.prepared("degrees", count)

    def fingerprint(self, vertex_columns: Sequence[str], edge_columns: Sequence[str]) -> object:
        """A digest of the graph with some of its columns, by which a checkpoint is recognised."""

        def take() -> object:
            listed = self.listed and self.listed.fingerprint(vertex_columns)
            return listed, self.edges.fingerprint(edge_columns), self.strict

        return self.prepared(("fingerprint", tuple(vertex_columns), tuple(edge_columns)), take)

    def with_values(self, vertex: Column, edge: Column | None, store: Store) -> Inputs:
        """The same graph with a computed column ``value``, for as long as ``store`` is open."""
        vertices = self.vertex_rows().frame.select("id", vertex.alias("value"))
        edges = self.edges
        if edge is not None:
            rows = self.edge_rows().frame.select(*EDGE_KEYS, edge.alias("value"))
            edges = Snapshot.of(rows, EDGE_KEYS, store)
        return self.with_vertices(vertices, store, edges)

    def with_edges(self, edges: DataFrame, store: Store) -> Inputs:
        """The graph with the edge columns of a frame of the same edges, kept in ``store``."""
        return self._derived(self.listed, Snapshot.of(edges, EDGE_KEYS, store), self.strict, store)

    def with_vertices(
        self, vertices: DataFrame, store: Store, edges: Snapshot | None = None
    ) -> Inputs:
        """The graph with the vertex columns of a frame of all vertices, kept in ``store``."""
        listed = Snapshot.of(vertices, VERTEX_KEYS, store)
        return self._derived(listed, edges or self.edges, True, store)

    def within(self, store: Store) -> Inputs:
        """The same graph, whose blocks are kept in ``store`` and released with it."""
        return self._derived(self.listed, self.edges, self.strict, store)

    def with_result(self, schema: StructType, source: Source, batches: ToBatches) -> Inputs:
        """The graph with a run's result as its edges, and only the vertex columns of ``schema``."""
        assert self.listed is not None
        edges = self.edges.refilled(source, batches)
        inputs = self._derived(self.listed.narrowed(schema), edges, self.strict, self.store)
        inputs._prepared["check"] = False  # The run has checked the vertices, and named no others.
        return inputs

    def _derived(
        self, listed: Snapshot | None, edges: Snapshot, strict: bool, store: Store
    ) -> Inputs:
        """Inputs that share a snapshot with these, and so their lock."""
        inputs = Inputs(listed, edges, strict, self.settings, store)
        inputs.lock = self.lock
        return inputs

    @cached_property
    def cores(self) -> int:
        return jvm.task_slots(self.spark)

    def row_count(self) -> int:
        """How many edges and listed vertices there are. It does not check them."""
        return self.edges.count() + (self.listed.count() if self.listed else 0)

    def _compact(self, frame: DataFrame, listed: bool = True) -> DataFrame:
        """Put a small graph's frame in one partition, so that grouping it takes no shuffle."""
        return compact(frame, self.row_count() if listed else self.edges.count(), SMALL_GRAPH_ROWS)

    def _ends(self) -> DataFrame:
        """A column ``id`` that names every end of an edge, from the form that is quickest."""
        counted: Kept | None = self._prepared.get("degrees")
        ends = self.edges.ids() if counted is None else counted.frame.select("id")
        return self._compact(ends, listed=False)

    def _all_vertices(self, to_publish: bool) -> Kept:
        keep = partial(self.store.keep, summary=self._count, to_publish=to_publish)
        if self.listed is None:
            return keep(self._ends().distinct())
        listed = self.listed.rows(to_publish)
        if not self._check():
            return listed
        created = self._ends().distinct().join(listed.frame, "id", "left_anti")
        return keep(listed.frame.unionByName(created, allowMissingColumns=True))

    def _count(self, vertices: DataFrame) -> DataFrame:
        return count_rows(self._compact(vertices))

    def _check(self) -> bool:
        """Look for repeated and missing vertices in the JVM, as building a block does in Python.

        Returns whether some end of an edge is not listed.
        """
        listed = self.listed
        return listed is not None and self.prepared("check", lambda: self._compare(listed))

    def _compare(self, listed: Snapshot) -> bool:
        mentions = listed.rows().frame.select("id", F.lit(1).alias("listed"))
        if not self._list_all_ends:
            mentions = mentions.union(self._ends().select("id", F.lit(0).alias("listed")))
        else:
            self.edges.count()  # Which evaluates the edges, and so looks for null ids.
            if self._are_distinct:
                return False
        counts = self._compact(mentions).groupBy("id").agg(F.sum("listed").alias("listed"))
        first = [
            F.min(F.when(test, F.col("id"))) for test in (counts.listed > 1, counts.listed == 0)
        ]
        with surfacing():
            [(repeated, unlisted)] = counts.where(counts.listed != 1).agg(*first).collect()
        if repeated is not None:
            raise checks.repeated_vertex(repr(repeated))
        if unlisted is not None and self.strict:
            raise checks.missing_vertex(repr(unlisted))
        return unlisted is not None


def _between(edges: DataFrame, vertices: DataFrame) -> DataFrame:
    """The edges with both ends listed, and those with a null end, which are an error."""
    known = vertices.select("id").distinct()
    for key in EDGE_KEYS:
        edges = edges.join(
            known.toDF(f"sparkgraph_{key}"), F.col(key) == F.col(f"sparkgraph_{key}"), "left"
        )
    listed = F.col("sparkgraph_src").isNotNull() & F.col("sparkgraph_dst").isNotNull()
    kept = edges.where(listed | F.col("src").isNull() | F.col("dst").isNull())
    return kept.drop("sparkgraph_src", "sparkgraph_dst")
