"""The schema of JSON Lines in which every line has the same simple fields, in the same order."""

from __future__ import annotations

import json
import re

from pyspark.sql import SparkSession
from pyspark.sql import types as T

from sparkgraph.adapters.text.lines import read_lines, sample_lines
from sparkgraph.adapters.text.plain_lines import NUMBERS, all_match
from sparkgraph.io.input_files import InputFile

#: By the types that Python parses a field's values to: Spark's type, and the values' pattern.
_KINDS: dict[frozenset[type], tuple[T.DataType, str]] = {
    frozenset([int]): (T.LongType(), NUMBERS["long"]),
    frozenset([float]): (T.DoubleType(), NUMBERS["double"]),
    frozenset([int, float]): (T.DoubleType(), NUMBERS["double"]),
    frozenset([bool]): (T.BooleanType(), "(?:true|false)"),
    frozenset([str]): (T.StringType(), r'"[^"\\\x00-\x1f\ufffd]*"'),
}


def plain_schema(spark: SparkSession, files: list[InputFile], where: object) -> T.StructType | None:
    """The schema that Spark would infer, if all lines are empty or like the first ones.

    They are then well formed too, and no value is null.
    """
    sample = sample_lines(spark, files)
    try:
        objects = [json.loads(line) for line in sample]
        names = list(objects[0].keys())
        kinds = {name: _KINDS[frozenset(type(each[name]) for each in objects)] for name in names}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if len({name.lower() for name in names if re.fullmatch(r"\w+", name, re.ASCII)}) < len(names):
        return None
    fields = ", ?".join(f'"{name}": ?{pattern}' for name, (_, pattern) in kinds.items())
    lines = read_lines(spark, files, located=False).where("line != ''")
    if not (names and all_match(lines, rf"\{{{fields}\}}", sample, where)):
        return None
    return T.StructType([T.StructField(name, kinds[name][0]) for name in sorted(names)])
