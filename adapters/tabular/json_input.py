"""JSON Lines, whose fields have names, and stated types only if sparkgraph wrote them."""

from __future__ import annotations

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.tabular.inputs import TabularFiles, as_text
from sparkgraph.adapters.tabular.json_ids import JsonId, begin_with_words, integer_fields
from sparkgraph.adapters.tabular.json_layout import plain_schema
from sparkgraph.adapters.text import numbers
from sparkgraph.adapters.text.checks import CheckedLines, content, once
from sparkgraph.adapters.text.lines import read_lines
from sparkgraph.adapters.text.parsing import from_json_value, json_type
from sparkgraph.adapters.text.partitions import Partitions, partitions_of, records_with_partitions
from sparkgraph.adapters.text.recorded import Record
from sparkgraph.arguments import require_choice
from sparkgraph.errors import InputError
from sparkgraph.io.column_names import Choice
from sparkgraph.io.input_files import (
    InputFile,
    Paths,
    list_files,
    reading,
    spark_paths,
)
from sparkgraph.io.inputs import KEYS, Reading, Role
from sparkgraph.storage.strict_reader import strict_reader

_NO_OBJECT = "it is not one whole JSON object, as each line of JSON Lines must be"


class JsonInput(TabularFiles):
    """JSON Lines: an object on each line. ``id``, ``src`` and ``dst`` are as for ``TableInput``.

    What ``JsonOutput`` wrote comes back with its types. In other files, ids that are numbers are
    longs if all are integers that fit, such as ``2``, ``2.0`` or ``1e5``, and the rest are strings.
    A few words among integers, such as ``"NA"``, are bad lines. ``id_type``, which is ``"long"`` or
    ``"string"``, overrides all that. The files may lie in ``key=value`` partitions.
    """

    format = "json"

    def __init__(
        self,
        path: Paths,
        *,
        id: Choice = None,
        src: Choice = None,
        dst: Choice = None,
        id_type: str | None = None,
        skip_bad_lines: bool = False,
    ) -> None:
        super().__init__(path, id=id, src=src, dst=dst)
        require_choice("id_type", id_type, (None, "long", "string"))
        self.id_type, self.skip_bad_lines = id_type, skip_bad_lines

    def _keys(self, columns: list[str], role: Role) -> list[str]:
        # Spark sorts the fields, so their order says nothing of which is which.
        forward = super()._keys(columns, role)
        if forward != super()._keys(columns[::-1], role):
            raise InputError(
                f"Cannot tell the {' and '.join(KEYS[role])} among the fields {columns} of {self}. "
                f"Name them with {'= and '.join(KEYS[role])}=."
            )
        return forward

    def _read(self, spark: SparkSession, role: Role) -> Reading | None:
        files = list_files(spark, self.paths)
        found = partitions_of(files)
        partitions = self._shared(files, found)
        lines = content(read_lines(spark, files))
        records = records_with_partitions(files, found)
        plain = None if any(records) else plain_schema(spark, files, self)
        schema, stated = (plain, {}) if plain else _schema(spark, files, records)
        if not schema.names:
            CheckedLines(lines, F.lit(_NO_OBJECT), self, skip=False)
            return None
        named = self._from_directories(partitions, list(schema.names), role)
        all_keys = self._keys(list(dict.fromkeys([*schema.names, *named])), role)
        keys = [key for key in all_keys if key not in named]
        guessed = [key for key in keys if self.id_type or key not in stated]
        # Only Spark's word that all ids are longs spares them a closer look.
        are_longs = self.id_type != "string" and all(
            schema[key].dataType == T.LongType() for key in guessed
        )
        texts = [] if are_longs else [k for k in guessed if self.id_type or _is_simple(schema[k])]
        if plain and not named:  # If nothing is left to check, this reader is quickest.
            reader = strict_reader(spark).options(mode="FAILFAST", recursiveFileLookup=True)
            frame = reader.schema(plain).json(spark_paths(files))
            if not texts or self._are_text(frame, texts):
                return Reading(frame)
        # A value that does not fit a stated type would become null.
        mode = "FAILFAST" if stated and not self.skip_bad_lines else "PERMISSIVE"
        lines, problem = _parse(lines, as_text(schema, texts), keys, mode)
        for key in (key for key in all_keys if key in named):
            problem = problem.when(named[key].isNull(), f"its partition has no fitting {key!r}")
        checked, ids = self._check(lines, problem, texts)
        values = {name: _field(name) for name in schema.names}
        for name, kind in stated.items():
            values[name] = from_json_value(values[name], kind, "UTC")
        values |= ids | named
        frame = checked.good.select(*(value.alias(name) for name, value in values.items()))
        return Reading(frame, notes=checked.notes, skipped=checked.skipped)

    def _are_text(self, frame: DataFrame, keys: list[str]) -> bool:
        """Whether some keys' ids are sure to stay the strings that they are."""
        if self.id_type == "long" or any(frame.schema[k].dataType != T.StringType() for k in keys):
            return False
        with reading(self):
            return self.id_type == "string" or begin_with_words(frame, keys)

    def _shared(self, files: list[InputFile], found: list[Partitions | None]) -> Partitions | None:
        """The partitions of the first file, which must be like those of the others."""
        shapes = [(each.columns, each.time_zone) if each else None for each in found]
        for file, shape in zip(files, shapes, strict=True):
            if shape != shapes[0]:
                raise InputError(
                    f"{files[0]} and {file} are not partitioned alike. Read them separately."
                )
        return found[0] if found else None

    def _from_directories(
        self, partitions: Partitions | None, fields: list[str], role: Role
    ) -> dict[str, Column]:
        """The columns that the names of the files' directories hold."""
        if partitions is None:
            return {}
        texts = {name: partitions.text(name, F.col("file")) for name in partitions.names}
        values = {name: partitions.value(name, text) for name, text in texts.items()}
        keys = self._keys(list(dict.fromkeys([*fields, *texts])), role) if self.id_type else []
        for key in texts.keys() & keys:
            text, is_long = texts[key], numbers.matches(texts[key], numbers.CANONICAL)
            values[key] = F.when(is_long, text.cast("long")) if self.id_type == "long" else text
        return values

    def _check(
        self, lines: DataFrame, problem: Column, keys: list[str]
    ) -> tuple[CheckedLines, dict[str, Column]]:
        """Check all lines, and settle the ids of the keys that are parsed as text."""
        skip, is_long = self.skip_bad_lines, self.id_type == "long"
        ids = {key: JsonId(key, _field(key), is_long) for key in keys}
        texts = {name: each.text for name, each in ids.items()}
        integers = list(ids)
        if not is_long:
            asked = {} if self.id_type else {f"id {n}": each.summary() for n, each in ids.items()}
            checked = CheckedLines(lines, problem, self, skip, 0, **asked)
            found = {n: summary for n in ids if (summary := checked.totals.get(f"id {n}"))}
            integers = integer_fields(found)
            if not any(found[name].words or found[name].respelled for name in integers):
                return checked, texts
            is_long = len(integers) == len(ids) and not any(each.codes for each in found.values())
        problem = F.coalesce(problem, *(ids[name].problem() for name in integers))
        settled = {n: ids[n].digits().cast("long" if is_long else "string") for n in integers}
        return CheckedLines(lines, problem, self, skip), texts | settled


