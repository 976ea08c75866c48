"""Turns surveyed tables into a DataFrame: each column's type, and its values."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from sparkgraph.adapters.text import numbers
from sparkgraph.adapters.text.lists.attributes import AttributeDialect
from sparkgraph.adapters.text.lists.fields import Field
from sparkgraph.adapters.text.lists.options import TYPES
from sparkgraph.adapters.text.lists.plain import OTHER, PLAIN, PlainLines
from sparkgraph.adapters.text.lists.rows import Kind, RowParser
from sparkgraph.adapters.text.lists.survey import Survey
from sparkgraph.errors import InputError
from sparkgraph.session.workers import Batches, in_python


def column_types(surveys: Sequence[Survey]) -> dict[str, str]:
    """The type of each column, in the order of the first table and under its names."""
    first, types = surveys[0].table, {}
    has_long_ids = all(each.has_long_ids for each in surveys)
    for name in (field.name for field in first.fields):
        found = [(each.table.field(name), each) for each in surveys]
        kind = max((_type(f, each.traits[f.position]) for f, each in found), key=TYPES.index)
        is_named = first.names or first.record or name in first.options.types or name == "value"
        if found[0][0].is_key:
            types[name] = "long" if has_long_ids else "string"
        elif kind or is_named:
            types[name] = kind or found[0][0].required or "string"
    return types


def _type(field: Field, traits: int) -> str | None:
    if traits & numbers.ABSENT:
        return None
    if field.required:
        return field.required
    if traits & numbers.LONG:
        return "long"
    return "double" if traits & numbers.QUANTITY else "string"


def _decimal_mark(survey: Survey, field: Field) -> str:
    """The decimal mark of a column of numbers. Raises if its values leave that in doubt."""
    table = survey.table
    traits, where, decimal = survey.traits[field.position], table.files[0], table.options.decimal
    if table.record or isinstance(table.dialect, AttributeDialect):
        return "."
    possible = [mark for mark in ".," if traits & numbers.BY_DECIMAL_MARK[mark]]
    if decimal in possible or (decimal and field.required):
        return str(decimal)
    if len(possible) == 1 and not decimal:
        return possible[0]
    if decimal or not possible:
        raise InputError(
            f"The column {field.name!r} of {where} does not keep to one decimal mark. Correct it, "
            f"or pass decimal='.' or decimal=',' with types={{{field.name!r}: 'double'}} to be "
            "shown a line that differs."
        )
    # Semicolons are how spreadsheets separate where the point groups thousands.
    usual = table.dialect.separator != ";" or traits & numbers.NO_POINT
    if traits & numbers.NO_COMMA and usual:
        return "."
    sample = "1.234" if traits & numbers.NO_COMMA else "1,234"
    raise InputError(
        f"The column {field.name!r} of {where} has numbers like {sample}, where the mark could be "
        "the decimal one or group thousands. Pass decimal='.' or decimal=','."
    )


def rows_of(survey: Survey, types: Mapping[str, str], exact: bool) -> DataFrame:
    """A table's rows. With ``exact``, a column that its record describes gets the recorded type."""
    table = survey.table
    fields = [table.field(name) for name in types]
    marks = [
        None if kind == "string" else _decimal_mark(survey, field) if kind == "double" else "."
        for field, kind in zip(fields, types.values(), strict=True)
    ]
    texts = functools.reduce(lambda a, b: a.union(b), _texts(survey, fields, marks))
    # Spark may apply a later filter before ours, and a strict cast would then fail on the header.
    casts = [f"try_cast(c{i} AS {kind})" for i, kind in enumerate(types.values())]
    if not table.record:
        return texts.selectExpr(*casts).toDF(*types)
    given = {name.lower() for name in table.options.types}
    given |= {key.name for key in table.keys if table.options.id_type}
    values = []
    for i, (field, kind) in enumerate(zip(fields, types.values(), strict=True)):
        value = table.record.value(field.position, F.col(f"c{i}"))
        is_text = table.record.schema[field.position].dataType == StringType() and kind == "string"
        values.append(
            value if is_text or (exact and field.name.lower() not in given) else F.expr(casts[i])
        )
    return texts.select(*values).toDF(*types)


def _texts(survey: Survey, fields: list[Field], marks: list[str | None]) -> Iterator[DataFrame]:
    """The fields as text that Spark can cast, in ``c0``, ``c1`` and so on.

    ``marks`` has the decimal mark of each numeric field.
    """
    table, lines, plain = survey.table, survey.lines, PlainLines(survey.table)
    if survey.plain or not survey.kinds:
        is_row = plain.kind() == PLAIN if survey.others else plain.is_row()
        rows = lines if survey.plain == survey.total else lines.where(is_row)
        texts = (_plain_text(plain, *each) for each in zip(fields, marks, strict=True))
        yield rows.select(*(text.alias(f"c{i}") for i, text in enumerate(texts)))
    if survey.kinds:
        places = {field.position: i for i, field in enumerate(table.fields)}
        order = [places[field.position] for field in fields]
        task = functools.partial(_parse, RowParser(table), survey.kinds, order, marks)
        others = lines.where(plain.kind() == OTHER).selectExpr("binary(line) AS line")
        yield in_python(others, task, ", ".join(f"c{i} string" for i in range(len(fields))))
    if survey.like_header:
        row = table.dialect.split(min(table.headers)) + [""] * table.width
        values = (F.lit(row[field.position]).alias(f"c{i}") for i, field in enumerate(fields))
        yield lines.sparkSession.range(survey.like_header).select(*values)


def _plain_text(plain: PlainLines, field: Field, mark: str | None) -> Column:
    text = plain.text(field)
    if mark == ",":
        return F.translate(text, ",", ".")
    is_cast = mark and not plain.table.record  # A cast makes null of the empty string.
    return text if field.is_key or is_cast else F.when(text != "", text)


def _parse(
    parser: RowParser, kinds: set[Kind], order: list[int], marks: list[str | None], batches: Batches
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        texts = (data.decode("utf-8", "surrogateescape") for data in batch["line"].to_pylist())
        rows = [line.values for line in map(parser.parse, texts) if line.kind in kinds]
        arrays = []
        for i, mark in zip(order, marks, strict=True):
            values = [row[i] for row in rows]
            if mark and not parser.fields[i].is_key:
                values = [value and numbers.without_grouping(value, mark) for value in values]
            arrays.append(pa.array(values, pa.string()))
        yield pa.RecordBatch.from_arrays(arrays, [f"c{i}" for i in range(len(arrays))])
