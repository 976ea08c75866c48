"""A table of the session's catalog, committed by the table's own transaction."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkgraph.adapters.tabular.file_outputs import lowered
from sparkgraph.adapters.tabular.partitioning import (
    expects_dynamic_overwrite,
    overwrite_mode,
    partition_columns,
    partition_names,
    with_checked_values,
    would_delete_partitions,
)
from sparkgraph.errors import ArgumentError, OutputError
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt
from sparkgraph.io.file_output import refusals
from sparkgraph.io.output import OutputFormat
from sparkgraph.io.output_rows import Data, check_part
from sparkgraph.session import jvm
from sparkgraph.storage.task_files import SAFE_TASK_COMMITS
from sparkgraph.values.conversion import column

_TRANSACTIONAL = ("delta", "iceberg")
_PART = r"(?:\w+|`(?:[^`]|``)+`)"


class TableOutput(OutputFormat):
    """A catalog table: Delta, Hive, or any other that Spark can write.

    Any table can be created, and it appears when it is complete. Only a table with transactions
    can be overwritten or appended to safely, so for others that is refused. Columns are matched by
    name.

    Args:
        name: ``table``, ``database.table`` or ``catalog.database.table``, with backticks where SQL
            needs them.
        of: Whether a graph's ``"vertices"`` or its ``"edges"`` are written.
        format: The format of a new table, such as ``"delta"`` or ``"hive"``. By default, the
            session's.
        partition_by: A column, or a list of them, to partition a new table by. A table that exists
            must be partitioned so already.
        atomic: False writes straight into a table without transactions. A failure can then lose
            rows.
        options: Go to Spark's writer.
    """

    def __init__(
        self,
        name: str,
        *,
        of: str = "vertices",
        format: str | None = None,
        partition_by: str | Sequence[str] | None = None,
        atomic: bool = True,
        **options: Any,
    ) -> None:
        if not re.fullmatch(rf"{_PART}(?:\.{_PART})*", name):
            raise ArgumentError(
                f"{name!r} is not a table's name. Put backticks around each part that holds more "
                "than letters, digits and underscores."
            )
        self.name, self.of = name, check_part(of)
        self.format, self.atomic, self.options = format, atomic, options
        self.partition_by = partition_names(partition_by, options)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def select(self, data: Data) -> DataFrame:
        return with_checked_values(super().select(data), self.partition_by)

    def get_output_committer(self) -> OutputCommitter:
        return TableCommitter(self)

    def stage(
        self, rows: DataFrame, job: JobContext, committer: OutputCommitter, output: int
    ) -> list[Receipt]:
        return [Receipt(output, 0, rows)]  # The table stages and commits in one call.


class TableCommitter(OutputCommitter):
    """Commits to a catalog table: in its own transaction, or by renaming a new table."""

    def __init__(self, table: TableOutput) -> None:
        self.table = table

    def __str__(self) -> str:
        return f"the table {self.table.name}"

    def _provider(self, spark: SparkSession) -> str | None:
        """The table's format, or None if there is no such table."""
        if not spark.catalog.tableExists(self.table.name):
            self._check_database(spark)
            return None
        described = spark.sql(f"DESCRIBE TABLE EXTENDED {self.table.name}").collect()
        found = {row[0]: row[1] for row in described}  # The details come after the columns.
        return str(found["Provider"]).lower() if "Provider" in found else "view"

    def _check_database(self, spark: SparkSession) -> None:
        *database, last = re.findall(_PART, self.table.name)
        if database and "/" not in last and not spark.catalog.databaseExists(".".join(database)):
            raise OutputError(f"The database of {self} does not exist. Create it first.")

    def check(self, job: JobContext) -> bool:
        with refusals(self):
            return self._may_write(job, self._provider(job.spark))

    def _may_write(self, job: JobContext, provider: str | None) -> bool:
        if not job.may_write({f"The table {self.table.name}": provider is not None}):
            return False
        if provider == "view":
            raise OutputError(f"{self.table.name} is a view. Name a table.")
        if provider not in (None, *_TRANSACTIONAL) and self.table.atomic:
            raise OutputError(
                f"Cannot {job.mode} {self} all at once: its format, {provider}, has no "
                "transactions, so a failure could leave it partly written. Write a new table, use "
                "a Delta table, or pass atomic=False to take that risk."
            )
        if provider is not None:
            self._check_partitions(job, provider)
        return True

    def _check_partitions(self, job: JobContext, provider: str) -> None:
        spark, table = job.spark, self.table
        # Spark's own writers disagree on whether the session's setting holds for a table.
        is_doubtful = (
            job.mode == "overwrite"
            and provider in _TRANSACTIONAL
            and not overwrite_mode(table.options)
            and expects_dynamic_overwrite(spark, {})
        )
        if not (is_doubtful or table.partition_by):
            return
        old = self._partitions(spark)
        if table.partition_by and lowered(old) != lowered(list(table.partition_by)):
            raise OutputError(
                f"The partition columns of {self} are {old}, and partition_by is "
                f"{list(table.partition_by)}. Make them agree, or leave partition_by out."
            )
        if is_doubtful and old:
            raise would_delete_partitions(self, "To keep the others, give it 'dynamic'.")

    def _partitions(self, spark: SparkSession) -> list[str]:
        """The table's partition columns, or its expressions, such as Iceberg's ``days(at)``."""
        rows = spark.sql(f"DESCRIBE TABLE {self.table.name}").collect()
        below = dropwhile(lambda row: not row[0].startswith("# Partition"), rows)
        section = list(takewhile(lambda row: row[0], below))
        at = 1 if section and section[0][0] == "# Partitioning" else 0
        names = [row[at] for row in section if not row[0].startswith(("# ", "Not partitioned"))]
        return [name.strip("`") for name in names]

    def commit_job(self, job: JobContext, receipts: Sequence[Receipt]) -> bool:
        table, rows = self.table, receipts[0].value
        options = {**table.options, **SAFE_TASK_COMMITS}
        with refusals(self):
            provider = self._provider(job.spark)
            if not self._may_write(job, provider):
                return False
            if provider is None:
                return self._create(job, rows, options)
            if provider in _TRANSACTIONAL:
                change = rows.writeTo(table.name).options(**options)
                if job.mode == "append":
                    change.append()
                elif overwrite_mode(options) == "dynamic":
                    change.overwritePartitions()
                else:
                    change.overwrite(F.lit(True))
            else:
                self._insert(job, rows, options)
        return True

    def _create(self, job: JobContext, rows: DataFrame, options: dict[str, Any]) -> bool:
        spark, table = job.spark, self.table
        *above, _ = parts = re.findall(_PART, table.name)
        format = table.format or jvm.setting(spark, "spark.sql.sources.default")
        catalog = above[0].strip("`") if len(above) > 1 else spark.catalog.currentCatalog()
        by = partition_columns(rows, table.partition_by) or None
        if format.lower() in _TRANSACTIONAL or catalog != "spark_catalog" or not table.atomic:
            rows.write.saveAsTable(table.name, table.format, "error", by, **options)
            return True
        # Hive shows a table before its rows, and two jobs that create one would share its files.
        staged = ".".join([*above, f"sparkgraph_staged_{job.id}"])
        try:
            rows.write.saveAsTable(staged, table.format, "error", by, **options)
            if not self._may_write(job, self._provider(spark)):
                return False
            spark.sql(f"ALTER TABLE {staged} RENAME TO {'.'.join(parts[-2:])}")
            if by:  # Unlike Hive's, Spark's own catalog still looks for them under the old name.
                spark.sql(f"REPAIR TABLE {table.name} SYNC PARTITIONS")
        finally:
            spark.sql(f"DROP TABLE IF EXISTS {staged}")
        return True

    def _insert(self, job: JobContext, rows: DataFrame, options: dict[str, Any]) -> None:
        names = job.spark.table(self.table.name).columns
        if sorted(map(str.lower, names)) != sorted(map(str.lower, rows.columns)):
            raise OutputError(
                f"The columns of {self} are {', '.join(names)}, and the data has "
                f"{', '.join(rows.columns)}. Make them agree."
            )
        ordered = rows.select(*map(column, names))
        writer = ordered.write.options(**{"partitionOverwriteMode": "static", **options})
        writer.insertInto(self.table.name, overwrite=job.mode == "overwrite")
