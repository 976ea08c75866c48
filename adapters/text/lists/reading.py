"""Reads delimited files as one list of edges or of vertices.

The steps are: find each file's layout from its first lines; gather the files into tables; survey
every line; settle the types; and question what only the whole graph can show.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sparkgraph.adapters.text.lines import heads, read_lines
from sparkgraph.adapters.text.lists.attributes import AttributeDialect
from sparkgraph.adapters.text.lists.columns import column_types, rows_of
from sparkgraph.adapters.text.lists.csv_lines import csv_lines
from sparkgraph.adapters.text.lists.declarations import with_direction, with_sides_apart
from sparkgraph.adapters.text.lists.first_row import refuse_counts, refuse_lone_first_edge
from sparkgraph.adapters.text.lists.layout import Layout, require_few_columns
from sparkgraph.adapters.text.lists.options import Options
from sparkgraph.adapters.text.lists.survey import LineSource, Survey, survey
from sparkgraph.adapters.text.lists.table import find_layouts, find_tables, with_attributes
from sparkgraph.adapters.text.numbers import NUMBER, is_number
from sparkgraph.adapters.text.partitions import records_with_partitions
from sparkgraph.adapters.text.recorded import Record
from sparkgraph.io.input_files import InputFile, reading, refuse_partitions
from sparkgraph.io.inputs import Reading


def read_list(
    spark: SparkSession,
    files: Sequence[InputFile],
    options: Options,
    where: object,
    spark_options: Mapping[str, Any] | None = None,
) -> Reading:
    """The rows of some files. With ``spark_options``, Spark's CSV reader splits them."""
    if not files:
        ids = (f"cast(id AS {options.id_type or 'long'}) AS {name}" for name in options.key_names)
        return Reading(spark.range(0).selectExpr(*ids), notes=("The input has no rows.",))
    with reading(where):
        surveys = _surveys(*_layouts(spark, files, options, spark_options), options)
        tables, types = [each.table for each in surveys], column_types(surveys)
        schemas = {table.record and table.record.schema for table in tables}
        frames = [rows_of(each, types, exact=len(schemas) == 1) for each in surveys]
        frame = functools.reduce(lambda a, b: a.union(b), frames)
        types = dict(frame.dtypes) if tables[0].record else types
        notes = tuple(note for each in surveys for note in _notes(each, types))
        result = Reading(frame, notes=notes, skipped=sum(each.skipped for each in surveys))
        if len(options.keys) == 1:
            return result
        _question_first_row(surveys[0], frame, sum(each.count for each in surveys))
        return with_direction(with_sides_apart(result, tables[0]), tables)


def _layouts(
    spark: SparkSession,
    files: Sequence[InputFile],
    options: Options,
    spark_options: Mapping[str, Any] | None,
) -> tuple[list[Layout], LineSource]:
    """The files' layouts, and where their lines come from."""
    ours: dict[InputFile, Record | None] = {}
    sparks: dict[Record | None, list[InputFile]] = {}
    for file, record in zip(files, records_with_partitions(files), strict=True):
        if record.format == "csv" if record else spark_options is not None:
            sparks.setdefault(record, []).append(file)
        else:
            ours[file] = record
    refuse_partitions([*ours])
    layouts = find_layouts([*ours], heads(spark, [*ours]), [*ours.values()], options)
    printed: dict[InputFile, DataFrame] = {}
    for record, group in sparks.items():
        layout, printed[group[0]] = csv_lines(spark, group, spark_options or {}, record)
        layouts.append(layout)

    def source(some: Sequence[InputFile], located: bool) -> DataFrame:
        return printed[some[0]] if some[0] in printed else read_lines(spark, some, located)

    return layouts, source


def _surveys(layouts: list[Layout], source: LineSource, options: Options) -> list[Survey]:
    surveys = [survey(table, source) for table in find_tables(layouts, options)]
    dialects = [each.table.dialect for each in surveys]
    known = [n for each in dialects if isinstance(each, AttributeDialect) for n in each.names]
    if late := [name for each in surveys for name in each.attributes if name not in known]:
        require_few_columns(len({*known, *late}), layouts[0].file)
        return _surveys(with_attributes(layouts, known + late), source, options)
    return surveys


def _question_first_row(first: Survey, edges: DataFrame, count: int) -> None:
    """Refuse a first row that the whole list shows could be a header."""
    table, layout = first.table, first.table.layouts[0]
    if table.options.header is False or layout.names or layout.header or layout.from_job:
        return
    if isinstance(table.dialect, AttributeDialect) or not table.sample:
        return
    if table.dialect.splits_at_runs:
        refuse_counts(layout.sample, first.count, layout.file)
    if not any(map(is_number, table.sample[0])) and dict(edges.dtypes)["src"] == "string":
        ends = [[str(row[key.position]) for key in table.keys] for row in table.sample]
        refuse_lone_first_edge(ends[0], ends, edges if count > len(ends) else None, layout.file)


def _notes(found: Survey, types: Mapping[str, str]) -> Iterator[str]:
    table = found.table
    if not found.count and not table.names:
        yield "The input has no rows."
        return
    more = len(table.files) - 1
    where = f"{table.files[0]}" + f" and {more:,} more file{'s' * (more > 1)}" * bool(more)
    columns = []
    for name, kind in list(types.items())[:50]:
        position = table.field(name).position
        origin = repr(table.names[position]) if table.names else f"column {position}"
        columns.append(f"{name} ({kind}{'' if origin == repr(name) else f', from {origin}'})")
    yield (
        f"{where}: {found.count:,} row{'s' * (found.count != 1)} split at {table.dialect}, "
        f"{'with a' if table.names else 'no'} header; {', '.join(columns)}"
        f"{' and more' * (len(types) > 50)}."
    )
    for field in table.fields:
        if field.position in found.texts and not field.required and field.traits & NUMBER:
            yield f"{field.name} is text because of the line {found.texts[field.position]}."
    yield from found.notes
