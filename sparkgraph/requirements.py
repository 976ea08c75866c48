"""Says what to install if PySpark is missing or too old.

pip cannot see to that: a platform supplies PySpark under another name, or as no package at all,
and a second one would break it.
"""

from __future__ import annotations

import sys
from pathlib import Path

from sparkgraph.errors import SparkGraphError

_REMEDY = (
    "Where no platform supplies it, run: pip install 'pyspark>=3.5,<4.4' (sparkgraph's extra "
    "'spark', or 'connect' for Spark Connect). With a Spark of your own, start through its "
    "spark-submit. On Databricks install no PySpark: use Runtime or databricks-connect 15.4 or "
    "later."
)


class MissingPySpark(SparkGraphError, ImportError):
    """This Python has no PySpark that sparkgraph can work with."""


def require_pyspark() -> None:
    """Raise unless PySpark can be imported, and has what came with its release 3.5."""
    try:
        import pyspark.sql
    except ImportError as error:
        problem = f"PySpark cannot be imported ({error})"
    else:
        if hasattr(pyspark.sql.SparkSession, "addTag"):
            return
        problem = f"PySpark {pyspark.__version__} is too old"
    raise MissingPySpark(f"{problem}, and sparkgraph needs 3.5 or later. {_REMEDY}")


def is_command() -> bool:
    """Whether this process is the ``sparkgraph`` command, by any of the ways to start it."""
    program = sys.orig_argv[-len(sys.argv) :][:1]  # A script, or the module after -m.
    return any(Path(name).stem in ("sparkgraph", "sparkgraph_job") for name in program)
