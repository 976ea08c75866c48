"""The order of a run: the master, a superstep, the master again, until nothing is left to do."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

from sparkgraph.engine import loop
from sparkgraph.engine.bsp.kernel import freeze
from sparkgraph.engine.loop import Progress, Supersteps, Totals
from sparkgraph.programs.classes.computations.master import MasterCompute
from sparkgraph.programs.classes.context import isolate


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
    is_edited: bool = False


@dataclass
class MasterLoop:
    """A run's ``Rules.master``. ``master`` has been initialized."""

    master: MasterCompute

    def __call__(self, steps: Supersteps, progress: Progress, deadline: float) -> None:
        if progress.notes is None:
            progress.notes = Notes(isolate(self.master))  # An attempt may follow a failed one.
            progress.notes.master._sparkgraph.globals.superstep = 0
            _run_master(progress, progress.totals)
        state = progress.notes.master._sparkgraph
        while not progress.done:
            started, last = time.monotonic(), progress.count + 1 == progress.limit
            ran, tallies = loop.advance(steps, progress, {"globals": state.globals}, last)
            with loop.during("an aggregator or a reducer", progress.count):
                state.end_superstep(each.shares for each in tallies["blocks"])
            progress.totals = isolate(state.totals)
            loop.record(progress, ran, started)
            _run_master(progress, tallies)
            if time.monotonic() >= deadline:
                break
        freeze(progress.notes, f"The master {type(progress.notes.master).__name__}")


def _run_master(progress: Progress, tallies: Totals) -> None:
    """Call the master with what the blocks have told, and decide whether the run goes on."""
    notes, blocks = progress.notes, tallies["blocks"]
    state = notes.master._sparkgraph
    state.globals.counts = sum(b.vertices for b in blocks), sum(b.edges for b in blocks)
    state.ignored_requests += sum(each.ignored_requests for each in blocks)
    notes.is_edited = any(each.is_edited for each in blocks)
    with loop.during("the master", progress.count):
        notes.master.compute()
    progress.totals = isolate(state.totals)
    progress.converged = state.is_halted or not any(each.is_busy for each in blocks)
    progress.done = progress.converged or progress.count == progress.limit
