"""Runs a kernel on a graph: in one task if the graph fits, and else block by block."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from pyspark.sql import DataFrame

from sparkgraph.engine.blocks.partitioner import RangePartitioner
from sparkgraph.engine.blocks.routing import Layout
from sparkgraph.engine.bsp import lone_block
from sparkgraph.engine.bsp.building import build_blocks
from sparkgraph.engine.bsp.kernel import Kernel, WiderThanPlanned, freeze
from sparkgraph.engine.bsp.plan import BlockPlan
from sparkgraph.engine.bsp.results import Finished
from sparkgraph.engine.bsp.supersteps import BlockSupersteps
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Progress, Rules
from sparkgraph.engine.shuffle.exchange import ByReference, OnSpark
from sparkgraph.engine.shuffle.records import Kind
from sparkgraph.engine.shuffle.resident import Residence, Shuffle
from sparkgraph.engine.shuffle.stages import Framed, frame_of
from sparkgraph.engine.state import memory
from sparkgraph.engine.state.checkpoints import Checkpoints, Saved
from sparkgraph.engine.state.store import Store
from sparkgraph.result import Result
from sparkgraph.session.activity import describe

T = TypeVar("T")

#: The driver can pass on the references to all the messages between this many blocks.
FEW_BLOCKS = 32


def run(inputs: Inputs, kernel: Kernel, rules: Rules) -> Result[DataFrame]:
    progress, vertices = complete(inputs, kernel, rules)
    return progress.result(vertices, rules)


def complete(inputs: Inputs, kernel: Kernel, rules: Rules) -> tuple[Progress, DataFrame]:
    """Run until the program ends or meets a limit. Give how far it came, and the blocks' rows."""

    def publish(finished: Finished, store: Store, tasks: int) -> DataFrame:
        return finished.publish(store, tasks, finished.columns(inputs.id_type, kernel))

    return deliver(inputs, kernel, rules, publish)


def deliver(
    inputs: Inputs, kernel: Kernel, rules: Rules, keep: Callable[[Finished, Store, int], T]
) -> tuple[Progress, T]:
    """Run a kernel to its end. ``keep`` gets the blocks' tables, the store and the task count."""
    freeze((kernel, rules), "The program")  # It should fail before the graph is read.
    view = kernel.view
    describe("reading the graph")
    plan = BlockPlan.of(inputs, kernel)
    graph = partial(inputs.fingerprint, view.vertex_columns, view.edge_columns)
    settings = inputs.settings if kernel.resumable else replace(inputs.settings, checkpoint=None)
    checkpoints = Checkpoints.open(inputs.store, settings, graph, (kernel, rules))
    while True:
        kernel.room, kernel.cores = plan.room, plan.cores
        pickled = freeze((kernel, rules), "The program")
        try:
            attempt = partial(_attempt, inputs, plan, kernel, rules, pickled, checkpoints, keep)
            return checkpoints.with_recovery(attempt)
        except WiderThanPlanned as wider:
            [kernel.mirror_bytes] = wider.args
            plan = BlockPlan.of(inputs, kernel)


def _attempt(
    inputs: Inputs,
    plan: BlockPlan,
    kernel: Kernel,
    rules: Rules,
    pickled: bytes,
    checkpoints: Checkpoints,
    keep: Callable[[Finished, Store, int], T],
    store: Store,
) -> tuple[Progress, T]:
    """One try at a run, from the latest checkpoint or the start, to what ``keep`` gives."""
    if checkpoints.latest is not None:  # Its state fits only the blocks that it was made for.
        partitioner = checkpoints.latest.notes[0]
        if memory.finer() > 1 and partitioner.blocks < plan.builder.partitioner.blocks:
            checkpoints.latest = None
        else:
            plan = replace(plan, builder=replace(plan.builder, partitioner=partitioner))
    partitioner = plan.builder.partitioner
    if partitioner.blocks == 1:
        progress, finished = lone_block.run(plan, pickled, store, checkpoints)
        return progress, keep(finished, store, 1)
    exchange, layout = built_blocks(inputs, plan)
    steps = _Resumable(replace(exchange, store=store), layout, kernel, pickled)
    steps.partitioner = partitioner
    progress = checkpoints.run(steps, rules)
    describe("making the result")
    return progress, keep(steps.finish(), store, exchange.tasks)


def built_blocks(inputs: Inputs, plan: BlockPlan) -> tuple[OnSpark, Layout]:
    """The blocks of a plan, which the graph keeps for its later runs."""
    key = plan.builder.view, plan.builder.partitioner.key
    return inputs.prepared(key, partial(_build, inputs, plan))


def _build(inputs: Inputs, plan: BlockPlan) -> tuple[OnSpark, Layout]:
    describe("building blocks")
    blocks = plan.builder.partitioner.blocks
    tasks = min(blocks, max(plan.tasks, inputs.cores))
    with inputs.store.part() as store:
        if store.is_shared and blocks <= FEW_BLOCKS:
            exchange: OnSpark = ByReference(store, blocks, blocks)
        else:
            stays = not store.is_shared and store.can_cache
            residence = Residence(store, blocks, tasks) if stays else None
            exchange = Shuffle(store, blocks, tasks, residence=residence)
        return exchange, build_blocks(exchange, plan.builder, plan.chunks, plan.first_chunk)


class _Resumable(BlockSupersteps):
    """Supersteps whose state can be saved in a checkpoint."""

    exchange: OnSpark
    partitioner: RangePartitioner

    def save(self) -> tuple[DataFrame, Any]:
        store = self.exchange.store
        records = self.output.records.select(kind=[Kind.STATE, Kind.MESSAGES])
        if store.is_shared:  # The records only refer to spill files, so their values are copied.
            rows = records.source(store.spark, self.exchange.tasks).apply()
        else:
            rows = frame_of(records)
        return rows, (self.partitioner, self.output.collected)

    def resume(self, saved: Saved) -> None:
        self.output = self.exchange.restore(Framed(saved.rows))
        self.output.collected = saved.notes[1]
