"""Programs of Spark Columns, all of which Spark itself evaluates."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Rules, Totals, during
from sparkgraph.engine.sql import supersteps
from sparkgraph.engine.sql.plan import MESSAGE, Names, RowPlan, Send
from sparkgraph.errors import ArgumentError, ProgramError
from sparkgraph.programs.aggregators import Aggregator
from sparkgraph.programs.base import (
    Active,
    Aggregates,
    BaseProgram,
    Direction,
    Message,
    Shape,
    State,
    UnknownColumn,
    require_distinct,
    require_functions,
    require_state,
    scatter_arguments,
)
from sparkgraph.programs.propagation import delivery
from sparkgraph.result import Result
from sparkgraph.session.failures import spark_message
from sparkgraph.values.conversion import column, is_column

#: How Spark refuses an expression such as ``edge.dst.age``.
_FIELD_OF_AN_END = re.compile(r'INVALID_EXTRACT_BASE_FIELD_TYPE.*"(?:edge_)?(src|dst|neighbor)"')


class Program(BaseProgram):
    """A program of Spark Columns. ``Graph.explain`` says if it runs on blocks or on row joins.

    Each function is called once a run, on the driver, to build its Columns. ``v`` has a Column
    for each state column and vertex column, ``id``, ``out_degree``, ``in_degree``,
    ``vertex_count`` and ``superstep``; ``v.totals`` holds the aggregates. ``edge`` has the edge
    columns, ``src``, ``dst`` and ``neighbor``. The result has ``id`` and the state.

    Args:
        initial: ``initial(v)`` gives the state: a dict of Columns or constants.
        scatter: ``scatter(v, edge)`` gives the message for each edge, with ``v`` as its sender.
            ``scatter(v)`` gives one for each vertex, for all its edges. In
            ``scatter(v, edge, receiver)``, the last is like ``v``, and reading it costs a second
            join. A message is a Column of any type, and null is not sent. ``Message`` sends to any
            id, and a list sends several.
        combine: Any aggregate, such as ``F.sum`` or ``F.collect_list``, as a function of the
            message.
        gather: ``gather(v, message)`` gives the state columns that it updates. With
            ``active="all"``, the message of a vertex that got none is null.
        direction: Follow edges "out", "in", or "all" for both.
        active: With "changed", only changed vertices send and only recipients gather.
        aggregators: By name, such as ``Max(lambda v: v.rank)``, or any aggregate as a function of
            ``v``, such as ``lambda v: F.avg(v.rank)``.
        until: ``until(totals)`` ends the run when it is true after a superstep.
        changed: ``changed(old, new)`` says whether a vertex counts as changed. By default it has
            if any state column differs. The new state is stored either way.

    Example:
        >>> hops = sg.Program(
        ...     initial=lambda v: {"hops": F.when(v.id == "a", 0)},
        ...     scatter=lambda v, edge: v.hops + 1,
        ...     combine=F.min,
        ...     gather=lambda v, offer: {"hops": F.least(v.hops, offer)},
        ... )
        >>> sorted(map(tuple, sg.testing.graph(spark, [("a", "b")]).run(hops).vertices.collect()))
        [('a', 0), ('b', 1)]
    """

    def __init__(
        self,
        *,
        initial: Callable[[Any], State],
        scatter: Callable[..., Any],
        combine: Callable[[Column], Column],
        gather: Callable[[Any, Column], State],
        direction: Direction = "out",
        active: Active = "changed",
        aggregators: Mapping[str, Aggregator | Callable[[Any], Column]] | None = None,
        until: Callable[[Totals], bool] | None = None,
        changed: Callable[[Any, Any], Column] | None = None,
    ) -> None:
        super().__init__(direction, active, aggregators, until)
        require_functions(initial=initial, scatter=scatter, combine=combine, gather=gather)
        require_functions(changed=changed, optional=True)
        for name, each in self.aggregators.items():
            if not callable(each.of if isinstance(each, Aggregator) else each):
                raise ArgumentError(
                    f"Aggregator {name!r} must say what to aggregate, as in Sum(lambda v: v.rank) "
                    "or lambda v: F.avg(v.rank)."
                )
        self.initial, self.scatter, self.combine, self.gather = initial, scatter, combine, gather
        self._scatter_takes, self.changed = scatter_arguments(scatter, most=3), changed

    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]:
        try:
            plan = self._plan(shape)
            deliver = functools.partial(delivery.choose(inputs, plan).open, inputs, plan)
            return supersteps.run(inputs, plan, rules, self, deliver)
        except Exception as error:
            if (end := _FIELD_OF_AN_END.search(spark_message(error))) is None:
                raise
            raise ProgramError(
                f"edge.{end[1]} is an id, and has no columns. The sender's are those of v. To read "
                "the receiver's, write scatter=lambda v, edge, receiver: receiver.age."
            ) from error

    def explain(self, inputs: Inputs, shape: Shape) -> str:
        return delivery.choose(inputs, self._plan(shape)).explanation

    def _plan(self, shape: Shape) -> RowPlan:
        """Call each function once, and note which columns they read."""
        given = {name: name for name in Names.BUILT_IN}
        given |= {name: Names.vertex(name) for name in shape.vertices.names[1:]}
        first: set[str] = set()
        with during("initial"):
            initial = _columns(require_state(self.initial(_Row("v", given, first)), "initial"))
        require_distinct(initial, "state columns")
        require_distinct(self.aggregators, "aggregators")
        state = given | {name: Names.state(name) for name in initial}
        ends = {"neighbor": "neighbor"} | {name: Names.edge(name) for name in shape.edges.names}
        read: set[str] = set()
        v, edge = _Row("v", state, read, list(self.aggregators)), _Row("edge", ends, read)
        theirs = {name: Names.receiver(each) for name, each in state.items()}
        receiver = _Row("receiver", theirs | {"id": "neighbor"}, read)
        with during("scatter"):
            sent = self.scatter(*(v, edge, receiver)[: self._scatter_takes])
        with during("combine"):
            combine = _column(self.combine(F.col(MESSAGE)), "combine")
        with during("gather"):
            gather = _columns(require_state(self.gather(v, F.col(MESSAGE)), "gather", initial))
        with during("changed"):
            new = _Row("new", state | {name: Names.new(name) for name in gather}, read)
            changed = None if self.changed is None else _column(self.changed(v, new), "changed")
        with during("an aggregator"):
            aggregates = {
                n: _aggregate(a, _Row("v", state, read)) for n, a in self.aggregators.items()
            }
        received = [each for each in state.values() if Names.receiver(each) in read]
        read.update(received)
        return RowPlan(
            direction=self.direction_in(shape),
            directed=shape.directed,
            all_active=self.active == "all",
            initial=initial,
            sends=[_send(each) for each in (sent if isinstance(sent, list) else [sent])],
            per_edge=self._scatter_takes > 1,
            received=received,
            combine=combine,
            gather=gather,
            changed=changed,
            aggregates=aggregates,
            zeros={n: a.zero for n, a in self.aggregators.items() if isinstance(a, Aggregator)},
            read=read,
            vertex_columns=tuple(
                n for n in shape.vertices.names if Names.vertex(n) in first | read
            ),
            edge_columns=tuple(n for n in shape.edges.names if Names.edge(n) in read),
        )


class _Row:
    """A program's ``v`` or ``edge``. It gives Columns by name, and notes which are read."""

    def __init__(
        self, owner: str, columns: Mapping[str, str], read: set[str], totals: Iterable[str] = ()
    ) -> None:
        self.__owner, self.__columns, self.__read, self.__totals = owner, columns, read, totals

    def __getitem__(self, name: str) -> Any:
        if name in self.__columns:
            self.__read.add(self.__columns[name])
            return column(self.__columns[name])
        if name == "totals" and self.__owner == "v":
            return Aggregates(self.__totals, self.__total)
        raise UnknownColumn(self.__owner, name, self.__columns)

    __getattr__ = __getitem__

    def __total(self, name: str) -> Column:
        self.__read.add(Names.total(name))
        return column(Names.total(name))


def _column(value: Any, what: str) -> Column:
    if is_column(value):
        return value
    if isinstance(value, bool | int | float | str | bytes | None):
        return F.lit(value)
    raise ProgramError(
        f"{what} must be a Column or a constant, not a {type(value).__name__}. Use F.struct or "
        "F.array for several values."
    )


def _columns(state: Mapping[str, Any]) -> dict[str, Column]:
    return {name: _column(value, f"State column {name!r}") for name, value in state.items()}


def _send(sent: Any) -> Send:
    if isinstance(sent, Message):
        return Send(_column(sent.value, "A message"), _column(sent.to, "Message.to"))
    return Send(_column(sent, "A message"), None)


def _aggregate(aggregator: Any, v: _Row) -> Column:
    if isinstance(aggregator, Aggregator) and aggregator.of is not None:
        return aggregator.column(_column(aggregator.of(v), "A contribution"))
    return _column(aggregator(v), "An aggregate")
