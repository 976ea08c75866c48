"""Links the records that share a value, by an edge from the first of them to each other one."""

from __future__ import annotations

import logging
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, StructType

from sparkgraph.algorithms.frames import columns_of
from sparkgraph.algorithms.records.keys import GivenKey, Key, parse
from sparkgraph.arguments import require_count
from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.graph.computed_edges import with_computed_edges
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, View, local
from sparkgraph.settings import Settings
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, first_of_each
from sparkgraph.values.conversion import nullable, to_python
from sparkgraph.values.hashes import hashes

__all__ = ["link_records"]

log = logging.getLogger("sparkgraph")

#: Without ``max_shared``, a value that more records share is an error.
MOST_SHARED = 1000
#: So many of the values that are shared too widely are named.
NAMED_VALUES = 5
#: A block asks only once about a value that more of its records have.
FREQUENT = 64
#: What a record takes for each key, besides the value itself.
KEY_BYTES = 48


class _Value(NamedTuple):
    """A value that is shared too widely. In order, the most widely shared come first."""

    minus_records: int
    first_position: int
    key: str
    shown: str


@operation
def link_records(
    records: DataFrame,
    *,
    keys: GivenKey | Sequence[GivenKey],
    max_shared: int | None = None,
    settings: Settings | None = None,
) -> Graph:
    """An undirected graph of the records, in which those that share a key's value are connected.

    The vertices are the records, with all their columns. For each value, the record with the
    smallest id has an edge to each of the others: ``src``, ``dst``, and the name of the ``key``. So
    there are fewer edges than values in the records, however many pairs match.

    Values match only if they are exactly equal, and of the same key. Null, NaN, and text that is
    empty or blank match nothing.

    Args:
        records: A row for each record, with a unique ``id``. It is evaluated once, by this call.
        keys: A list of keys. A key is a column's name or a Column, or a list of those that must all
            be equal. Each element of an array is a value, so ``F.array("home", "work")`` lets one
            record's home number match another's work number.
        max_shared: A value that more records share links nothing, and is reported to the logger
            ``sparkgraph``. By default a value that over 1,000 share is an error, since it is
            likely to be junk such as ``"unknown"``.
        settings: How the graph executes.

    Example:
        >>> rows = [(1, "a@x.org", None), (2, "A@x.org", "555"), (3, "", "555"), (4, "", None)]
        >>> records = spark.createDataFrame(rows, "id long, email string, phone string")
        >>> linked = sg.link_records(records, keys=[F.lower("email"), "phone"])
        >>> sorted(map(tuple, linked.edges.collect()))
        [(1, 2, 'lower(email)'), (2, 3, 'phone')]
    """
    id_type = nullable(columns_of(records, "records", ["id"]).schema[0].dataType)
    require_count("max_shared", max_shared, least=1)
    parsed, added = parse(records, keys)
    program = linking(parsed, max_shared, id_type)
    return with_computed_edges(records, added, program, settings, _report)


def linking(keys: Sequence[Key], max_shared: int | None, id_type: DataType) -> OperatorProgram:
    """The program that gives the edges. It publishes ``ignored``: a message, or None."""
    columns = dict.fromkeys(name for key in keys for name in key.columns)
    return OperatorProgram(
        partial(_links, keys, max_shared),
        View("none", vertex_columns=tuple(columns)),
        schema=StructType().add("src", id_type).add("dst", id_type).add("key", "string"),
        vertex_bytes=KEY_BYTES * len(keys),
        resumable=False,
    )


def _links(keys: Sequence[Key], max_shared: int | None, g: Operators) -> Columns:
    limit, asked = max_shared or MOST_SHARED, []
    for key in keys:
        rows, slots, owners, fields = _questions(g.block, key)
        asked.append((key, rows, slots, g.request(owners, fields, _shared)))
        del owners, fields
    edges, common = _edges(g.block, asked, limit)
    del asked, rows, slots
    count, largest = g.aggregate([operator.add, _most_shared], common[0], common[1])
    message = _describe(count, largest, limit) if count else None
    if message and max_shared is None:
        raise GraphError(
            f"{message}. Such a value is likely to be junk, which would join strangers. Pass "
            f"max_shared={MOST_SHARED} or less to let it link nothing, or a larger max_shared if "
            "those records do belong together."
        )
    g.publish(ignored=message)
    return edges


