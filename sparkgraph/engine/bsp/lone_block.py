"""A graph that fits one task runs its supersteps inside that task, many to a Spark job."""

from __future__ import annotations

import itertools
import pickle
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from sparkgraph.engine import loop
from sparkgraph.engine.blocks.builder import Builder
from sparkgraph.engine.bsp.building import build_blocks
from sparkgraph.engine.bsp.plan import BlockPlan
from sparkgraph.engine.bsp.results import Finished
from sparkgraph.engine.bsp.supersteps import BlockSupersteps
from sparkgraph.engine.loop import Progress
from sparkgraph.engine.shuffle import stages
from sparkgraph.engine.shuffle.exchange import InProcess
from sparkgraph.engine.shuffle.records import Kind, Record
from sparkgraph.engine.state.checkpoints import Checkpoints
from sparkgraph.engine.state.recovery import LostState
from sparkgraph.engine.state.store import Store
from sparkgraph.session import failures
from sparkgraph.session.activity import describe

#: After this long a task hands its state over and reports. The next runs twice as long.
FIRST_TASK_SECONDS = 2.0
LONGEST_TASK_SECONDS = 30.0
#: Each builds the block again, and so runs at least this many times as long as that took.
WORK_PER_BUILD = 10
_SMALL_TABLE_BYTES = 1 << 20


@dataclass
class _Report:
    """What the task tells the driver. The driver adds the records to ``finished``."""

    progress: Progress
    finished: Finished | None = None


def run(
    plan: BlockPlan, pickled: bytes, store: Store, checkpoints: Checkpoints
) -> tuple[Progress, Finished]:
    """Run to the end. ``pickled`` is the kernel with its rules."""
    spark, saved, seconds = store.spark, checkpoints.latest, FIRST_TASK_SECONDS
    output = stages.run(store, stages.Framed(saved.rows).source(spark, 1)) if saved else None
    while True:
        describe("supersteps in one task")
        given, before = plan.chunks, output
        if before is not None:
            given += before.records.select(kind=[Kind.STATE])
        task = partial(_task, plan.builder, pickled, seconds, WORK_PER_BUILD, before is not None)
        output = stages.run(store, given.source(spark, 1), task)
        if before is not None:
            before.release()
        [report] = output.reports
        print(report.progress.printed, end="")
        loop.report(report.progress)
        if (finished := report.finished) is not None:
            break
        state = output.records.select(kind=[Kind.STATE]).source(spark, 1).apply()
        checkpoints.save(report.progress, state, (plan.builder.partitioner, None))
        seconds = min(2 * seconds, LONGEST_TASK_SECONDS)
    describe("making the result")
    finished.records = output.records.select(kind=[Kind.RESULT])
    return report.progress, finished


def _task(
    builder: Builder,
    pickled: bytes,
    seconds: float,
    per_build: float,
    resumes: bool,
    given: Iterator[Record],
) -> Iterator[Record]:
    """Build the block and run supersteps for about ``seconds``; give the state or the result."""
    started, handed_over, progress = time.monotonic(), [], None

    def chunks() -> Iterator[Record]:
        for record in given:
            if record.kind == Kind.STATE:
                handed_over.append(record.value)
            else:
                yield record

    try:
        (kernel, rules), exchange = pickle.loads(pickled), InProcess()
        nothing = Record(-1, Kind.VISIT, 0)  # The graph may have no chunk.
        layout = build_blocks(exchange, builder, itertools.chain([nothing], chunks()), -1)
        steps = BlockSupersteps(exchange, layout, kernel)
        if len(handed_over) != resumes:
            raise LostState("The state of the last task is gone.")
        if resumes:
            steps.output, rules, progress = handed_over.pop()
            progress.printed = ""
        else:
            progress = loop.begin(steps, rules)
        loop.iterate(steps, rules, progress, max(seconds, per_build * (time.monotonic() - started)))
        table = steps.finish().table() if progress.done else None
    except Exception as error:  # Raising it would have Spark try again, to no purpose.
        if progress is not None and progress.printed:
            failures.note(error, f"Printed before that:\n{progress.printed.rstrip()}")
        yield Record(0, Kind.ERROR, 0, failures.pack(error))
        return
    if table is None:
        yield Record(0, Kind.STATE, 0, (steps.output, rules, progress))
        yield Record(0, Kind.REPORT, 0, _Report(progress))
        return
    small = table if table.get_total_buffer_size() < _SMALL_TABLE_BYTES else None
    yield Record(0, Kind.RESULT, 0, table)
    finished = Finished(stages.Listed([]), table.schema, len(table), table.nbytes, small=small)
    yield Record(0, Kind.REPORT, 0, _Report(progress, finished))
