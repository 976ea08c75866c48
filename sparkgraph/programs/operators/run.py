"""Takes an algorithm's recorded calls to the blocks, a superstep at a time."""

from __future__ import annotations

import copy
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sparkgraph.engine import loop
from sparkgraph.engine.bsp.supersteps import BlockSupersteps
from sparkgraph.engine.loop import Progress, Totals
from sparkgraph.errors import ProgramError
from sparkgraph.programs.operators.lazy import Call, Recorder

Merge = Callable[[Any, Any], Any]

#: The variables that a task provides: the block, the same without its contents, and the channels.
BLOCK, PLACE, CHANNELS = -1, -2, -3


@dataclass
class Channels:
    """What one block receives and sends in a superstep. Each exchange has a numbered channel."""

    inbox: dict[int, dict[int, Any]]
    totals: Totals
    outbox: dict[int, dict[int, Any]] = field(default_factory=dict)
    partials: Totals = field(default_factory=dict)
    active: int = 0
    result: dict[str, Any] | None = None

    def send(self, channel: int, outbox: dict[int, Any]) -> None:
        for receiver, value in outbox.items():
            self.outbox.setdefault(receiver, {})[channel] = value

    def receive(self, channel: int) -> dict[int, Any]:
        return {n: batch.pop(channel) for n, batch in self.inbox.items() if channel in batch}

    def contribute(self, name: str, merge: Merge, value: Any) -> None:
        self.partials[name] = merge, copy.deepcopy(value)  # Later calls may change the value.


@dataclass
class Notes:
    """All that an algorithm has learnt, so that it can take the same course again."""

    room: int
    aggregates: dict[str, Any] = field(default_factory=dict)
    #: Those of the last superstep, which the blocks get in the next.
    totals: Totals = field(default_factory=dict)
    #: How many calls each superstep had, which shows if the algorithm takes another course.
    calls: list[int] = field(default_factory=list)


class Pause(BaseException):
    """Leaves an algorithm at the end of a round. No ``except Exception`` must catch this."""


class LimitReached(BaseException):
    """Leaves an algorithm that has not finished within its limit of supersteps."""


class Run:
    """One call of an algorithm. It skips the supersteps in ``progress``, and adds to them."""

    limit: int | None = None

    def __init__(
        self, steps: BlockSupersteps, progress: Progress, deadline: float, room: int, cores: int
    ) -> None:
        progress.notes = self._notes = progress.notes or Notes(room)
        self._steps, self._progress, self._deadline = steps, progress, deadline
        self._count, self._skipped, self._numbers = 0, progress.count, itertools.count()
        self._ends_round, self._round_began = False, 0
        self.layout, self.room, self.cores = steps.layout, self._notes.room, cores
        self.recorder = Recorder(self._superstep)
        self.block, self.place, self._channels = map(
            self.recorder.variable, (BLOCK, PLACE, CHANNELS)
        )

    def exchange(self, outbox: Any) -> Any:
        channel = next(self._numbers)
        self._channels.send(channel, outbox)
        return self.recorder.on_arrival(self._channels.receive, channel)

    def all_reduce(self, merge: Merge, value: Any) -> Any:
        """An aggregate that only the blocks read, in the next superstep."""
        name = self._contribute(merge, value)
        return self.recorder.on_arrival(self._channels.totals.get, name)

    def aggregate(self, merges: Sequence[Merge], values: Sequence[Any]) -> tuple[Any, ...]:
        self.recorder.await_all(values)
        names = [self._contribute(*each) for each in zip(merges, values, strict=True)]
        self.recorder.end_superstep()
        if self._count > self._skipped:
            self._notes.aggregates |= {name: self._notes.totals.pop(name) for name in names}
        return copy.deepcopy(tuple(self._notes.aggregates[name] for name in names))

    def end_round(self, active: Any) -> int:
        """The total of a count. Raises :class:`Pause` if that is not 0 and time is up."""
        if not isinstance(total := active, int):
            self.recorder.call(setattr, self._channels, "active", active)
            self._ends_round = True
            self.recorder.end_superstep()
            total = self._progress.history[self._count - 1].changed
        elif total and self._count == self._round_began:
            self.recorder.end_superstep()
        self._round_began = self._count
        if total and self._count > self._skipped and time.monotonic() >= self._deadline:
            raise Pause
        return total

    def publish(self, values: Totals) -> None:
        self._progress.totals = self._progress.totals | values

    def finish(self, columns: Any) -> None:
        self.recorder.call(setattr, self._channels, "result", columns)
        self.recorder.end_superstep(last=True)

    def _contribute(self, merge: Merge, value: Any) -> str:
        self._channels.contribute(name := str(next(self._numbers)), merge, value)
        return name

    def _superstep(self, calls: list[Call], kept: set[int], last: bool) -> None:
        ends_round, self._ends_round, self._count = self._ends_round, False, self._count + 1
        if self._count <= self._skipped:
            if last or len(calls) != self._notes.calls[self._count - 1]:
                raise ProgramError(
                    "The algorithm was called again to resume its run, and took another course in "
                    f"superstep {self._count}. Steer it only by its arguments, g.aggregate and "
                    "g.iterate: not by the time, unseeded random numbers or global state."
                )
            return
        self._notes.calls.append(len(calls))
        work = {"calls": calls, "kept": kept, "totals": self._notes.totals}
        history, started = self._progress.history, time.monotonic()
        active, self._notes.totals = loop.advance(self._steps, self._progress, work, last)
        if history and not (ends_round or last):
            active = history[-1].changed
        loop.record(self._progress, active, started)
        if self._count == self.limit and not last:
            raise LimitReached
