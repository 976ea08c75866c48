"""What a superstep's task does for each of its blocks."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.routing import Layout
from sparkgraph.engine.bsp import results
from sparkgraph.engine.bsp.kernel import Kernel, Scattered, State, Step
from sparkgraph.engine.loop import Totals, during
from sparkgraph.engine.shuffle.records import Inbox, Kind, Record, lost_state
from sparkgraph.session import failures


@dataclass
class Report:
    """A block's report to the driver. Aggregates go here: an accumulator would count retries."""

    changed: int = 0
    gather_partials: Totals = field(default_factory=dict)
    #: The state of the block's own hubs, which the other blocks need for the next scatter.
    hubs: Any = None
    #: The hubs sent to other blocks, so this one could not gather.
    stalled: bool = False
    scattered: bool = False
    scatter_partials: Totals = field(default_factory=dict)
    #: A scatter that ran ahead failed, which counts only if the run gets as far.
    scatter_error: bytes | None = None
    #: Of the block's part of the result.
    schema: pa.Schema | None = None
    rows: int = 0
    size: int = 0


@dataclass
class SuperstepTask:
    """Start or gather, and then scatter or finish. ``kernel`` may be pickled, with its rules.

    A scatter that runs ``ahead`` shares a task with the gather of the superstep before, so that a
    superstep shuffles once. It cannot know that superstep's aggregates, nor other blocks' hubs.
    Those come with the next ``gather``, whose block first sends along its share of their edges.
    """

    kernel: Kernel | bytes
    layout: Layout
    start: bool = False
    gather: Step | None = None
    scatter: Step | None = None
    ahead: int | None = None
    finish: bool = False

    def needs(self, kernel: Kernel) -> list[Kind]:
        """The kinds of a block's stored records that it reads."""
        if kernel.needs_block(self.gather):
            return [Kind.BLOCK, Kind.EDGES, Kind.ROUTES]
        return [Kind.BLOCK] if self.finish else []

    def __call__(self, number: int, inbox: Inbox) -> Iterator[Record]:
        kernel = pickle.loads(self.kernel)[0] if isinstance(self.kernel, bytes) else self.kernel
        needs = self.needs(kernel)
        if any(number not in inbox[kind] for kind in needs + [Kind.STATE] * (not self.start)):
            raise lost_state()
        block = inbox[Kind.BLOCK][number] if needs else Block.blank(number, self.layout.starts)
        self.layout.connect(block, inbox[Kind.EDGES].get(number), inbox[Kind.ROUTES])
        state, report = inbox[Kind.STATE].get(number), Report()
        if self.start or self.gather is not None:
            state = self._gather(kernel, block, state, inbox, report)
        if self.finish and not report.stalled:
            if (table := results.table_of(kernel, block, state)) is not None:
                report.schema, report.rows, report.size = table.schema, len(table), table.nbytes
                yield from results.send(block, table, kernel.references)
            yield Record(number, Kind.VISIT, number)
        elif not report.stalled:
            for receiver, batch in self._scatter(kernel, block, state, report).items():
                yield Record(receiver, Kind.MESSAGES, number, batch)
            yield Record(number, Kind.STATE, number, state)
        yield Record(number, Kind.REPORT, number, report)

    def _gather(
        self, kernel: Kernel, block: Block, state: State, inbox: Inbox, report: Report
    ) -> State:
        batches, step = list(inbox.pop(Kind.MESSAGES, {}).values()), self.gather
        if step is not None and step.hubs:
            with kernel.during("scatter", step.number):
                late = kernel.scatter(block, None, step).messages
            if late.keys() - {block.number}:
                report.stalled = True
                return state
            batches += late.values()
        if self.start:
            with during("initial"):
                state = (made := kernel.start(block)).state
        if step is not None:
            with kernel.during("gather", step.number):
                made = kernel.gather(block, state, batches, step)
        report.changed, report.gather_partials, report.hubs = made.changed, made.partials, made.hubs
        return made.state

    def _scatter(
        self, kernel: Kernel, block: Block, state: State, report: Report
    ) -> dict[int, Any]:
        sent = Scattered({})
        if self.scatter is not None:
            with kernel.during("scatter", self.scatter.number):
                sent = kernel.scatter(block, state, self.scatter)
        elif self.ahead is not None:
            unknown = _Unknown(kernel.merge([]))
            try:
                with kernel.during("scatter", self.ahead):
                    sent = kernel.scatter(block, state, Step(self.ahead, unknown))
            except _TooEarly:
                pass
            except Exception as error:
                report.scatter_error = failures.pack(error)
            report.scattered = not unknown.asked
        report.scatter_partials = sent.partials
        return sent.messages


class _TooEarly(BaseException):
    """A scatter that ran ahead asked for aggregates. No ``except Exception`` must catch this."""


class _Unknown(Mapping[str, Any]):
    """Stands in for aggregates that the driver has yet to add up."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names, self.asked = list(names), False

    def __getitem__(self, name: str) -> Any:
        if name not in self.names:
            raise KeyError(name)
        self.asked = True
        raise _TooEarly

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)
