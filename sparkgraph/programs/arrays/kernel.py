"""Runs an array program on one block."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp.kernel import Gathered, Kernel, Scattered, Step, WiderThanPlanned
from sparkgraph.engine.loop import Totals
from sparkgraph.errors import ProgramError
from sparkgraph.programs.aggregators import merge_all
from sparkgraph.programs.arrays import positions, scatter
from sparkgraph.programs.arrays.hubs import HubState, stand_in
from sparkgraph.programs.arrays.scatter import MessageBatch
from sparkgraph.programs.arrays.state import (
    ArrayState,
    Updated,
    fitted_to,
    result_column,
    rows_differ,
    unmasked,
)
from sparkgraph.programs.arrays.views import ALL, Rows, Vertices, masked_rows, per_row
from sparkgraph.programs.base import require_distinct, require_state
from sparkgraph.programs.combine import Messages, neutral
from sparkgraph.programs.sources import Sources
from sparkgraph.values.arrays import Array

_BEFORE = Step(0, {})
#: Every block plan allows for states of this size, and leaves this much room in a block.
_NARROW_BYTES, _SPARE_BYTES = 64, 64 << 20
#: A superstep holds about so many times a state's size for each master and mirror.
_COPIES = 4
_TRIED_VERTICES = 256


class Definition(scatter.Scattering, Protocol):
    """What the kernel needs of an ``ArrayProgram``."""

    initial: Callable[..., Any]
    gather: Callable[..., Any]
    changed: Callable[..., Any] | None
    result: Callable[..., Any] | None
    aggregators: dict[str, Any]
    references: tuple[str, ...]


class ArrayKernel(Kernel):
    """Runs an ``ArrayProgram``. An empty block has no state, so no function meets empty arrays."""

    spreads_hubs = True

    def __init__(self, program: Definition, view: View, sources: Sources | None) -> None:
        self.program, self.view, self.sources = program, view, sources
        self.references = program.references

    def start(self, block: Block) -> Gathered:
        given = {} if self.sources is None else {"source": self.sources.within(block)}
        if not len(block) and block.vertex_count:
            return Gathered(None)
        self._require_room(block, given)
        made = require_state(self.program.initial(Vertices(block, given, _BEFORE)), "initial")
        if self.program.result is None:
            require_distinct(made, "state columns")
        columns = {
            name: np.array(unmasked(v, len(block), name, "initial")) for name, v in made.items()
        }
        everyone = self.sources is None or self.program.active == "all"
        senders = None if everyone else np.flatnonzero(given["source"])
        state = ArrayState(columns, given, senders)
        if positions.are_confusable(block):
            state.origins = {name: positions.origin_of(v) for name, v in made.items()}
        return self._gathered(block, state, 0, _BEFORE)

    def _require_room(self, block: Block, given: dict[str, Array]) -> None:
        """Measure the state of a few vertices, and ask for smaller blocks if all would not fit."""
        if len(block.edges.positions) <= _TRIED_VERTICES:
            return
        state = {}
        with suppress(Exception):  # The call for all vertices raises it again.
            few = np.arange(min(len(block), _TRIED_VERTICES))
            made = self.program.initial(Vertices(block, given, _BEFORE, few))
            state = {name: np.asarray(values) for name, values in made.items()}
        width = scatter.width_of(block, state)
        unplanned = (_COPIES * width - self.mirror_bytes) * len(block.edges.positions)
        if width > _NARROW_BYTES and unplanned > _SPARE_BYTES:
            raise WiderThanPlanned(_COPIES * width)

    def scatter(self, block: Block, state: ArrayState | None, step: Step) -> Scattered:
        sent = []
        if state is not None:
            senders = np.arange(len(block)) if state.senders is None else state.senders
            sent.append(scatter.send(self.program, block, state.readable, senders, step))
        if (hubs := block.edges.hubs) is not None and step.hubs:
            theirs = stand_in(block, hubs, step.hubs)
            sent.append(scatter.send(self.program, *theirs, step, only_edges=True))
        if not (made := [each for each in sent if each is not None]):
            return Scattered({})
        whole = scatter.join(self.program.combine, made, block.vertex_count)
        messages, is_tuple, origins, suspect, _ = whole
        batches = {}
        for number, part, to in block.address(messages.to):
            fields, known = messages.select(part).fields, block.edges.mirrors.get(number)
            to_all = known is not None and np.array_equal(to, known)
            to, sender = (to[:0], block.number) if to_all else (to, None)
            batches[number] = MessageBatch(Messages(to, fields), is_tuple, origins, sender=sender)
        if self.program.active == "changed" and suspect is None:
            return Scattered(batches)
        empty = MessageBatch(messages.select(slice(0, 0)), is_tuple, origins)
        if self.program.active == "all":  # Even a block that gets none must know a message's form.
            batches.setdefault(block.number, empty)
        for number, numbers in () if suspect is None else positions.by_owner_of_id(suspect, block):
            batches[number] = batches.get(number, empty)._replace(suspect=numbers)
        return Scattered(batches)

    def gather(
        self, block: Block, state: ArrayState | None, batches: Sequence[Any], step: Step
    ) -> Gathered:
        if state is None:
            return Gathered(None)
        changed = np.empty(0, np.intp)
        if batches:
            whole = [_with_receivers(each, block) for each in batches]
            batch = scatter.join(self.program.combine, whole, len(block))
            if batch.suspect is not None:
                positions.require_one_meaning(batch.suspect, block)
            if len(batch.messages.to) or self.program.active == "all":
                changed = self._update(block, state, batch, step)
        if self.program.active == "changed":
            state.senders = changed
        return self._gathered(block, state, len(changed), step)

    def _gathered(self, block: Block, state: ArrayState, changed: int, step: Step) -> Gathered:
        hubs = HubState.of(block, state.readable, state.senders)
        return Gathered(state, changed, self._partials(block, state, step), hubs)

    def _update(self, block: Block, state: ArrayState, batch: MessageBatch, step: Step) -> Array:
        """Gather, store the new values, and return the vertices that changed."""
        program, readable, messages = self.program, state.readable, batch.messages
        fields = messages.fields
        rows: Rows = messages.to.astype(np.intp)
        if program.active == "all":
            readable["has_mail"] = np.zeros(len(block), bool)
            readable["has_mail"][rows] = True
            fields = tuple(neutral(program.combine, field, len(block)) for field in fields)
            for everyone, received in zip(fields, messages.fields, strict=True):
                everyone[rows] = received
            rows = ALL
        if any(batch.origins):
            fields = tuple(map(positions.traced, fields, batch.origins))
        old = Vertices(block, readable, step, rows)
        made = require_state(
            program.gather(old, fields if batch.is_tuple else fields[0]), "gather", state.columns
        )
        if state.origins is not None:
            for name, values in made.items():
                # Other rows keep their values, so what held ids may still do so.
                stale = state.origins[name] is positions.Ids and rows is not ALL
                state.origins[name] = positions.Ids if stale else positions.origin_of(values)
        new = {name: fitted_to(v, state.columns[name], len(old), name) for name, v in made.items()}
        if program.changed is None:
            differs = np.zeros(len(old), bool)
            for name, values in new.items():
                differs |= rows_differ(state.columns[name][rows], values)
        else:
            differs = per_row(program.changed(old, Updated(old, new)), len(old), "changed")
        for name, values in new.items():
            state.columns[name][rows] = values
        return np.flatnonzero(differs) if isinstance(rows, slice) else rows[differs.astype(bool)]

    def _partials(self, block: Block, state: ArrayState, step: Step) -> Totals:
        partials = {}
        for name, aggregator in self.program.aggregators.items():
            if len(block):
                made = aggregator.of(Vertices(block, state.readable, step))
                values = per_row(made, len(block), f"Aggregator {name!r}")
                values = (
                    np.asarray(values)[~masked_rows(values)] if np.ma.is_masked(values) else values
                )
                partials[name] = aggregator.reduce(np.asarray(values)) if len(values) else None
        return partials

    def merge(self, partials: Iterable[Totals]) -> Totals:
        return merge_all(self.program.aggregators, partials)

    def finish(self, block: Block, state: ArrayState | None) -> dict[str, pa.Array] | None:
        if state is None:
            return None
        made: dict[str, Any] = state.own
        if self.program.result is not None:
            made = require_state(
                self.program.result(Vertices(block, state.readable, _BEFORE)), "result"
            )
            require_distinct(made, "result columns")
        columns = {name: per_row(v, len(block), f"Column {name!r}") for name, v in made.items()}
        for name in self.references:
            if name not in columns:
                raise ProgramError(f"references names {name!r}, which is not a result column.")
            what = f"Column {name!r} of references"
            positions.require_positions(np.ma.compressed(columns[name]), block, what)
            if state.origins is not None:
                positions.require_traced(columns[name], what)
        return {name: result_column(block, name, values) for name, values in columns.items()}


def _with_receivers(batch: MessageBatch, block: Block) -> MessageBatch:
    if batch.sender is None:
        return batch
    return batch._replace(
        messages=Messages(block.edges.routing_table[batch.sender], batch.messages.fields)
    )
