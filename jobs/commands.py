"""Carries out a parsed command line."""

from __future__ import annotations

import functools
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from pyspark.sql import SparkSession

from sparkgraph.adapters.locations import FLAGS
from sparkgraph.errors import ArgumentError
from sparkgraph.io.recovery import recover
from sparkgraph.jobs import algorithm_job, doctor_job, giraph_job, record_jobs, stores
from sparkgraph.jobs.messages import say
from sparkgraph.jobs.resolve_job import Resolve
from sparkgraph.jobs.session import session

#: The commands that are no algorithm on a graph.
_PLANS: dict[str, Callable[[Namespace], Any]] = {
    "cluster-changes": record_jobs.plan_changes,
    "link-records": record_jobs.plan_links,
    "resolve": Resolve.of,
}
_EARLIER = (*algorithm_job.RESULTS, "old")


def run(options: Namespace, *, debug: bool) -> bool:
    """False means that the command has itself reported a failure."""
    if options.style == "doctor":
        return doctor_job.run(options, debug=debug)
    work: Callable[[SparkSession], None]
    catalog = False
    if options.style == "recover":
        work = functools.partial(_recover, options)
        if options.location.startswith(("table:", "delta:")):
            raise ArgumentError(
                "A table commits through its catalog or its log, and needs no recovery."
            )
        if not (options.lease or 0) >= 0:
            raise ArgumentError(f"--lease must be 0 or more seconds, not {options.lease:g}.")
        if stores.adapter(options.location):
            say(f"{options.location}: {stores.recover(options)}")
            return True
        if options.set:
            raise ArgumentError("--set is for tables. Files are recovered without options.")
    elif options.style == "giraph":
        work = giraph_job.plan(options).run
    else:
        stores.prepare(options)
        work = _PLANS.get(options.command, algorithm_job.plan)(options).run
        locations = [*options.edges, *options.vertices, options.output or ""]
        locations += [getattr(options, name, None) or "" for name in _EARLIER]
        named = [getattr(options, f"{role}_format", None) for role in (*FLAGS, "result")]
        catalog = "table" in named or any(each.startswith("table:") for each in locations)
    with session(options.command, catalog=catalog, debug=debug) as spark:
        work(spark)
    return True


def _recover(options: Namespace, spark: SparkSession) -> None:
    lease = {} if options.lease is None else {"lease": options.lease}
    say(f"{options.location}: {recover(spark, options.location, **lease)}")
