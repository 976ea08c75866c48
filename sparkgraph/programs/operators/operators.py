"""The operators by which an algorithm's blocks communicate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import getitem
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.programs.operators import messages
from sparkgraph.programs.operators.lazy import local, results_of
from sparkgraph.programs.operators.messages import ByBlock
from sparkgraph.programs.operators.run import Merge, Run
from sparkgraph.programs.operators.subgraph import Subgraph
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array

#: An array by local index, or several as a tuple.
Values = Array | tuple[Array, ...]


class Operators:
    """A graph in blocks, as the one argument of an algorithm. :class:`Subgraph` has the terms.

    All arrays are :mod:`lazy <sparkgraph.programs.operators.lazy>`, and only :meth:`aggregate` and
    :meth:`iterate` give plain values. A superstep ends at those two, and where something is first
    used that an exchange has yet to deliver. So exchanges in a row share a superstep.

    An algorithm must take the same course whenever it gets the same aggregates: a run resumes by
    calling it again, with those of the supersteps that are done.
    """

    def __init__(self, run: Run) -> None:
        self.run, self._recorder, layout = run, run.recorder, run.layout
        self.block: Subgraph = run.block
        #: The masters' positions. Tasks that use nothing of ``block`` need not load it.
        self.masters: Array = run.place.masters
        self.blocks, self.vertex_count = len(layout.starts) - 1, int(layout.starts[-1])
        #: How many edges all blocks hold, and the most local indices that one has.
        self.edge_count, self.widest = layout.edge_count, layout.widest
        self.has_hubs = layout.hub_sums is not None
        #: The bytes that a task may hold.
        self.room = run.room

    def fits(self, size: float) -> bool:
        """Whether one task can hold so many bytes. A lone block is planned to hold all it needs."""
        return self.blocks == 1 or size <= self.room

    def iterate(self, *active: Any) -> int:
        """End a round of a loop, at which progress is shown and the state may be saved.

        It counts what is ``active`` in all blocks: indices, masks or numbers. For what an exchange
        has yet to deliver it counts what was sent, and so takes no superstep of its own. Nor does
        a plain number, which is taken as the total.
        """
        known = map(self._recorder.estimate, active)
        return self.run.end_round(sum(map(messages.count, known)))

    def aggregate(self, merge: Merge | Sequence[Merge], *values: Any) -> Any:
        """Merge a small value of each block, in their order. Several give a tuple.

        ``merge`` takes two values. It is one function for all, or a function for each.
        """
        merges = merge if isinstance(merge, Sequence) else [merge] * len(values)
        totals = self.run.aggregate(merges, values)
        return totals[0] if len(values) == 1 else totals

    def all_reduce(self, merge: Merge, value: Any) -> Any:
        """Like :meth:`aggregate`, but for the blocks: it is lazy, and arrives as exchanges do."""
        return self.run.all_reduce(merge, value)

    def publish(self, **values: Any) -> None:
        """Give the caller some plain values, as the ``aggregates`` of the run's result."""
        self.run.publish(values)

    def edge_map(self, ufunc: np.ufunc, values: Array, frontier: Array | None = None) -> Array:
        """Send the values of a frontier along its edges, and combine what each vertex gets.

        All is by local index. Values and frontier are read, and the answer holds, at masters and
        hubs. A vertex that gets nothing has the ufunc's neutral value.
        """
        senders = messages.chosen(self.block, frontier)
        received, reached = messages.along_edges(self.block, ufunc, values, senders)
        self.reduce_to_masters(ufunc, received, reached)
        return received

    def sync_mirrors(self, values: Values, changed: Array | None = None) -> Array:
        """Copy masters' values to their mirrors, in place. Gives the masters and mirrors concerned.

        ``changed`` is a mask or ascending local indices, and by default all.
        """
        block, arrays = self.block, _several(values)
        outbox, masters = messages.for_mirrors(block, arrays, messages.chosen(block, changed))
        update = messages.update_mirrors, block, arrays, masters, self.exchange(outbox)
        return self._delivered(update, arrays, masters)

    def reduce_to_masters(
        self, ufunc: np.ufunc, values: Values, changed: Array | None = None
    ) -> Array:
        """Combine mirrors' values into their masters', in place. Every block gets those of hubs.

        Only the ``changed`` are sent, and the other mirrors must hold nothing that would count.
        Gives the masters and hubs that were among the changed, or have changed now. Minimum and
        maximum compare a tuple field by field.
        """
        block, arrays, of_hubs = self.block, _several(values), None
        changed = messages.chosen(block, changed)
        outbox = messages.for_masters(block, arrays, changed)
        if self.has_hubs:
            shares = [each[block.hubs] for each in arrays]
            of_hubs = self.run.all_reduce(partial(messages.combined, ufunc), shares)
        inbox, staying = self.exchange(outbox), messages.masters_and_hubs(block, changed)
        update = messages.update_masters, block, ufunc, arrays, staying, inbox, of_hubs
        return self._delivered(update, arrays, changed)

    def send(self, to: Array, *fields: Any) -> tuple[Any, ...]:
        """Send messages to positions. Gives their receivers' rows and their fields."""
        inbox = self.exchange(messages.for_owners(self.run.place, to, fields))
        return self.unpacked(inbox, 1 + len(fields), messages.count(to))

    def lookup(self, by_row: Any, positions: Array) -> Any:
        """The entries at any positions of an array by row, or of a tuple of such arrays.

        It takes two supersteps, as do :meth:`locate`, :meth:`reduce_by_key` and :meth:`request`.
        """
        place = self.run.place
        keys, repeats, _ = messages.by_key(None, positions, None)
        return self._ask(place.owners(keys), [keys], messages.entries, [place, by_row], repeats)

    def locate(self, named: pa.Array, missing: int = -1) -> Array:
        """The positions of the vertices with some ids, and ``missing`` for other ids."""
        owners = local(ids.owners)(named, self.block.bounds)
        positions: Array = self.request(owners, [named], messages.located, self.block, missing)
        return positions

    def reduce_by_key(self, ufunc: np.ufunc, keys: Array, values: Array) -> Array:
        """Reduce all blocks' values by key, which is a position. Gives the result for each key."""
        place = self.run.place
        keys, repeats, ours = messages.by_key(ufunc, keys, values)
        reduced: Array = self._ask(
            place.owners(keys), [keys, ours], messages.reduced, [place, ufunc], repeats
        )
        return reduced

    def request(
        self, owners: Array, fields: Sequence[Any], answer: Callable[..., Any], *given: Any
    ) -> Any:
        """Ask numbered blocks. Each calls ``answer(*given, *fields)`` on all that it is asked."""
        return self._ask(owners, fields, answer, given, None)

    def in_one_task(self, function: Callable[..., Any], *parts: Any, **options: Any) -> Any:
        """Concatenate all blocks' parts in one task, and call ``function(*parts, **options)``.

        A part is an array or a tuple of arrays. The function is annotated to give a tuple, of
        positions and fields, which are delivered as by :meth:`send`. It may use the idle cores.
        """
        inbox, solve = self.exchange({0: parts}), partial(function, **options)
        del parts  # Or the blocks would store what they have sent.
        outbox = messages.solve(self.run.place, solve, inbox, self.run.cores)
        return self.unpacked(self.exchange(outbox), results_of(function))

    def all_gather(self, *parts: Any) -> tuple[Any, ...]:
        """Give every block the concatenation of all blocks' parts: arrays, or tuples of them."""
        return self.unpacked(self.exchange(dict.fromkeys(range(self.blocks), parts)), len(parts))

    def exchange(self, outbox: ByBlock) -> ByBlock:
        """Send any value to each of some numbered blocks. Gives the values that came, by sender."""
        inbox: ByBlock = self.run.exchange(outbox)
        return inbox

    def _ask(
        self,
        owners: Array,
        fields: Sequence[Any],
        answer: Callable[..., Any],
        given: Sequence[Any],
        repeats: Array | None,
    ) -> Any:
        outbox, order = messages.address(self.run.place, owners, fields)
        requests = self.exchange(outbox)
        del owners, fields, outbox
        responses = self.exchange(messages.respond(answer, given, requests))
        return self._recorder.on_arrival(messages.in_order, order, repeats, responses)

    def unpacked(self, inbox: ByBlock, count: int, sent: int | None = None) -> tuple[Any, ...]:
        """The ``count`` fields of the tuples that an exchange delivers, each concatenated."""
        on_arrival = self._recorder.on_arrival
        whole = on_arrival(messages.concatenated, inbox)
        return tuple(on_arrival(getitem, whole, n, estimate=sent) for n in range(count))

    def _delivered(self, update: Sequence[Any], arrays: Sequence[Array], sent: Array) -> Array:
        count = messages.count(sent)
        delivered: Array = self._recorder.on_arrival(*update, updates=arrays, estimate=count)
        return delivered


def _several(values: Values) -> tuple[Array, ...]:
    return values if isinstance(values, tuple) else (values,)
