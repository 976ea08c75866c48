"""Carries the senders' values along one block's edges, and combines them for each receiver.

Where NumPy's answer could differ from Spark's, this raises ``NeedsJoins``.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.engine.blocks.block import Adjacency
from sparkgraph.programs import along_edges
from sparkgraph.programs.combine import BATCH_BYTES, Messages, combine
from sparkgraph.programs.propagation.separation import NeedsJoins, Route
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array

_COMBINERS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
_OPERATORS = {"+": operator.add, "*": operator.mul}
_BATCH_EDGES = BATCH_BYTES // 32


@dataclass(frozen=True)
class Arithmetic:
    """The messages' type and combiner, and the most of them that one vertex can get."""

    kind: pa.DataType
    combiner: str
    most: int

    @property
    def combined_type(self) -> pa.DataType:
        if self.combiner != "sum":
            return self.kind
        return pa.int64() if pa.types.is_integer(self.kind) else pa.float64()

    def send(
        self, route: Route, edges: Adjacency, senders: Array, values: pa.Array
    ) -> tuple[Array, pa.Array]:
        """The local indices of the receivers, in order, and each one's combined message."""
        if (np.diff(senders) < 0).any():
            order = np.argsort(senders, kind="stable")
            senders, values = senders[order], values.take(order)
        numbers, texts = _as_numbers(values)
        if texts is None:
            self._require_no_overflow(route, edges, numbers)
            numbers = numbers.astype(self.kind.to_pandas_dtype(), copy=False)
        with np.errstate(all="ignore"):
            each = Messages(senders, (numbers,))
            sent = self._product(route, edges, each) or self._follow(route, edges, each)
        if self.combiner == "min" and np.isnan(sent.fields[0]).any():
            raise NeedsJoins("a message is NaN, which only Spark takes for the largest number")
        return sent.to, self._as_arrow(sent, texts)

    def combine(self, parts: Sequence[tuple[Array, pa.Array]], size: int) -> tuple[Array, pa.Array]:
        """Merge several results of :meth:`send`, whose receivers are numbered below ``size``."""
        if len(parts) == 1:
            return parts[0]
        to, values = zip(*parts, strict=True)
        numbers, texts = _as_numbers(pa.concat_arrays(values))
        with np.errstate(all="ignore"):
            whole = combine(
                _COMBINERS[self.combiner], Messages(np.concatenate(to), (numbers,)), size
            )
        return whole.to, self._as_arrow(whole, texts)

    def _as_arrow(self, messages: Messages, texts: pa.Array | None) -> pa.Array:
        [numbers] = messages.fields
        return pa.array(numbers, self.combined_type) if texts is None else texts.take(numbers)

    def _product(self, route: Route, edges: Adjacency, sent: Messages) -> Messages | None:
        """The sums as a matrix times a vector, if they are of doubles along all edges."""
        senders, [numbers] = sent
        if self.combiner != "sum" or numbers.dtype != np.float64 or route.operator == "+":
            return None
        if _usable(route, edges) is not None or not _are_all(senders, edges):
            return None
        vector = np.zeros(len(edges.first) - 1)
        vector[senders] = numbers
        if (weights := _weights(route, edges)) is None:
            weights = np.ones(len(edges.targets))
        sums = along_edges.summing_matrix(edges, weights.astype(float, copy=False)) @ vector
        return Messages(reached := np.flatnonzero(edges.reached), (sums[reached],))

    def _follow(self, route: Route, edges: Adjacency, sent: Messages) -> Messages:
        """The combined messages for any senders, combiner and type."""
        weights, usable = _weights(route, edges), _usable(route, edges)

        def on_edges(rows: Array | slice, messages: Messages) -> Messages:
            [values] = messages.fields
            if route.operator is not None and weights is not None:
                operand = weights[rows].astype(values.dtype, copy=False)
                values = _OPERATORS[route.operator](values, operand)
            if self.combiner == "sum":
                values = values.astype(self.combined_type.to_pandas_dtype(), copy=False)
            messages = Messages(messages.to, (values,))
            return messages if usable is None else messages.select(usable[rows])

        ufunc, repeats = _COMBINERS[self.combiner], not np.diff(sent.to).all()
        return along_edges.follow(ufunc, edges, sent, _BATCH_EDGES, on_edges, repeats)

    def _require_no_overflow(self, route: Route, edges: Adjacency, numbers: Array) -> None:
        """Leave it to Spark if an integer may overflow: ANSI mode decides what happens then."""
        if not (pa.types.is_integer(self.kind) and len(numbers)):
            return
        extremes = [int(numbers.min()), int(numbers.max())]
        if route.operator is not None and route.column is not None:
            ends = pc.min_max(edges.columns[route.column]).as_py().values()
            extremes = [_OPERATORS[route.operator](a, b or 0) for a in extremes for b in ends]
        fitting = np.iinfo(self.kind.to_pandas_dtype())
        if min(extremes) < fitting.min or max(extremes) > fitting.max:
            raise NeedsJoins("a message may overflow its type")
        if self.combiner == "sum" and max(map(abs, extremes)) * self.most >= 2**63:
            raise NeedsJoins("a sum of messages may overflow")


def _as_numbers(values: pa.Array) -> tuple[Array, pa.Array | None]:
    """Numbers as they are; strings as their ranks, with the strings that those stand for."""
    return ids.rank(values) if pa.types.is_string(values.type) else (values.to_numpy(), None)


def _weights(route: Route, edges: Adjacency) -> Array | None:
    if route.column is None:
        return None
    values = edges.columns[route.column]
    return np.asarray((values.fill_null(0) if values.null_count else values).to_numpy())


def _usable(route: Route, edges: Adjacency) -> Array | None:
    """Which edges carry the message, or None if all do."""
    usable = None
    if route.backward is not None:
        usable = np.asarray(edges.backward == route.backward)
    if route.column is not None and (values := edges.columns[route.column]).null_count:
        present = values.is_valid().to_numpy(zero_copy_only=False)
        usable = present if usable is None else usable & present
    return usable


def _are_all(senders: Array, edges: Adjacency) -> bool:
    """Whether ascending senders name each vertex that has edges, and only once."""
    return bool(np.diff(senders).all() and edges.counts(senders).sum() == len(edges.targets))
