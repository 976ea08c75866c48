"""The master, which runs between supersteps and steers them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sparkgraph.arguments import listing
from sparkgraph.errors import ProgramError
from sparkgraph.programs.aggregators import Aggregator
from sparkgraph.programs.classes.computations.computation import Computation
from sparkgraph.programs.classes.computations.context import Globals, Participant
from sparkgraph.programs.classes.computations.reducers import (
    as_aggregator,
    as_combiner,
    require_kind,
)
from sparkgraph.programs.classes.context import isolate


@dataclass
class MasterState:
    """What a master has registered and decided. ``globals`` is for the coming superstep."""

    globals: Globals
    conf: Mapping[str, Any]
    #: As the user gave it.
    combiner: Any
    is_halted: bool = False
    aggregators: dict[str, Aggregator] = field(default_factory=dict)
    persistent: set[str] = field(default_factory=set)
    #: The aggregators' and the reducers' values after the superstep before.
    totals: dict[str, Any] = field(default_factory=dict)
    #: What each of the coming superstep's reducers starts from.
    starts: dict[str, Any] = field(default_factory=dict)
    #: How many requests asked for a vertex that was there.
    ignored_requests: int = 0

    def end_superstep(self, shares: Iterable[Mapping[str, Any]]) -> None:
        """Reduce the blocks' contributions, and forget what held for one superstep only."""
        ended, parts = self.globals, list(shares)
        starts = self.starts | {name: ended.aggregates[name] for name in self.persistent}
        self.totals = {
            name: Aggregator(each.merge, starts.get(name, each.zero)).fold(p[name] for p in parts)
            for name, each in ended.operations.items()
        }
        self.starts = {}
        self.globals = replace(
            ended,
            superstep=ended.superstep + 1,
            incoming=ended.outgoing,
            operations=dict(self.aggregators),
            aggregates={name: self.totals[name] for name in self.aggregators},
            broadcasts={},
        )

    def require_free(self, name: str, *taken: Mapping[str, Any]) -> None:
        if any(name in each for each in taken):
            raise ProgramError(
                f"The name {name!r} is in use in this superstep. Give each aggregator, reducer "
                "and broadcast its own."
            )


class MasterCompute(Participant):
    """Runs before each superstep, and once more after the last. Its fields last for the run.

    ``initialize`` runs on the driver. So does ``compute``, unless the graph is a lone block, whose
    task runs it. The run works on a copy, which ``Result.master`` gives back.

    Example:
        >>> class Stop(sg.MasterCompute):
        ...     def initialize(self):
        ...         self.register_aggregator("total", sg.Sum())
        ...     def compute(self):
        ...         if self.get_aggregated_value("total") > 10:
        ...             self.halt_computation()
        >>> class Double(sg.Computation):
        ...     def compute(self, vertex, messages):
        ...         vertex.value *= 2
        ...         self.aggregate("total", vertex.value)
        >>> sg.testing.run(sg.VertexCentric(Double, initial=1, master=Stop), [(1, 2)]).aggregates
        {'total': 16}
    """

    _sparkgraph: MasterState

    def initialize(self) -> None:
        """Called once, before the graph is loaded."""

    def compute(self) -> None:
        """Called before each superstep, with that superstep's number, and after the last."""

    def halt_computation(self) -> None:
        """End the run before the coming superstep."""
        self._sparkgraph.is_halted = True

    def is_halted(self) -> bool:
        return self._sparkgraph.is_halted

    def set_computation(self, computation: Any) -> None:
        """Run another ``Computation``, a class or an instance, from the coming superstep on."""
        require_kind("computation", computation, Computation)
        self._sparkgraph.globals.computation = computation

    def get_computation(self) -> Any:
        return self._sparkgraph.globals.computation

    def set_message_combiner(self, combiner: Any) -> None:
        """Combine the messages that are sent from the coming superstep on. None turns that off."""
        self._sparkgraph.globals.outgoing = as_combiner(combiner)
        self._sparkgraph.combiner = combiner

    def get_message_combiner(self) -> Any:
        return self._sparkgraph.combiner

    def register_aggregator(self, name: str, aggregator: Any) -> bool:
        """Add an aggregator that starts anew in each superstep. False if the name has one.

        It may be one such as ``sg.Sum()``, one of ``sg.giraph``, a ``ReduceOperation``, or a
        function of two values.
        """
        state = self._sparkgraph
        if name in state.aggregators:
            return False
        state.require_free(name, state.starts, state.globals.broadcasts)
        made = as_aggregator(name, aggregator)
        state.aggregators[name] = state.globals.operations[name] = made
        state.totals[name] = state.globals.aggregates[name] = made.fold([])
        return True

    def register_persistent_aggregator(self, name: str, aggregator: Any) -> bool:
        """Add an aggregator that keeps its value between supersteps. False if the name has one."""
        if is_new := self.register_aggregator(name, aggregator):
            self._sparkgraph.persistent.add(name)
        return is_new

    def get_aggregated_value(self, name: str) -> Any:
        """An aggregator's value after the superstep before, or None if there is no such one."""
        state = self._sparkgraph
        return isolate(state.totals[name]) if name in state.aggregators else None

    def set_aggregated_value(self, name: str, value: Any) -> None:
        """Set what the vertices read in the coming superstep. A persistent one goes on from it."""
        state = self._sparkgraph
        if name not in state.aggregators:
            raise ProgramError(
                f"There is no aggregator {name!r}. There are: {listing(state.aggregators)}. "
                "Register it first."
            )
        state.globals.aggregates[name] = isolate(value)

    def register_reducer(self, name: str, operation: Any, start: Any = None) -> None:
        """Add a reducer for the coming superstep only, of any form that an aggregator can have."""
        state = self._sparkgraph
        state.require_free(name, state.globals.operations)
        made = state.globals.operations[name] = as_aggregator(name, operation)
        state.starts[name] = made.zero if start is None else isolate(start)

    def get_reduced(self, name: str) -> Any:
        """The value of a reducer of the superstep before, or None if it had no such one."""
        return isolate(self._sparkgraph.totals.get(name))

    def broadcast(self, name: str, value: Any) -> None:
        """Give the computations a value to read in the coming superstep only."""
        state = self._sparkgraph
        if value is None:
            raise ProgramError(f"The broadcast {name!r} is None. Give it a value, or leave it out.")
        state.require_free(name, state.aggregators, state.globals.broadcasts)
        state.globals.broadcasts[name] = isolate(value)
