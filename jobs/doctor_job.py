"""The command ``doctor``."""

from __future__ import annotations

from argparse import Namespace

from sparkgraph.diagnostics.checks import check_arguments, doctor
from sparkgraph.diagnostics.redaction import redact
from sparkgraph.errors import SparkGraphError
from sparkgraph.jobs.session import session
from sparkgraph.storage.base import first_line


def run(options: Namespace, *, debug: bool) -> bool:
    """Print the report, and say whether all checks passed."""
    given = {name: getattr(options, name) for name in ("location", "scratch", "timeout")}
    check_arguments(**given)
    try:
        with session("doctor", catalog=False, debug=debug) as spark:
            report = doctor(spark, **given)
            print(report, flush=True)
    except BrokenPipeError:
        raise
    except Exception as error:  # It may quote an address, with its token.
        raise SparkGraphError(f"Spark did not start: {redact(first_line(error))}") from None
    return bool(report)
