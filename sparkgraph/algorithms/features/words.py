"""Spells ids of any type as the words that Word2Vec takes. No two ids get the same word."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.programs.frames import INTEGERS
from sparkgraph.programs.operators import local
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import exact_json


def entry_type(id_type: T.DataType) -> T.DataType:
    """The type of :func:`entries`."""
    return T.StringType() if id_type in INTEGERS else id_type


@local
def entries(ids: pa.Array) -> pa.Array:
    """Integers as text, which Arrow spells as Spark does. Other ids are left to :func:`spelled`."""
    return ids.cast(pa.string()) if pa.types.is_integer(ids.type) else ids


def spelled(walks: DataFrame, id_type: T.DataType) -> DataFrame:
    """The frame with words in place of the entries in its column ``walk``."""
    if entry_type(id_type) == T.StringType():
        return walks
    if isinstance(id_type, T.StructType):
        words = F.transform("walk", lambda id: exact_json(id, "T"))
    elif isinstance(id_type, T.BinaryType):  # As text, all invalid bytes would look alike.
        words = F.expr("transform(walk, entry -> hex(entry))")
    elif isinstance(id_type, T.TimestampType):  # A local time comes twice when clocks go back.
        words = F.expr("transform(walk, entry -> string(unix_micros(entry)))")
    else:
        words = F.col("walk").cast("array<string>")
    return walks.select("id", words.alias("walk"))


@local
def widths(values: pa.Array) -> Array:
    """About how many bytes each value takes in Arrow."""
    if pa.types.is_struct(values.type):
        return np.asarray(sum(map(widths, values.flatten())))
    if values.type in (pa.string(), pa.binary()):
        return np.asarray(pc.binary_length(values).fill_null(0).to_numpy() + 4)
    return np.full(len(values), -(-values.type.bit_width // 8), np.int32)
