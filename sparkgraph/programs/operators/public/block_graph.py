"""The one argument of a user's algorithm."""

from __future__ import annotations

from numbers import Integral
from operator import getitem
from typing import Any, NoReturn

import numpy as np

from sparkgraph.errors import ProgramError
from sparkgraph.programs.combine import PICKING, require_combiner
from sparkgraph.programs.operators import messages
from sparkgraph.programs.operators.lazy import local
from sparkgraph.programs.operators.operators import Operators
from sparkgraph.programs.operators.public import exchanges, row_work
from sparkgraph.programs.operators.public.lazy_array import (
    LazyArray,
    Rows,
    origin,
    recorded,
    require_scalar,
    rows_of,
)


class BlockGraph:
    """The graph as an :class:`Algorithm`'s function gets it, by custom under the name ``g``.

    A vertex is addressed by its *position*, the rank of its id among all ids. ``combine`` is
    ``np.minimum``, ``np.maximum``, or a ufunc with an identity, such as ``np.add``. Where there is
    nothing to combine, the answer is the *neutral value*: 0 for a sum, and for a minimum infinity
    or the largest integer. ``values`` that are to be combined may be one scalar for all rows.

    Attributes:
        vertex_count: The number of vertices, as a plain integer.
    """

    def __init__(self, g: Operators) -> None:
        self._g, self._block, self._place = g, g.block, g.run.place
        self._on_arrival, self.vertex_count = g.run.recorder.on_arrival, g.vertex_count
        self._vertices, self._edges = Rows(g, "the vertices"), Rows(g, "the edges")
        self._src, self._dst = g.block.src, g.block.dst

    @property
    def positions(self) -> LazyArray:
        """Each vertex's position."""
        return LazyArray(self._g.masters, self._vertices, True)

    @property
    def src(self) -> LazyArray:
        """For each edge, the position that it leaves, in the direction in which it is followed."""
        return LazyArray(self._src, self._edges, True)

    @property
    def dst(self) -> LazyArray:
        """For each edge, the position that it enters."""
        return LazyArray(self._dst, self._edges, True)

    def full(self, value: Any) -> LazyArray:
        """An array with the same value for every vertex."""
        require_scalar("g.full", value)
        return LazyArray(recorded(row_work.full, self._place.master_count, value), self._vertices)

    def vertex_column(self, name: str) -> LazyArray:
        """A column of the graph's vertices. Numbers, booleans and times must not be null."""
        return LazyArray(recorded(row_work.column, self._block, "vertices", name), self._vertices)

    def edge_column(self, name: str) -> LazyArray:
        """A column of the graph's edges. Numbers, booleans and times must not be null."""
        return LazyArray(recorded(row_work.column, self._block, "edges", name), self._edges)

    def ids(self, positions: LazyArray | None = None) -> LazyArray:
        """The ids at some positions, or each vertex's own. In a result they have the ids' type."""
        own = LazyArray(self._block.ids, self._vertices)
        if positions is None:
            return own
        rows = rows_of("g.ids", [positions], copies=True)
        return LazyArray(self._g.lookup(own._lazy, self._addresses("g.ids", positions)), rows)

    def edge_map(
        self, combine: np.ufunc, values: Any, frontier: LazyArray | None = None
    ) -> LazyArray:
        """Send each vertex's value along its edges, and give what each vertex gets, combined.

        ``frontier`` is a boolean array of the vertices that send, by default all.
        """
        require_combiner(combine)
        g, block, frontier = self._g, self._block, self.full(True) if frontier is None else frontier
        rows_of("g.edge_map", [self.positions, values, frontier])
        sent = recorded(row_work.as_messages, combine, block.master_count, values)
        senders = recorded(row_work.as_mask, "The frontier", frontier)
        sent, senders = (exchanges.with_mirrors(block, each) for each in (sent, senders))
        if g.has_hubs:
            g.sync_mirrors((sent, senders), block.hubs)
        got = self._on_arrival(getitem, g.edge_map(combine, sent, senders), block.own)
        return LazyArray(got, self._vertices, origin([values], combine in PICKING))

    def send(self, combine: np.ufunc, to: LazyArray, values: Any) -> LazyArray:
        """Send each row's value to the position ``to``. Gives what each vertex gets, combined."""
        require_combiner(combine)
        rows_of("g.send", [to, values])
        to = self._addresses("g.send", to)
        sent = recorded(exchanges.outgoing, combine, to, values, self.vertex_count)
        inbox = self._g.send(sent[0], sent[1])
        got = self._on_arrival(exchanges.received, combine, *inbox, self._place.master_count)
        return LazyArray(got, self._vertices, origin([values], combine in PICKING))

    def lookup(self, values: LazyArray, positions: LazyArray) -> LazyArray:
        """For each row of ``positions``, that vertex's entry in ``values``, an array of vertices.

        It is quickest with ``g.src`` or ``g.dst`` itself, for which mirrors hold the answer.
        """
        rows = rows_of("g.lookup", [positions], copies=True)
        if rows_of("g.lookup", [values]) is not self._vertices:
            raise ProgramError(
                f"g.lookup takes an array of the vertices first, not {values!r}, and then the "
                "positions. To look up other rows, use g.reduce_by_key with at=."
            )
        g, block, far = self._g, self._block, positions._lazy is self._dst
        if far or positions._lazy is self._src:
            mirrored, then = exchanges.with_mirrors(block, values._lazy), g.run.recorder.call
            if far or g.has_hubs:
                g.sync_mirrors(mirrored, None if far else block.hubs)
                then = self._on_arrival
            found = then(exchanges.at_ends, block, mirrored, far)
        else:
            found = g.lookup(values._lazy, self._addresses("g.lookup", positions))
        return LazyArray(found, rows, values._positions)

    def reduce_by_key(
        self, combine: np.ufunc, keys: LazyArray, values: Any, *, at: LazyArray | None = None
    ) -> LazyArray:
        """For each key in ``at``, the combined ``values`` of all rows that have it in ``keys``.

        Keys are any integers, such as ``g.src * g.vertex_count + g.dst`` for a pair of vertices.
        ``at`` may have other rows than ``keys``, which is its default. The answer has its rows.
        """
        require_combiner(combine)
        rows_of("g.reduce_by_key", [keys, values])
        g, rows = self._g, rows_of("at", [at := keys if at is None else at], copies=True)
        ours = recorded(exchanges.reduced, combine, keys, values)
        asked, repeats, _ = messages.by_key(None, recorded(row_work.as_keys, "at", at), None)
        inbox = g.exchange(exchanges.for_key_owners(self._place, ours[0], [ours[1]]))
        owners = local(exchanges.owners)(asked, g.blocks)
        del ours  # Or the blocks would store what they have sent.
        totals = g.request(owners, [asked], exchanges.totals_of, combine, inbox)
        found = self._on_arrival(getitem, totals, repeats)
        return LazyArray(found, rows, origin([values], combine in PICKING))

    def lookup_all(
        self, keys: LazyArray, *columns: LazyArray, at: LazyArray | tuple[LazyArray, ...]
    ) -> tuple[LazyArray, ...]:
        """Give each block a copy of all rows, from anywhere, whose key is among its own in ``at``.

        ``keys`` are integers, ``columns`` have the same rows, and ``at`` is an array or several.
        It gives the copies' keys and then their columns, for a :func:`local` function to work on.
        With ``keys`` as the edges' sources, those are the edge lists of the vertices ``at``.
        """
        g, wanted = self._g, at if isinstance(at, tuple) else (at,)
        for each in (keys, *columns, *wanted):
            rows_of("g.lookup_all", [each], copies=True)
        rows_of("g.lookup_all", [keys, *columns])
        ours = recorded(row_work.as_keys, "keys", keys), [each._lazy for each in columns]
        asked = recorded(exchanges.distinct_keys, *wanted)
        inbox = g.exchange(exchanges.for_key_owners(self._place, *ours))
        requests = g.exchange(exchanges.for_key_owners(self._place, asked, []))
        del ours, asked  # Or the blocks would store what they have sent.
        found = g.unpacked(g.exchange(exchanges.matching(inbox, requests)), 1 + len(columns))
        rows = Rows(g, "the rows from g.lookup_all", copies=True)
        pairs = zip(found, (keys, *columns), strict=True)
        return tuple(LazyArray(lazy, rows, given._positions) for lazy, given in pairs)

    def aggregate(self, combine: np.ufunc, values: LazyArray) -> Any:
        """All rows' values combined, as a plain number or boolean. It ends a superstep."""
        require_combiner(combine)
        rows_of("g.aggregate", [values])
        return self._g.aggregate(combine, recorded(exchanges.total, combine, values)).item()

    def iterate(self, active: LazyArray | int) -> int:
        """End a round of a loop, and give the number of rows that are true in ``active``.

        Call it in every loop, as in ``while g.iterate(changed):``, since this is where progress is
        shown and the state may be saved. A plain integer or boolean is given back as the number.
        """
        if isinstance(active, Integral | np.bool_):
            return self._g.iterate(int(active))
        rows_of("g.iterate", [active])
        return self._g.iterate(recorded(row_work.as_mask, "The argument of g.iterate", active))

    def _addresses(self, what: str, positions: object) -> Any:
        if not isinstance(positions, LazyArray) or positions._positions is False:
            raise ProgramError(
                f"{what} takes positions, not ids, and got values that do not come from "
                "g.positions, g.src or g.dst. To follow a column of ids, make edges of it."
            )
        what = f"The addresses of {what}"
        return recorded(row_work.as_positions, what, positions, self.vertex_count)

    def __reduce__(self) -> NoReturn:
        raise ProgramError("it uses g, in place of which it can take the arrays that it needs")
