"""``v`` and ``edge`` as an array program sees them: NumPy arrays that are made when read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.bsp.kernel import Step
from sparkgraph.errors import ProgramError
from sparkgraph.programs.arrays.positions import Ids, Origin, Positions, are_confusable, traced
from sparkgraph.programs.base import Aggregates, UnknownColumn
from sparkgraph.values.arrays import Array, readonly
from sparkgraph.values.conversion import is_numeric, to_numpy

Rows = Array | slice
ALL = slice(None)


class _Columns:
    """Columns by attribute or by key. A column of the user's hides a built-in one."""

    _owner: ClassVar[str]
    _block: Block

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        value = vars(self)[name] = self[name]
        return value

    def __getitem__(self, name: str) -> Any:
        readers = self._readers()
        if name not in readers:
            raise UnknownColumn(self._owner, name, readers)
        return readers[name]()

    def _readers(self) -> Mapping[str, Callable[[], Any]]:
        raise NotImplementedError

    def _traced(self, values: Array, origin: Origin) -> Array:
        return traced(values, origin) if are_confusable(self._block) else values


def as_numpy(block: Block, owner: str, name: str, values: pa.Array) -> Array:
    """A block's column of the ``owner``, "vertices" or "edges". Null numbers are an error."""

    def convert() -> Array:
        entries = values.flatten() if _holds_vectors(values.type) else values
        array = to_numpy(entries)
        if (values.null_count or entries.null_count) and (
            array.dtype != object or entries is not values
        ):
            raise ProgramError(
                f"Column {name!r} of the {owner} holds nulls, which a NumPy array cannot. Replace "
                "them with fillna before you build the graph."
            )
        if entries is not values:
            array = array.reshape(len(values), _length(block, owner, name))
        return readonly(array)

    if values.null_count and pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())  # NumPy would take these for objects, and None for False.
    return block.memo((owner, name), convert)


def _holds_vectors(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind)) and is_numeric(kind.value_type)


def _length(block: Block, owner: str, name: str) -> int:
    if len(lengths := block.lengths[owner, name]) > 1:
        raise ProgramError(
            f"Column {name!r} of the {owner} holds arrays of {min(lengths)} to {max(lengths)} "
            "entries, and a NumPy array needs one length. Pad them, or write a ScatterGather."
        )
    return max(lengths, default=0)


class Vertices(_Columns):
    """Some of a block's vertices; with ``repeats``, each as often as it has edges."""

    _owner = "v"

    def __init__(
        self,
        block: Block,
        columns: Mapping[str, Array],
        step: Step,
        rows: Rows = ALL,
        repeats: Array | None = None,
    ) -> None:
        self._block, self._columns, self._step = block, columns, step
        self._rows, self._repeats = rows, repeats

    def __len__(self) -> int:
        if self._repeats is not None:
            return int(self._repeats.sum())
        return len(self._block) if isinstance(self._rows, slice) else len(self._rows)

    def __getitem__(self, name: str) -> Any:
        if name in self._columns:  # The usual case, which a long run meets millions of times.
            return self._take(self._columns[name])
        return super().__getitem__(name)

    def sum_of_edges(self, column: str | None = None) -> Array:
        """The sum of a column over the edges that each vertex sends along, or their count."""
        return self._take(self._block.memo(("sums", column), lambda: _sums(self._block, column)))

    def as_positions(self, values: Any) -> Array:
        """Vouch that numbers which do not come from ``v.position`` are positions, and not ids."""
        given = per_row(values, len(self), "The argument of as_positions")
        positions = traced(np.asarray(given), Positions)
        return np.ma.array(positions, mask=given.mask) if np.ma.isMA(given) else positions

    def _take(self, values: Array) -> Array:
        values = readonly(values) if self._rows is ALL else values[self._rows]
        return values if self._repeats is None else np.repeat(values, self._repeats, axis=0)

    def _readers(self) -> Mapping[str, Callable[[], Any]]:
        block, step, take = self._block, self._step, self._take

        def stored(name: str, values: pa.Array) -> Callable[[], Array]:
            return lambda: take(as_numpy(block, "vertices", name, values))

        def positions() -> Array:
            return block.memo("positions", lambda: np.arange(len(block)) + block.start)

        return {
            "id": lambda: self._traced(stored("id", block.ids)(), Ids),
            "position": lambda: self._traced(take(positions()), Positions),
            "out_degree": lambda: take(block.out_degree),
            "in_degree": lambda: take(block.in_degree),
            "vertex_count": lambda: block.vertex_count,
            "superstep": lambda: step.number,
            "totals": lambda: Aggregates(step.totals, step.totals.__getitem__),
            **{name: stored(name, values) for name, values in block.columns.items()},
            **dict.fromkeys(self._columns, lambda: None),
        }


class Edges(_Columns):
    """The edges ``rows`` of a block, along which ``senders`` send, each ``counts`` times."""

    _owner = "edge"

    def __init__(self, block: Block, rows: Rows, senders: Array, counts: Array) -> None:
        self._block, self._rows, self._senders, self._counts = block, rows, senders, counts

    def __len__(self) -> int:
        return int(self._counts.sum())

    def _neighbors(self) -> Array:
        edges = self._block.edges
        return as_numpy(self._block, "mirrors", "id", edges.local_ids)[edges.targets[self._rows]]

    def _end(self, far: bool) -> Array:
        """The ids that the edges, as they are stored, lead to if ``far``, and else come from."""
        block, backward = self._block, self._block.edges.backward
        own = np.repeat(as_numpy(block, "vertices", "id", block.ids)[self._senders], self._counts)
        flipped = backward if isinstance(backward, bool) else backward[self._rows]
        return np.where(flipped == far, own, self._neighbors())

    def _readers(self) -> Mapping[str, Callable[[], Any]]:
        block = self._block

        def stored(name: str, values: pa.Array) -> Callable[[], Array]:
            return lambda: as_numpy(block, "edges", name, values)[self._rows]

        return {
            "src": lambda: self._traced(self._end(far=False), Ids),
            "dst": lambda: self._traced(self._end(far=True), Ids),
            "neighbor": lambda: self._traced(self._neighbors(), Ids),
            **{name: stored(name, values) for name, values in block.edges.columns.items()},
        }


def _sums(block: Block, column: str | None) -> Array:
    edges = block.edges
    counts = np.diff(edges.first).astype(np.int64)
    sums: Array = counts
    if column is not None:
        sums, values = (
            np.zeros(len(block)),
            Edges(block, ALL, np.arange(len(block)), counts)[column],
        )
        if len(values):
            sums[counts > 0] = np.add.reduceat(values, edges.first[:-1][counts > 0], dtype=float)
    if edges.hubs is not None:
        if column not in edges.hubs.sums:
            raise ProgramError(f"sum_of_edges needs numbers without nulls in column {column!r}.")
        sums[edges.hubs.rows] = edges.hubs.sums[column][edges.hubs.numbers]
    return sums


def per_row(value: Any, count: int, what: str) -> Array:
    """An array with ``count`` entries, from such an array or from one value for all."""
    array = np.asanyarray(value)
    if array.dtype.kind in "US":  # Fixed widths would cut longer text off later.
        array = array.astype(object)
    if array.ndim == 0:
        return np.ma.masked_all(count) if value is None else np.repeat(array, count)
    if len(array) != count:
        raise ProgramError(f"{what} has {len(array)} entries, where {count} are needed.")
    return array


def masked_rows(values: Array) -> Array:
    return np.asarray(np.ma.getmaskarray(values).reshape(len(values), -1).any(axis=1))