@local
def _questions(block: Subgraph, key: Key) -> tuple[Array, Array, Array, Any]:
    """What a block must ask about a key's values, and of which blocks.

    It gives the rows that have a value and the question of each, and then each question's block
    and its fields: the value, the first id that has it, and how many records it stands for.
    """
    rows, values = key.values(block.columns)
    slots, owners, firsts = np.arange(len(rows), dtype=np.int32), np.zeros(len(rows), int), rows
    if len(block.starts) > 2:
        hashed = (hashes(values) >> np.uint64(1)).view(np.int64)
        asking, slots = _without_repeats(values, hashed)
        values, firsts = values.take(asking), rows[asking]
        owners = hashed[asking] % (len(block.starts) - 1)
    counts = np.bincount(slots, minlength=len(values)).astype(np.int32)
    return rows, slots, owners, (values, block.ids.take(firsts), counts)


def _without_repeats(values: pa.Array, hashed: Array) -> tuple[Array, Array]:
    """The indices that stay if each frequent value comes once, and the place of each among those.

    So no block gets all the records of a value. Ranking the other values would be wasted.
    """
    buckets = (hashed >> 31) * (len(values) // 8 + 1) >> 32
    crowded = np.flatnonzero(np.bincount(buckets)[buckets] > FREQUENT)
    ranks, distinct = ids.rank(values.take(crowded))
    first = np.arange(len(values))
    first[crowded] = crowded[first_of_each(ranks, len(distinct))[ranks]]
    stays = first == np.arange(len(values))
    return np.flatnonzero(stays), (np.cumsum(stays, dtype=np.int32) - 1)[first]


def _shared(values: pa.Array, firsts: pa.Array, counts: Array) -> tuple[pa.Array, Array]:
    """For each value that is asked about, in the order of the ids: its first id and its records."""
    ranks, distinct = ids.rank(values)
    totals = np.bincount(ranks, counts, len(distinct)).astype(np.int64)
    return firsts.take(first_of_each(ranks, len(distinct))[ranks]), totals[ranks]


@local
def _edges(block: Subgraph, asked: Sequence[Any], limit: int) -> tuple[Columns, Any]:
    """The edges to a block's records; and how many values begin here that are over the limit, with
    the most widely shared."""
    src, dst, count, largest = [], [], 0, list[_Value]()
    for key, rows, slots, (firsts, totals) in asked:
        shared = np.flatnonzero(totals[slots] > 1)
        firsts, totals = firsts.take(slots[shared]), totals[slots[shared]]
        own = block.ids.take(rows[shared])
        is_first = ids.equal(firsts, own)
        linked = pa.array(~is_first & (totals <= limit))
        src.append(firsts.filter(linked))
        dst.append(own.filter(linked))
        if len(over := np.flatnonzero(is_first & (totals > limit))):
            values = key.values(block.columns)[1].take(shared[over])
            count += len(over)
            positions = block.masters[rows[shared[over]]]
            largest = _most_shared(largest, _named(key, values, totals[over], positions))
    names = pa.array([key.name for key, *_ in asked]).take(
        np.repeat(np.arange(len(asked)), list(map(len, dst)))
    )
    edges = {"src": pa.concat_arrays(src), "dst": pa.concat_arrays(dst), "key": names}
    return edges, (count, largest)


def _named(key: Key, values: pa.Array, totals: Array, positions: Array) -> list[_Value]:
    chosen = np.argsort(-totals, kind="stable")[:NAMED_VALUES]
    shown = [repr(tuple(v) if isinstance(v, tuple) else v) for v in to_python(values.take(chosen))]
    fields = (-totals[chosen]).tolist(), positions[chosen].tolist(), [key.name] * len(shown), shown
    return list(map(_Value, *fields))


def _most_shared(some: list[_Value], others: list[_Value]) -> list[_Value]:
    return sorted(some + others)[:NAMED_VALUES]


def _describe(count: int, largest: list[_Value], limit: int) -> str:
    named = "; ".join(f"{v.key} = {v.shown:.80} by {-v.minus_records:,}" for v in largest)
    subject = "One value is" if count == 1 else f"{count:,} values are"
    more = "; and others" * (count > len(largest))
    return f"{subject} shared by more than {limit:,} records: {named}{more}"


def _report(aggregates: Any) -> None:
    if aggregates["ignored"]:
        log.warning("%s. Such a value links nothing.", aggregates["ignored"])
