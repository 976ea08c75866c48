"""The gateway's Thrift types, and its results as Arrow."""

from __future__ import annotations

import functools
import gc
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.machine import library


@functools.cache
def types() -> Any:
    """The module of the gateway's Thrift types, which importing happybase creates."""
    library("happybase", "hbase")
    return library("Hbase_thrift", "hbase")


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the cycle collector. It finds nothing in a page's objects, and doubles their cost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def scan(cache_blocks: bool, **fields: Any) -> Any:
    """A ``TScan`` with the field ``cacheBlocks``, which the gateway has and happybase lacks."""
    spec = types().TScan(**fields)
    boolean = spec.thrift_spec[9][0]
    spec.thrift_spec = {**spec.thrift_spec, 10: (boolean, "cacheBlocks", False)}
    spec.cacheBlocks = cache_blocks
    return spec


def scanning(client: Any) -> Any:
    """A client on the same connection for ``scannerGetList``, with lighter results.

    Unlike happybase's own, the object of each cell has no constructor and no dictionary.
    """
    return type(client)(_scanning_service(), client._iprot, client._oprot)


@functools.cache
def _scanning_service() -> Any:
    def lighter(original: Any, inner: Any = None) -> type:
        """A struct's class. ``inner`` replaces the struct that its fields hold."""

        def swapped(spec: Any) -> Any:
            if isinstance(spec, tuple):
                return tuple(map(swapped, spec))
            return inner if spec in (types().TCell, types().TRowResult) else spec

        fields = {number: swapped(spec) for number, spec in original.thrift_spec.items()}
        slots = [spec[1] for spec in fields.values()]
        return type(original.__name__, (), {"thrift_spec": fields, "__slots__": slots})

    service = types().Hbase
    row = lighter(types().TRowResult, lighter(types().TCell))

    class Result(service.scannerGetList_result):  # type: ignore[name-defined]
        pass

    Result.thrift_spec = lighter(service.scannerGetList_result, row).thrift_spec  # type: ignore[attr-defined]
    return SimpleNamespace(
        thrift_services=["scannerGetList"],
        scannerGetList_args=service.scannerGetList_args,
        scannerGetList_result=Result,
    )


def cells(results: list[Any]) -> pa.Table:
    """The cells of a page of Thrift results, as an Arrow table."""
    columns = [result.columns for result in results]
    found = list(itertools.chain.from_iterable(map(dict.values, columns)))
    names = pa.array(list(itertools.chain.from_iterable(columns)), pa.binary())
    parts = pc.split_pattern(names, ":", max_splits=1)
    owners = np.repeat(np.arange(len(results)), list(map(len, columns)))
    return bulk.make(
        len(found),
        row=pa.array([result.row for result in results], pa.binary()).take(owners),
        family=pc.list_element(parts, 0),
        qualifier=pc.list_element(parts, 1),
        value=[cell.value for cell in found],
        timestamp=[cell.timestamp for cell in found],
    )
