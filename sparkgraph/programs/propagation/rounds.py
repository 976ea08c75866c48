"""Messages on blocks for a loop that keeps its vertices in a DataFrame of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.checks import EDGE_KEYS, INTEGERS
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.ingest.snapshot import Snapshot
from sparkgraph.engine.state.store import Store
from sparkgraph.programs.propagation.blocks import (
    ENTERING,
    LEAVING,
    Blocks,
    require_plain,
    try_blocks,
)
from sparkgraph.programs.propagation.separation import NeedsJoins, Separation
from sparkgraph.settings import Settings
from sparkgraph.values.conversion import quoted

#: With no more vertices than this, building blocks costs more than it saves.
FEW_VERTICES = 1000
_DEGREES = {"src": LEAVING, "dst": ENTERING}
_DIRECTIONS = {"src": "out", "dst": "in"}


@dataclass
class Rounds:
    """The function that ``FrameStore.propagation`` gives. ``sends`` pairs sender and message."""

    store: Store
    settings: Settings
    edges: DataFrame
    sends: Sequence[tuple[str, Column]]
    combine: Column
    message: str
    vertex_count: int
    _blocks: Blocks | None = None
    _gave_up: bool = False

    def __call__(self, vertices: DataFrame) -> DataFrame | None:
        if self._gave_up or self.vertex_count <= FEW_VERTICES:
            return None
        rows = try_blocks(lambda: self._with_messages(vertices))
        self._gave_up = rows is None
        return rows

    def _with_messages(self, vertices: DataFrame) -> DataFrame:
        blocks = self._blocks = self._blocks or self._build(vertices)
        if LEAVING not in vertices.columns or ENTERING not in vertices.columns:
            # A vertex without edges must not evaluate its message, which may divide by its degree.
            silent = self._round(
                blocks, vertices.coalesce(blocks.tasks), ["false"] * len(self.sends)
            )
            vertices = self.store.keep(silent.drop(self.message)).frame
        return self._round(blocks, vertices, [f"{_DEGREES[end]} > 0" for end, _ in self.sends])

    def _round(self, blocks: Blocks, vertices: DataFrame, sending: Sequence[str]) -> DataFrame:
        """Send one round. Columns are renamed meanwhile, since one may be called ``src``."""
        own = _own(vertices)
        carried = {name: f"sparkgraph_{n}" for n, name in enumerate(own)}
        senders = vertices.selectExpr(
            *(f"{quoted(name)} AS {carried[name]}" for name in own),
            *(name for name in vertices.columns if name not in own),
            *(_whole(vertices, end) for end in sorted({end for end, _ in self.sends})),
        )
        names = [carried[name] for name in sorted(own, key=lambda name: name.lower() != "id")]
        return blocks.with_messages(senders, names, sending, self.message).selectExpr(
            *(f"{carried[name]} AS {quoted(name)}" for name in own),
            *(LEAVING, ENTERING, quoted(self.message)),
        )

    def _build(self, vertices: DataFrame) -> Blocks:
        require_plain(vertices.schema)
        kinds = {
            f.dataType
            for f in (*vertices.select("id").schema, *self.edges.select(*EDGE_KEYS).schema)
        }
        if len(kinds) > 1 or kinds.isdisjoint([*INTEGERS, T.StringType()]):
            raise NeedsJoins("the ids are not all integers of one type, or all plain strings")
        edges = self.edges.where("src IS NOT NULL AND dst IS NOT NULL")
        edges = edges.selectExpr(_whole(edges, "edge"))
        each = [
            Separation.of(
                [sent],
                self.combine,
                self.message,
                vertices.selectExpr(_whole(vertices, end)),
                edges,
            )
            for end, sent in self.sends
        ]
        separation = replace(each[0], parts=[one.parts[0] for one in each])
        ends = [end for end, _ in self.sends]
        direction = _DIRECTIONS[ends[0]] if len(set(ends)) == 1 else "all"
        routes, computed = separation.routes()
        if direction == "all":
            routes = [
                replace(r, backward=end == "dst") for r, end in zip(routes, ends, strict=True)
            ]
        edges = edges.select(*(F.col("edge")[key].alias(key) for key in EDGE_KEYS), *computed)
        snapshot = Snapshot.of(edges, EDGE_KEYS, self.store)
        inputs = Inputs(None, snapshot, False, self.settings, self.store)
        return Blocks(
            inputs, View(direction), self.store, separation, routes, len(vertices.columns)
        )


def _own(frame: DataFrame) -> list[str]:
    return [name for name in frame.columns if name not in (LEAVING, ENTERING)]


def _whole(frame: DataFrame, name: str) -> str:
    """SQL for a frame's row as a struct."""
    return f"struct({', '.join(map(quoted, _own(frame)))}) AS {name}"
