"""The order of a run: the master, a superstep, the master again, until nothing is left to do."""

from __future__ import annotations

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any

from pyspark import TaskContext

from sparkgraph.engine import loop
from sparkgraph.engine.bsp.kernel import freeze
from sparkgraph.engine.bsp.supersteps import BlockSupersteps
from sparkgraph.engine.loop import Progress
from sparkgraph.programs.classes.computations.master import MasterCompute, MasterState
from sparkgraph.programs.classes.context import attach, isolate


@dataclass
class Tally:
    """What a block tells the master after a superstep, or after loading."""

    vertices: int
    edges: int
    #: Whether a vertex is awake, or a message was sent.
    is_busy: bool
    #: Whether any vertex has other edges than those in the block.
    is_edited: bool
    ignored_requests: int
    shares: dict[str, Any]


@dataclass
class Notes:
    """What a run remembers between supersteps, and in a checkpoint."""

    master: MasterCompute
    state: MasterState
    is_edited: bool = False

    def require_picklable(self) -> None:
        freeze(self, f"The master {type(self.master).__name__}")


@dataclass
class MasterLoop:
    """A run's ``Rules.master``. It begins with the ``first`` notes, of an initialized master."""

    first: Notes

    def __call__(self, steps: BlockSupersteps, progress: Progress, deadline: float) -> None:
        if progress.notes is None:
            progress.notes = isolate(self.first)  # An attempt may follow a failed one.
            progress.notes.state.globals.superstep = 0
            # Blocks that start with their first superstep have told nothing yet.
            count, edges = steps.vertex_count, steps.layout.edge_count
            loaded = progress.totals["blocks"] or [Tally(count, edges, count > 0, False, 0, {})]
            _run_master(progress, loaded)
            progress.notes.require_picklable()
        state = progress.notes.state
        while not progress.done:
            started, last = time.monotonic(), progress.count + 1 == progress.limit
            ran, tallies = loop.advance(steps, progress, {"globals": state.globals}, last)
            with loop.during("an aggregator or a reducer", progress.count):
                state.end_superstep(each.shares for each in tallies["blocks"])
            progress.totals = isolate(state.totals)
            loop.record(progress, ran, started)
            _run_master(progress, tallies["blocks"])
            if time.monotonic() >= deadline:
                break
        if not (progress.done and steps.exchange.is_costly):  # It is to be saved, or sent back.
            progress.notes.require_picklable()


def _run_master(progress: Progress, blocks: list[Tally]) -> None:
    """Call the master with what the blocks have told, and decide whether the run goes on."""
    notes, state = progress.notes, progress.notes.state
    state.globals.counts = sum(b.vertices for b in blocks), sum(b.edges for b in blocks)
    state.ignored_requests += sum(each.ignored_requests for each in blocks)
    notes.is_edited = any(each.is_edited for each in blocks)
    with loop.during("the master", progress.count), _printing_on_driver(progress):
        attach(notes.master, state).compute()
    progress.totals = isolate(state.totals)
    progress.converged = state.is_halted or not any(each.is_busy for each in blocks)
    progress.done = progress.converged or progress.count == progress.limit


@contextmanager
def _printing_on_driver(progress: Progress) -> Iterator[None]:
    """In a lone block's task, keep what is printed for the driver, where the user can see it."""
    if TaskContext.get() is None:
        yield
        return
    text = io.StringIO()
    try:
        with redirect_stdout(text):
            yield
    finally:
        progress.printed += text.getvalue()
