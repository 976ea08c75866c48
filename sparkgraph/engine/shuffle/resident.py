"""Spark's shuffle takes records to their blocks, which stay resident on the executors."""

from __future__ import annotations

import functools
import logging
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sparkgraph.engine.shuffle import stages
from sparkgraph.engine.shuffle.exchange import OnSpark, Work, each_block
from sparkgraph.engine.shuffle.local_copies import BUILT, LocalCopies
from sparkgraph.engine.shuffle.records import Kind
from sparkgraph.engine.shuffle.stages import Framed, Output, Records, Source
from sparkgraph.engine.state.store import Store
from sparkgraph.session import jvm
from sparkgraph.session.workers import in_python

log = logging.getLogger("sparkgraph")

#: After so many stages in a row that missed over this share of the blocks, blocks are joined in.
MAX_MISSING_STAGES, MISSED_SHARE = 3, 0.1
#: A smaller state is shuffled so quickly that a local copy would not be worth the risk of a miss.
LARGE_STATE = 4 << 20
#: Each join multiplies Spark's estimate of the records' size, so every so often it is measured.
MEASURE_EVERY = 64
#: How long closing a graph waits for its copies to be removed, on a cluster that may be busy.
REMOVAL_SECONDS = 5
_KEYS_TRIED = 40


class Residence:
    """Where a graph's blocks have local copies.

    ``anchors`` is a tiny cached frame with a row for each key. Spark sends a task that joins it to
    the executor that caches its partition, which is where that partition's blocks were built.
    """

    def __init__(self, store: Store, blocks: int, tasks: int) -> None:
        self.copies, self.placed = LocalCopies(uuid.uuid4().hex, LARGE_STATE), set(BUILT)
        self.missing_stages, self._has_missed = 0, False
        # A partition's keys come from one task. Else all would prefer the host that made the most.
        keys = (_KEYS_TRIED + 1) * blocks
        frame = store.spark.range(0, tasks * keys, 1, tasks).where(
            f"pmod(hash(int(id % {keys})), {tasks}) = id DIV {keys} AND '{self.copies.name}' != ''"
        )
        kept = store.cache(frame.selectExpr(f"int(id % {keys}) AS key").repartition(tasks, "key"))
        self.anchors, self._tasks = kept.frame, tasks
        kept.releases.append(self._remove_copies)

    def join(self, records: Records) -> Source:
        """The records, each block's together, in the task that prefers the block's executor."""
        # A bare shuffle read has a locality of its own, which a filter above it hides. Spark then
        # asks the left side of a sort-merge join first, and can spill the right one.
        shuffled = stages.frame_of(records).repartition(self._tasks, "key")
        shuffled = shuffled.where("spark_partition_id() >= 0")
        return Source(self.anchors.join(shuffled.hint("merge"), "key"))

    def note(self, missed: int, blocks: int) -> None:
        """Count a stage in which ``missed`` of the blocks had no local copy."""
        self.missing_stages = self.missing_stages + 1 if missed > MISSED_SHARE * blocks else 0
        if missed:
            self._has_missed = True
            log.info("Sending %d of %d blocks again: no local copy was found", missed, blocks)

    def _remove_copies(self) -> None:
        def remove() -> None:
            with suppress(Exception):  # They also go with their executor, or to make room.
                spark, frame = self.anchors.sparkSession, self.anchors
                jvm.describe_jobs(spark, "sparkgraph close: removing local copies of blocks")
                if self._has_missed:  # No call reaches every executor, but so many tasks should.
                    tasks = 4 * jvm.task_slots(spark)
                    frame = frame.union(spark.range(0, tasks, 1, tasks).selectExpr("int(id)"))
                in_python(frame, self.copies.remove, "key int").collect()

        thread = threading.Thread(target=remove, name="sparkgraph-remove", daemon=True)
        thread.start()
        thread.join(REMOVAL_SECONDS)


@dataclass
class Shuffle(OnSpark):
    """Exchanges records by Spark's shuffle.

    Without a ``residence``, or when misses are frequent, blocks travel with the records.
    """

    residence: Residence | None = None
    _joins: int = field(default=0, init=False)

    def send(self, work: Work, given: Records) -> Output:
        source, task = given.source(self.store.spark, self.tasks), partial(each_block, work)
        if self.store.is_shared:  # Spill files need an owner.
            return self._stage(source, task)
        return Output(Framed(source.apply(task, join_keys(self.blocks, self.tasks))))

    def run(
        self, work: Work, given: Records, needs: Sequence[Kind] = (), final: bool = False
    ) -> Output:
        residence = self.residence
        if residence is None or residence.missing_stages >= MAX_MISSING_STAGES:
            source = self._with(given, needs).source(self.store.spark, self.tasks, regroup=True)
            return self._complete(self._stage(source, partial(each_block, work), final))
        self._joins += 1
        measured = final or self._joins % MEASURE_EVERY == 0
        assert isinstance(given, Framed)
        task = partial(each_block, partial(residence.copies.around, work, needs))
        unplaced = [kind for kind in needs if kind not in residence.placed]
        # Where tasks stray, blocks soon have a copy on each executor, but a state never has.
        sent = given if residence.missing_stages else given.without_copied()
        output = self._stage(residence.join(self._with(sent, unplaced)), task, measured)
        residence.placed.update(unplaced)
        missed = [each.block for each in output.collected if each.kind == Kind.MISS]
        residence.note(len(missed), self.blocks)
        if missed:
            again = self._with(given, needs).select(block=missed)
            rest = self._stage(residence.join(again), task, measured)
            output.records += rest.records
            output.collected = sorted(output.collected + rest.collected, key=lambda r: r.sender)
            output.releases += rest.releases
        return self._complete(output)

    def restore(self, saved: Records) -> Output:
        return self._stage(saved.source(self.store.spark, self.tasks), iter)

    def _with(self, given: Records, kinds: Sequence[Kind]) -> Records:
        return given + self.stored.select(kind=kinds) if kinds else given

    def _stage(self, source: Source, task: stages.Task, measured: bool = False) -> Output:
        keys = join_keys(self.blocks, self.tasks)
        return stages.run(self.store, source, task, keys, listed=False, measured=measured)


@functools.cache
def join_keys(blocks: int, partitions: int) -> tuple[int, ...]:
    """A key for each block, which Spark's hashing sends to partition ``block % partitions``.

    Block numbers themselves would collide. Only the balance of the tasks depends on this.
    """

    def rotate(x: Any, bits: int) -> Any:
        return (x << np.uint32(bits)) | (x >> np.uint32(32 - bits))

    # Murmur3 of a 32-bit integer, with Spark's seed.
    u, tried = np.uint32, _KEYS_TRIED * blocks
    h = rotate(np.arange(tried, dtype=u) * u(0xCC9E2D51), 15) * u(0x1B873593)
    h = (rotate(h ^ u(42), 13) * u(5) + u(0xE6546B64)) ^ u(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        h = (h ^ (h >> u(shift))) * u(factor)
    keys, landed = np.arange(tried, tried + blocks), h.view(np.int32) % partitions
    for partition in range(partitions):
        own = keys[partition::partitions]
        found = np.flatnonzero(landed == partition)[: len(own)]
        own[: len(found)] = found
    return tuple(keys.tolist())
