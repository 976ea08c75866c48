"""Drives the supersteps of a kernel over built blocks, wherever those are."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.routing import Layout
from sparkgraph.engine.bsp import results
from sparkgraph.engine.bsp.kernel import Kernel, Step
from sparkgraph.engine.bsp.results import Finished
from sparkgraph.engine.bsp.tasks import SuperstepTask
from sparkgraph.engine.loop import Totals
from sparkgraph.engine.shuffle.exchange import Exchange
from sparkgraph.engine.shuffle.records import Kind, by_block
from sparkgraph.engine.shuffle.stages import Output, entries_of
from sparkgraph.session import failures


class BlockSupersteps:
    """The loop's ``Supersteps`` on blocks. ``output`` has the last stage's states and messages.

    ``pickled`` is what tasks get in place of the kernel, where they run in other processes.
    """

    output: Output

    def __init__(
        self, exchange: Exchange, layout: Layout, kernel: Kernel, pickled: bytes | None = None
    ) -> None:
        self.vertex_count = int(layout.starts[-1])
        self.exchange, self.layout, self._kernel = exchange, layout, kernel
        self._sent = pickled or kernel
        self._runs_ahead, self._is_started, self._finished = exchange.is_costly, True, False
        self._is_alone = len(layout.starts) == 2 and not exchange.is_costly

    def start(self) -> Totals:
        self.output, self._is_started = Output(self.exchange.stored), False
        if not (self._kernel.starts_empty and self.exchange.is_costly):
            self._stage([], ahead=1 if self._runs_ahead else None)
        return self._kernel.merge(report.gather_partials for report in self.output.reports)

    def advance(self, number: int, totals: Totals, last: bool) -> tuple[int, Totals]:
        if self._is_alone:
            return self._advance_alone(Step(number, totals))
        reports = self.output.reports
        step = Step(number, totals, [each.hubs for each in reports if each.hubs is not None])
        if all(each.scattered for each in reports):
            for error in (each.scatter_error for each in reports if each.scatter_error):
                raise failures.unpack(error)
            if outcome := self._gather(step, last):
                return outcome
            self._runs_ahead = False
        self._runs_ahead &= number == 1  # A first scatter may be the only one to read aggregates.
        self._stage([Kind.STATE], scatter=step)
        outcome = self._gather(Step(number, totals), last)
        assert outcome is not None
        return outcome

    def _advance_alone(self, step: Step) -> tuple[int, Totals]:
        """A lone block is in this process, and gathers its own messages with no stage between."""
        [record] = entries_of(self.output.records.select(kind=[Kind.STATE]))
        block = self._lone
        with self._kernel.during("scatter", step.number):
            sent = self._kernel.scatter(block, record.value, step)
        with self._kernel.during("gather", step.number):
            made = self._kernel.gather(block, record.value, list(sent.messages.values()), step)
        entries_of(self.output.records)[:] = [record._replace(value=made.state)]
        return made.changed, self._kernel.merge([sent.partials, made.partials])

    @cached_property
    def _lone(self) -> Block:
        return self.block(0)

    def block(self, number: int) -> Block:
        """A block that is stored in this process, with its edges."""
        _, inbox = next(by_block(entries_of(self.exchange.stored.select(block=[number]))))
        block, edges = inbox[Kind.BLOCK][number], inbox[Kind.EDGES][number]
        return self.layout.connect(block, edges, inbox[Kind.ROUTES])

    def _gather(self, step: Step, last: bool) -> tuple[int, Totals] | None:
        """Run the gather stage. None means that hubs sent to other blocks, so none gathered."""
        partials = [each.scatter_partials for each in self.output.reports]
        ahead = step.number + 1 if self._runs_ahead and not last else None
        finish = last and self.exchange.is_costly
        if not self._stage([Kind.STATE, Kind.MESSAGES], gather=step, ahead=ahead, finish=finish):
            return None
        reports = self.output.reports
        partials += [each.gather_partials for each in reports]
        return sum(each.changed for each in reports), self._kernel.merge(partials)

    def finish(self) -> Finished:
        """The blocks' tables, and the ids that their references stand for."""
        if not self._finished:
            self._stage([Kind.STATE], finish=True)
        records, reports = self.output.records, self.output.reports
        schema = results.unify([each.schema for each in reports if each.schema is not None])
        tables = records.select(kind=[Kind.RESULT])
        references = self._kernel.references if len(reports) > 1 else ()
        if references:
            asked = records.select(kind=[Kind.VISIT, Kind.MESSAGES])
            answered = self.exchange.run(results.look_up, asked, [Kind.BLOCK], final=True)
            tables += answered.records.select(kind=[Kind.MESSAGES])
        rows, size = sum(each.rows for each in reports), sum(each.size for each in reports)
        return Finished(tables, schema, rows, size, references)

    def _stage(self, kinds: list[Kind], **steps: Any) -> bool:
        """Run a task on some kinds of the last output. Its own replaces that, unless it stalls."""
        task = SuperstepTask(self._sent, self.layout, not self._is_started, **steps)
        given, kinds = self.output.records, [Kind.VISIT] if task.start else [*kinds, Kind.COPY]
        output = self.exchange.run(
            task, given.select(kind=kinds), task.needs(self._kernel), task.finish
        )
        if accepted := not any(each.stalled for each in output.reports):
            self.output, output = output, self.output
            self._is_started, self._finished = True, task.finish
        output.release()
        return accepted
