"""Writes a result to its outputs, in one commit."""

from __future__ import annotations

import os
from collections.abc import Sequence

from pyspark.sql import SparkSession

from sparkgraph.errors import ArgumentError, OutputError
from sparkgraph.graph import Graph
from sparkgraph.io.committer import JobContext, OutputCommitter
from sparkgraph.io.file_committer import FileOutputCommitter
from sparkgraph.io.file_output import FileOutputFormat
from sparkgraph.io.output import OutputFormat, undoing
from sparkgraph.io.output_rows import Data
from sparkgraph.session.activity import activity, describe
from sparkgraph.session.failures import surfacing
from sparkgraph.storage.space import needing_space


def write(data: Data, *outputs: OutputFormat, mode: str = "error") -> bool:
    """``sparkgraph.write``, for outputs that are formats."""
    spark = data.spark if isinstance(data, Graph) else getattr(data, "sparkSession", None)
    if spark is None:
        raise ArgumentError(
            f"Cannot write a {type(data).__name__}. Pass a Graph or a Spark DataFrame; for the "
            "result of a run, pass its .vertices."
        )
    return write_each(spark, [(data, output) for output in outputs], mode)


def write_each(spark: SparkSession, pairs: Sequence[tuple[Data, OutputFormat]], mode: str) -> bool:
    """Like :func:`write`, with data of its own for each output."""
    job, outputs = JobContext(spark, mode), [output for _, output in pairs]
    with activity(spark, "write"):
        committer = _checked_committer(job, outputs)
        if committer is None:
            return False
        frames = [output.select(data) for data, output in pairs]
        for data, output in pairs if mode == "append" else ():
            output.check_append(job, data)
    outcome = "Nothing was published. " if isinstance(committer, FileOutputCommitter) else ""
    remedy = f"{outcome}Make room there and in Spark's local directories, or choose another place."
    # In this order, an interrupt cancels the tasks before what they staged is removed.
    with (
        needing_space(OutputError, f"Cannot write {committer}", remedy),
        undoing(lambda: committer.abort_job(job)),
        activity(spark, "write"),
        surfacing(),
    ):
        committer.setup_job(job)
        receipts = []
        for number, (output, rows) in enumerate(zip(outputs, frames, strict=True)):
            describe(f"staging for {type(output).__name__}")
            receipts += output.stage(rows, job, committer, number)
        describe("committing")
        return committer.commit_job(job, receipts) is not False


def check_outputs(spark: SparkSession, *outputs: OutputFormat, mode: str = "error") -> bool:
    """Raise now what :func:`write` would raise before its work. False means it would ignore."""
    with activity(spark, "check_outputs"):
        return _checked_committer(JobContext(spark, mode), outputs) is not None


def _checked_committer(job: JobContext, outputs: Sequence[OutputFormat]) -> OutputCommitter | None:
    """One committer for all the outputs, after their checks. None if the mode says to skip."""
    if not outputs:
        raise ArgumentError('There is no output. Pass one, such as IdWithValue("ranks").')
    for output in outputs:
        if not isinstance(output, OutputFormat):
            raise ArgumentError(
                f'{output!r} is not an output format. Pass one, such as IdWithValue("ranks").'
                + " sparkgraph.adapters.format_for('output', location) gives a location's format."
                * isinstance(output, str | os.PathLike)
            )
        output.check_output_specs(job)
    committer, *others = (output.get_output_committer() for output in outputs)
    for other in others:
        merged = committer.merge(other)
        if merged is None:
            raise OutputError(
                f"{committer} and {other} cannot change in one commit. Write them one at a time."
            )
        committer = merged
    writes_in_python = not all(isinstance(output, FileOutputFormat) for output in outputs)
    if writes_in_python and isinstance(committer, FileOutputCommitter):
        committer.check_tasks(job)
    committer.recover(job)
    return committer if committer.check(job) else None
