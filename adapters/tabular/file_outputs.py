"""JSON Lines, Parquet and ORC, through Spark's own writers."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import types as T

from sparkgraph.adapters.tabular.source_output import SourceOutput
from sparkgraph.adapters.text import nested
from sparkgraph.adapters.text.lines import quoted, sample_lines
from sparkgraph.adapters.text.printing import Value, exact_times
from sparkgraph.adapters.text.recorded import Record, RecordedOutput
from sparkgraph.io.existing_files import other_format
from sparkgraph.io.input_files import InputFile
from sparkgraph.io.inputs import KEYS
from sparkgraph.io.output_rows import Data

_TIME_FORMATS = {
    "date": "dateformat",
    "timestamp": "timestampformat",
    "timestamp_ntz": "timestampntzformat",
}


class _TypedOutput(SourceOutput):
    """The base of Parquet and ORC, whose files state the types that an append must match."""

    def difference(self, spark: SparkSession, data: Data, files: Iterator[InputFile]) -> str | None:
        if (file := next(files, None)) is None:
            return None
        if other := other_format(file, self.source):
            return other
        rows = self.select(data)
        stored = self._stored(rows)
        old = [f"{name} {kind}" for name, kind in self._read(spark, file)]
        new = [f"{name} {kind}" for name, kind in rows.dtypes if name in stored]
        return None if sorted(lowered(old)) == sorted(lowered(new)) else other_columns(old, new)


def lowered(names: list[str]) -> list[str]:
    return [name.lower() for name in names]


def other_columns(old: list[str], new: list[str]) -> str:
    """The reason to refuse an append whose columns differ from those in the files."""
    return f"its columns are {', '.join(old)}, and the data has {', '.join(new)}"


class TextSourceOutput(SourceOutput, RecordedOutput):
    """CSV or JSON, whose times keep their microseconds unless the user gives a format."""

    @property
    def time_options(self) -> dict[str, str]:
        """The options that the user gave for dates and times."""
        keys = (*_TIME_FORMATS.values(), "timezone", "locale")
        return {key: self.options[key] for key in keys if self.options.get(key) is not None}

    def _writer_options(self, spark: SparkSession) -> Mapping[str, Any]:
        return {**self.options, **exact_times(spark, self.time_options)}

    def _record(self, rows: DataFrame, **layout: Any) -> Record:
        def readable(kind: T.DataType) -> T.DataType:
            # A format of the user's may leave out parts of a time, so that stays text.
            is_formatted = _TIME_FORMATS.get(kind.typeName()) in self.time_options
            return T.StringType() if is_formatted else kind

        stored = self._stored(rows)
        fields = [
            T.StructField(f.name, nested.retyped(f.dataType, readable)) if f.name in stored else f
            for f in rows.schema
        ]
        choices = [KEYS[role] for role in sorted(KEYS, key=lambda role: role != self.of)]
        keys = next((names for names in choices if set(names) <= set(rows.columns)), ())
        positions = tuple(map(rows.columns.index, keys))
        return Record.of(self.source, rows, fields, keys=positions, **layout)


class JsonOutput(TextSourceOutput):
    """JSON Lines: an object a line, nulls included, and times with microseconds.

    ``of`` says whether a graph's ``"vertices"`` or its ``"edges"`` are written, and
    ``subdirectory`` where in ``path`` they go. ``partition_by`` names a column, or a list of them,
    whose values become ``key=value`` directories. Other options go to Spark's writer.
    """

    source = "json"
    defaults: ClassVar[Mapping[str, Any]] = {"ignoreNullFields": False}

    def _cells(self, rows: DataFrame, names: list[str]) -> list[Column]:
        return [Value.of(rows, name).for_json().alias(name) for name in names]

    def record(self, rows: DataFrame) -> Record:
        return self._record(rows)

    def difference(self, spark: SparkSession, data: Data, files: Iterator[InputFile]) -> str | None:
        new, old = self._stored(self.select(data)), dict[str, Any]()
        for line in sample_lines(spark, files):
            try:
                old.update(json.loads(line).items())
            except (ValueError, AttributeError):
                return f"its line {quoted(line)} is no JSON object"
        # Other writers leave nulls out, so a field that these lines lack may not be new.
        return None if set(lowered([*old])) <= set(lowered(new)) else other_columns([*old], new)


class ParquetOutput(_TypedOutput):
    """Parquet files. Options as for :class:`JsonOutput`."""

    source = "parquet"


class OrcOutput(_TypedOutput):
    """ORC files. Options as for :class:`JsonOutput`."""

    source = "orc"
