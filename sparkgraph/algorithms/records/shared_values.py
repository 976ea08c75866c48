"""Finds the records that share a value, and gives an edge from the first to each of the others.

Each value goes with its record's id to the block that a hash of it picks, its *home*, which makes
the edges. Of a value that is frequent in a block only the first record goes there. The others, its
*followers*, stay and are told where to link, so no block gets all the records of a value.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.algorithms.records.keys import Key
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Columns, Operators, Subgraph, local
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, first_of_each
from sparkgraph.values.conversion import to_python
from sparkgraph.values.hashes import hashes, spread

#: Without ``max_shared``, a value that more records share is an error.
MOST_SHARED = 1000
#: So many of the values that are shared too widely are named.
NAMED_VALUES = 5
#: A value is frequent in a block if more of its records have it.
FREQUENT = 64


class Followers(NamedTuple):
    """Their ids, and for each the number of its value among the block's frequent ones."""

    ids: pa.Array
    numbers: Array


class Common(NamedTuple):
    """A value that is shared too widely. In order, the most widely shared come first."""

    minus_records: int
    hashed: int
    key: str
    shown: str


def links(keys: Sequence[Key], max_shared: int | None, g: Operators) -> Columns:
    """``src``, ``dst`` and ``key``. It publishes what it has ``ignored``: a message, or None."""
    limit = max_shared or MOST_SHARED
    sent = [_send(g, key) for key in keys]
    found = [_link(g, key, limit, *sent.pop(0)) for key in keys]
    count, named = g.aggregate([operator.add, _most_shared], *_all_common([f[0] for f in found]))
    message = _describe(count, named, limit) if count else None
    if message and max_shared is None:
        raise GraphError(
            f"{message}. Such a value is likely to be junk, which would join strangers. Pass "
            f"max_shared={MOST_SHARED} or less to let it link nothing, or a larger max_shared if "
            "those records do belong together."
        )
    g.publish(ignored=message)
    return _edges([key.name for key in keys], [each[1:] for each in found])


def _send(g: Operators, key: Key) -> tuple[Any, Any, Followers]:
    """The records and the frequent values that reach their home, and the followers that stay."""
    records, frequent, followers = _divided(g.block, key)
    arrived = g.send(records[0], records[1], records[2])[1:]
    return arrived, g.send(*(frequent[n] for n in range(5)))[1:], followers


def _link(
    g: Operators, key: Key, limit: int, records: Any, frequent: Any, followers: Followers
) -> tuple[Any, ...]:
    """The values over the limit, the edges made at home, the followers, and what they are told."""
    common, edges, told = _at_home(key, limit, *records, *frequent)
    return common, edges, followers, g.send(told[0], told[1], told[2])[1:]


@local
def _divided(block: Subgraph, key: Key) -> tuple[Any, Any, Followers]:
    """The records to send, as home, value and id; the frequent values, as home, value, count of
    followers, number, and a position in this block to answer to; and the followers."""
    rows, values = key.values(block.columns)
    homes, first = np.zeros(len(rows), np.int64), np.arange(len(rows))
    if block.blocks > 1:
        homes = spread(hashed := hashes(values), block.vertex_count)
        first = _first_if_frequent(values, hashed)
    follows = first != np.arange(len(rows))
    leaders, numbers, counts = np.unique(first[follows], return_inverse=True, return_counts=True)
    going, here = np.flatnonzero(~follows), np.full(len(leaders), block.start)
    return (
        (homes[going], values.take(going), block.ids.take(rows[going])),
        (homes[leaders], values.take(leaders), counts, np.arange(len(leaders)), here),
        Followers(block.ids.take(rows[follows]), numbers),
    )


def _first_if_frequent(values: pa.Array, hashed: Array) -> Array:
    """For each frequent value the index at which it first occurs, and for any other its own.

    Counting the hashes in buckets spares comparing nearly all the others.
    """
    buckets = spread(hashed >> np.uint64(32), len(values) // 8 + 1)
    crowded = np.flatnonzero(np.bincount(buckets)[buckets] > FREQUENT)
    ranks, distinct = ids.rank(values.take(crowded))
    first = np.arange(len(values))
    first[crowded] = crowded[first_of_each(ranks, len(distinct))[ranks]]
    return first


@local
def _at_home(
    key: Key,
    limit: int,
    values: pa.Array,
    named: pa.Array,
    frequent: pa.Array,
    counts: Array,
    numbers: Array,
    askers: Array,
) -> tuple[Any, Any, Any]:
    """The values over the limit, the edges, and for the others' followers where to link.

    The records come in the order of their ids.
    """
    (ranks, asked), distinct = ids.rank_together([values, frequent])
    first = first_of_each(ranks, len(distinct))
    totals = np.bincount(ranks, minlength=len(distinct))
    np.add.at(totals, asked, counts)
    linked = np.flatnonzero((first[ranks] != np.arange(len(ranks))) & (totals <= limit)[ranks])
    over, allowed = np.flatnonzero(totals > limit), totals[asked] <= limit
    return (
        (len(over), _named(key, distinct.take(over), totals[over])),
        (named.take(first[ranks[linked]]), named.take(linked)),
        (askers[allowed], numbers[allowed], named.take(first[asked[allowed]])),
    )


@local
def _edges(names: Sequence[str], found: Sequence[Any]) -> Columns:
    src, dst, counts = [], [], []
    for edges, followers, (numbers, firsts) in found:
        slots = pc.index_in(pa.array(followers.numbers), pa.array(numbers))
        src += [edges[0], firsts.take(slots.drop_null())]
        dst += [edges[1], followers.ids.filter(slots.is_valid())]
        counts.append(len(dst[-2]) + len(dst[-1]))
    keys = pa.array(names).take(np.repeat(np.arange(len(names)), counts))
    return {"src": pa.concat_arrays(src), "dst": pa.concat_arrays(dst), "key": keys}


def _named(key: Key, values: pa.Array, totals: Array) -> list[Common]:
    chosen = np.lexsort((hashed := hashes(values), -totals))[:NAMED_VALUES]
    shown = [repr(tuple(v) if isinstance(v, tuple) else v) for v in to_python(values.take(chosen))]
    fields = (-totals[chosen]).tolist(), hashed[chosen].tolist(), [key.name] * len(shown), shown
    return list(map(Common, *fields))


@local
def _all_common(by_key: Sequence[tuple[int, list[Common]]]) -> tuple[int, list[Common]]:
    return sum(count for count, _ in by_key), _most_shared(*(named for _, named in by_key))


def _most_shared(*lists: list[Common]) -> list[Common]:
    return sorted(each for named in lists for each in named)[:NAMED_VALUES]


def _describe(count: int, named: list[Common], limit: int) -> str:
    listed = "; ".join(f"{v.key} = {v.shown:.80} by {-v.minus_records:,}" for v in named)
    subject = "One value is" if count == 1 else f"{count:,} values are"
    more = "; and others" * (count > len(named))
    return f"{subject} shared by more than {limit:,} records: {listed}{more}"
