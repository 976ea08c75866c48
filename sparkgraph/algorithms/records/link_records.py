"""Links the records that share a value, by an edge from the first of them to each other one."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, StructType

from sparkgraph.algorithms.frames import columns_of
from sparkgraph.algorithms.records.keys import GivenKey, Key, parse
from sparkgraph.algorithms.records.shared_values import links
from sparkgraph.arguments import require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.graph.computed_edges import with_computed_edges
from sparkgraph.programs.operators import OperatorProgram, View
from sparkgraph.settings import Settings
from sparkgraph.values.conversion import nullable

__all__ = ["link_records"]

log = logging.getLogger("sparkgraph")

#: What a record takes for each key, besides the value itself.
KEY_BYTES = 48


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
        partial(links, keys, max_shared),
        View("none", vertex_columns=tuple(columns)),
        schema=StructType().add("src", id_type).add("dst", id_type).add("key", "string"),
        vertex_bytes=KEY_BYTES * len(keys),
        resumable=False,
    )


def _report(aggregates: Any) -> None:
    if aggregates["ignored"]:
        log.warning("%s. Such a value links nothing.", aggregates["ignored"])
