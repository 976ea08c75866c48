"""Carries out a parsed command line."""

from __future__ import annotations

import pkgutil
from argparse import Namespace

from sparkgraph.adapters.locations import FLAGS, store_of
from sparkgraph.errors import ArgumentError
from sparkgraph.io.recovery import recover
from sparkgraph.jobs import doctor_job, giraph_job, stores
from sparkgraph.jobs.messages import say
from sparkgraph.jobs.session import session


def run(options: Namespace, *, debug: bool) -> bool:
    """Run a parsed command. False means that it failed, and has already reported why."""
    if options.style == "doctor":
        return doctor_job.run(options, debug=debug)
    if options.style == "recover":
        _recover(options, debug=debug)
        return True
    if options.style == "giraph":
        job, catalog = giraph_job.plan(options), False
    else:
        stores.prepare(options)
        job, catalog = pkgutil.resolve_name(options.plan)(options), _names_a_table(options)
    with session(options.command, catalog=catalog, debug=debug) as spark:
        job.run(spark)
    return True


def _names_a_table(options: Namespace) -> bool:
    """Whether any input or output is a table of Spark's catalog."""
    locations = [*options.edges, *options.vertices, options.output]
    locations += [getattr(options, name) for name in options.earlier]
    formats = [getattr(options, f"{role}_format", None) for role in (*FLAGS, "result")]
    return "table" in formats or any(each.startswith("table:") for each in locations if each)


def _recover(options: Namespace, *, debug: bool) -> None:
    if options.location.startswith(("table:", "delta:")):
        raise ArgumentError(
            "A table commits through its catalog or its log, and needs no recovery."
        )
    if not (options.lease or 0) >= 0:
        raise ArgumentError(f"--lease must be 0 or more seconds, not {options.lease:g}.")
    lease = {} if options.lease is None else {"lease": options.lease}
    if store_of(options.location):
        say(f"{options.location}: {stores.recover(options, **lease)}")
        return
    if options.set:
        raise ArgumentError("--set is for tables. Files are recovered without options.")
    with session("recover", catalog=False, debug=debug) as spark:
        say(f"{options.location}: {recover(spark, options.location, **lease)}")
