"""The block plan: into how many blocks and tasks a graph is cut for a kernel."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from sparkgraph.engine.blocks import hubs
from sparkgraph.engine.blocks.builder import Builder
from sparkgraph.engine.blocks.chunks import CHUNK_BYTES
from sparkgraph.engine.blocks.partitioner import RangePartitioner
from sparkgraph.engine.bsp.kernel import Demands
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.shuffle.stages import Records
from sparkgraph.engine.state import memory
from sparkgraph.session import jvm

# At the peak of a task: an edge's ends and the arrays that sort them; an id's rank and degrees in
# each chunk that names it; and a vertex's degrees, position, state and messages.
_EDGE_BYTES, _NAME_BYTES, _VERTEX_BYTES = 20, 16, 112
_ENDS_BYTES = 8
#: The two directions of an edge are cut from one copy of its ends.
_SHARED_BYTES = 4
#: The samples cannot tell smaller degrees.
_LEAST_HUB_EDGES = 20_000
#: A task works on blocks one after the other. Few tasks start quickly, and are placed evenly.
BLOCKS_PER_TASK = 4
#: Work that can be dealt out gets a block for each so many visits to an edge, up to one a core.
VISITS_PER_BLOCK = 100_000_000


@dataclass
class BlockPlan:
    """How one view of a graph becomes blocks: its chunks, their builder, and how many tasks.

    ``room`` is the bytes that a task may hold, and ``cores`` those of a task that works alone.
    """

    chunks: Records
    first_chunk: int
    builder: Builder
    tasks: int
    room: int
    cores: int

    @classmethod
    def of(cls, inputs: Inputs, work: Demands) -> BlockPlan:
        view, edges, listed = work.view, inputs.edges, inputs.listed
        with inputs.lock:
            edge_types = edges.types(view.edge_columns)
            vertex_types = listed.types(view.vertex_columns) if listed else {}
            chunks, numbers = edges.chunks(view.edge_columns), list(edges.summaries())
            if listed is not None:
                chunks += listed.chunks(view.vertex_columns)
                numbers += listed.summaries()
            load = Load.of(inputs, work)
        budget = memory.task_bytes(inputs.spark, inputs.settings, load.whole)
        blocks = inputs.settings.blocks or memory.finer() * _count(inputs, work, load, budget)
        # A hub's mirrors alone must not fill a block.
        fitting = budget // 4 // max(1, work.mirror_bytes)
        hub_edges = min(hubs.HUB_EDGES, max(fitting, _LEAST_HUB_EDGES))
        samples = [[s.sample for s in e.summaries().values()] if e else [] for e in (edges, listed)]
        partitioner = inputs.prepared(
            ("partitioner", blocks, hub_edges),
            lambda: RangePartitioner.of(
                samples[0], samples[1], edges.arrow.types[0], blocks, hub_edges
            ),
        )
        if not work.spreads_hubs:
            partitioner = replace(partitioner, hubs=partitioner.hubs[:0])
        builder = Builder(view, partitioner, vertex_types, edge_types, inputs.strict)
        wanted = load.blocks(budget) / BLOCKS_PER_TASK
        tasks = 1 if blocks == 1 else _round_up(wanted, inputs.cores)
        room = budget // memory.finer()
        if inputs.settings.blocks:  # As in any plan, a block takes half the room of a task.
            room = min(room, 2 * max(load.whole // blocks, memory.LEAST_TASK_BYTES))
        cores = jvm.local_cores(inputs.spark) or 1
        return cls(chunks, min(numbers, default=0), builder, tasks, room, cores)


def _count(inputs: Inputs, work: Demands, load: Load, budget: int) -> int:
    """How many blocks a graph needs, or is worth."""
    if load.whole > budget:
        return _round_up(load.blocks(budget), inputs.cores)
    worth = int(min(work.passes, load.vertices) * load.rows // VISITS_PER_BLOCK)
    return min(worth, inputs.cores) if worth > 1 else 1


@dataclass(frozen=True)
class Load:
    """A graph's estimated bytes: ``shared`` out among its blocks, and for each mirror in one.

    ``rows`` counts its edges and listed vertices.
    """

    shared: int
    mirror_bytes: int
    vertices: int
    rows: int

    @classmethod
    def of(cls, inputs: Inputs, work: Demands) -> Load:
        view, rows = work.view, inputs.edges.count()
        parts = [inputs.edges.sizes(view.edge_columns if view.refined_bytes is None else ())]
        stored = parts[0].bytes + rows * (view.refined_bytes or 0)
        ways = 2 if view.direction in ("all", "undirected") else 1
        if view.direction == "none":  # No edge is kept, but one task should not read too many.
            size = max(0, rows * _ENDS_BYTES - CHUNK_BYTES)
        else:
            size = rows * (_EDGE_BYTES + work.edge_bytes)
        size = (size + 2 * stored) * ways - rows * _SHARED_BYTES * (ways - 1)
        rows *= ways
        if inputs.listed is not None:
            parts.append(inputs.listed.sizes(view.vertex_columns))
            size, rows = size + 2 * parts[1].bytes, rows + inputs.listed.count()
        vertices = max(part.distinct for part in parts)
        size += sum(part.named for part in parts) * _NAME_BYTES
        size += vertices * (_VERTEX_BYTES + work.vertex_bytes)
        return cls(size, work.mirror_bytes, vertices, max(rows, vertices))

    @property
    def whole(self) -> int:
        """What the graph takes as one block."""
        return self.shared + self.vertices * self.mirror_bytes

    def blocks(self, budget: int) -> float:
        """How many blocks it takes for each to fit half the budget. Its records need the rest.

        A block has at most a mirror for each of its edges, and at most all vertices.
        """
        room, all_mirrored = budget / 2, self.vertices * self.mirror_bytes
        by_edges = (self.shared + self.rows * self.mirror_bytes) / room
        by_vertices = self.shared / (room - all_mirrored) if all_mirrored < room else math.inf
        return min(by_edges, by_vertices)


def _round_up(count: float, cores: int) -> int:
    return max(1, math.ceil(count / cores)) * cores