def _schema(
    spark: SparkSession, files: list[InputFile], records: list[Record | None]
) -> tuple[T.StructType, dict[str, T.DataType]]:
    """The schema to parse with, and the fields' types that all the files' records agree on."""
    records = list(dict.fromkeys(records))
    schemas = [each.schema for each in records if each and each.format == "json"]
    fields = [field for schema in schemas for field in schema if len(schemas) == len(records)]
    stated = {field.name: field.dataType for field in fields}
    disputed = {field.name for field in fields if field.dataType != stated[field.name]}
    stated = {name: kind for name, kind in stated.items() if name not in disputed}
    kinds = {name: json_type(kind) for name, kind in stated.items()}
    if disputed or (files and not fields):
        reader = strict_reader(spark).options(mode="DROPMALFORMED", recursiveFileLookup=True)
        inferred = reader.json(spark_paths(files))
        kinds = {field.name: field.dataType for field in inferred.schema} | kinds
    return T.StructType([T.StructField(name, kind) for name, kind in kinds.items()]), stated


def _parse(
    lines: DataFrame, schema: T.StructType, keys: list[str], mode: str
) -> tuple[DataFrame, Column]:
    """The lines with their values, for :func:`_field`, and why a line is bad."""
    # Spark stops reading after one value. In brackets of ours, a second one shows.
    bracketed = F.concat(F.lit("["), F.col("line"), F.lit("]"))
    lines = once(lines, "all", F.from_json(bracketed, T.ArrayType(schema), {"mode": mode}))
    problem = F.when(F.get("all", 0).isNull() | (F.size("all") != 1), _NO_OBJECT)
    for key in keys:
        problem = problem.when(_field(key).isNull(), f"it has no {key!r}")
    return lines, problem


def _field(name: str) -> Column:
    return F.get("all", 0).getField(name)


def _is_simple(field: T.StructField) -> bool:
    return isinstance(field.dataType, T.NumericType | T.StringType)
