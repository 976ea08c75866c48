"""Moves ids between a block's arrays and Python, at a cost that follows how many are wanted."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Row

from sparkgraph.engine.blocks.block import Block
from sparkgraph.values import ids
from sparkgraph.values.arrays import DENSE_SHARE, Array, distinct
from sparkgraph.values.conversion import MISFIT, first_misfit, from_python, objects, to_python

#: Makes the error for a value that cannot be an id, from its ``repr``.
Refusal = Callable[[str], Exception]


def local_ids(block: Block, indices: Array) -> Array:
    """The ids at some local indices, as an array whose ``tolist`` gives Python's values."""
    known = block.edges.local_ids
    if pa.types.is_integer(known.type):
        return np.asarray(block.memo("integer ids", known.to_numpy)[indices])
    made, is_made = block.memo(
        "python ids", lambda: (np.empty(len(known), object), np.zeros(len(known), bool))
    )
    if len(new := indices[~is_made[indices]]):
        new = distinct(new, len(known))
        made[new], is_made[new] = objects(to_python(known.take(new))), True
    return np.asarray(made[indices])


def master_ids(block: Block, indices: Array) -> list[Any]:
    """The ids of some of a block's own vertices."""
    return list(local_ids(block, indices + block.first_master).tolist())


def search(wanted: pa.Array, among: pa.Array) -> Array:
    """Each id's index in distinct ids that are in order, or -1. A few do not read them all."""
    if not 0 < len(wanted) < len(among) * DENSE_SHARE:
        return ids.find(wanted, among)
    if pa.types.is_integer(among.type):
        numbers, known = wanted.to_numpy(), among.to_numpy()
        places = np.minimum(known.searchsorted(numbers), len(among) - 1)
        return np.where(known[places] == numbers, places, -1)
    places = np.minimum(ids.cut(among, wanted)[1:-1], len(among) - 1)
    (ranks, found), _ = ids.rank_together([wanted, among.take(places)])
    return np.where(ranks == found, places, -1)


def as_ids(given: list[Any], kind: pa.DataType, refuse: Refusal) -> pa.Array:
    """What a program gave as ids, in the graph's type."""
    try:
        array = from_python(given, kind)
    except MISFIT:
        raise refuse(repr(given[first_misfit(given, kind)])) from None
    if array.null_count:
        raise refuse("None")
    if not (pa.types.is_integer(kind) or pa.types.is_string(kind)):
        # Arrow would take 5 for a date, a time for its day, and 1.5 in a struct for 1.
        for each, found in zip(given, to_python(array), strict=True):
            if not _is_same(each, found):
                raise refuse(repr(each))
    # A graph has no minus zero.
    return pc.add(array, pa.scalar(0, kind)) if pa.types.is_floating(kind) else array


def _is_same(given: Any, found: Any) -> bool:
    """Whether a value that a program gave as an id is the id that it was converted to."""
    if isinstance(found, Row):
        fields = [given.get(n) for n in found.__fields__] if isinstance(given, dict) else given
        return all(map(_is_same, fields, found))
    if isinstance(given, datetime) and isinstance(found, datetime) and found.tzinfo:
        return given.astimezone() == found
    return bool(given == found)
