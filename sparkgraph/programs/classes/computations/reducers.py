"""Giraph's combiners and reduce operations, and the simpler forms that can stand for them."""

from __future__ import annotations

import copy
import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Number
from typing import Any, Generic, TypeVar

from sparkgraph.arguments import listing
from sparkgraph.errors import ArgumentError, ProgramError
from sparkgraph.programs.aggregators import Aggregator
from sparkgraph.programs.classes.context import ATOMS, Accumulator, isolate
from sparkgraph.programs.classes.functions import Id, Sent
from sparkgraph.programs.classes.messages import Combiner, Recipients

T = TypeVar("T")
Single = TypeVar("Single")
Reduced = TypeVar("Reduced")


class MessageCombiner(ABC, Generic[Id, Sent]):
    """Makes one message of all that a vertex is sent. It must be associative and commutative."""

    @abstractmethod
    def combine(self, vertex_id: Id, so_far: Sent, message: Sent) -> Sent | None:
        """Return the two as one, or change ``so_far`` in place and return nothing."""

    def create_initial_message(self) -> Sent | None:
        """The message that combining starts from. With None, it starts from the first."""
        return None


class ReduceOperation(ABC, Generic[Single, Reduced]):
    """Reduces the vertices' contributions to one value, which may be of another type."""

    @abstractmethod
    def create_initial_value(self) -> Reduced:
        """The value before any contribution. Merging with it must change nothing."""

    @abstractmethod
    def reduce(self, so_far: Reduced, value: Single) -> Reduced:
        """Return ``so_far`` with one more contribution."""

    def reduce_merge(self, so_far: Reduced, partial: Reduced) -> Reduced:
        """Return two reduced values as one. By default that is as for a contribution."""
        return self.reduce(so_far, partial)  # type: ignore[arg-type]


def fresh(given: type[T] | T) -> T:
    """A new instance of a class, or a copy of an instance."""
    return given() if isinstance(given, type) else copy.deepcopy(given)


def require_kind(name: str, given: Any, kind: type) -> None:
    """Refuse anything but an instance of ``kind``, or a subclass that needs no arguments."""
    if not (issubclass(given, kind) if isinstance(given, type) else isinstance(given, kind)):
        raise ArgumentError(
            f"{name} must be a subclass of sg.{kind.__name__} or an instance of one, not {given!r}."
        )
    _require_constructor(name, given)


def _require_constructor(name: str, given: Any) -> None:
    if inspect.isabstract(given):
        lacking = listing(sorted(given.__abstractmethods__))
        raise ArgumentError(f"{name} is the class {given.__name__}, which must define {lacking}.")
    try:
        if isinstance(given, type):
            inspect.signature(given.__init__).bind(None)  # type: ignore[misc]
    except TypeError:
        raise ArgumentError(
            f"{name} is the class {given.__name__}, which needs arguments. Pass an instance of it."
        ) from None


def _instance(name: str, given: Any) -> Any:
    _require_constructor(name, given)
    return given() if isinstance(given, type) else given


@dataclass(frozen=True)
class _ByRecipient(Combiner):
    """Applies a :class:`MessageCombiner`, which is told whose messages it combines."""

    combiner: MessageCombiner[Any, Any]

    def apply(self, lists: Iterable[list[Any]], to: Recipients, last: bool) -> Iterator[list[Any]]:
        for name, messages in zip(to(), lists, strict=True):
            # Only once, so that the number of blocks cannot show.
            if messages and last and (first := self.combiner.create_initial_message()) is not None:
                messages.insert(0, isolate(first))
            yield messages and [self._one(name, iter(messages))]

    def _one(self, name: Any, messages: Iterator[Any]) -> Any:
        so_far, merge = next(messages), self.merge
        for message in messages:
            combined = merge(name, so_far, message)
            so_far = self._changed_in_place(so_far) if combined is None else combined
        return so_far

    def _changed_in_place(self, so_far: Any) -> Any:
        if so_far is not None and (type(so_far) in ATOMS or isinstance(so_far, tuple | Number)):
            raise ProgramError(
                f"{type(self.combiner).__name__}.combine returned nothing, and a "
                f"{type(so_far).__name__} cannot be changed in place. Return the combined message."
            )
        return so_far


def as_combiner(given: Any) -> Combiner | None:
    """Make a combiner of a MessageCombiner, an aggregator, or a function of two messages."""
    made = _instance("The combiner", given)
    if isinstance(made, MessageCombiner):
        return _ByRecipient(made.combine, made)
    if isinstance(made, Aggregator):
        return Combiner(made.merge)
    if made is not None and not callable(made):
        raise ArgumentError(
            "A combiner must be a MessageCombiner, a function of two messages, or an aggregator "
            f"such as sg.Sum(), not {given!r}."
        )
    return None if made is None else Combiner(made)


class Reducer(Aggregator):
    """A :class:`ReduceOperation` as an aggregator, whose ``merge`` takes only reduced values."""

    def __init__(self, operation: ReduceOperation[Any, Any]) -> None:
        merge = functools.partial(_reduced, operation.reduce_merge)
        super().__init__(merge, operation.create_initial_value())
        self._operation = operation

    def add(self, so_far: Any, value: Any) -> Any:
        so_far = isolate(self.zero) if so_far is None else so_far
        return _reduced(self._operation.reduce, so_far, value)


def _reduced(function: Callable[[Any, Any], Any], so_far: Any, value: Any) -> Any:
    """Call a user's reduce function, and refuse None, which would lose all earlier values."""
    if (reduced := function(so_far, value)) is None:
        name = getattr(function, "__qualname__", function)
        raise ProgramError(f"{name} returned nothing. Return the reduced value.")
    return reduced


def as_aggregator(name: str, given: Any) -> Aggregator:
    """Make an aggregator of a ReduceOperation, of a class, or of a function of two values."""
    made = _instance(repr(name), given)
    if isinstance(made, ReduceOperation):
        return Reducer(made)
    if isinstance(made, Aggregator) and made.of is None:
        return made
    if not callable(made):
        raise ArgumentError(
            f"{name!r} must be an aggregator such as sg.Sum(), with no function of v, a "
            f"ReduceOperation, or a function of two values, not {given!r}."
        )
    return Aggregator(functools.partial(_reduced, made), None)


class Share(Accumulator):
    """A block's contributions under one name. Without any it is None, and overwrites nothing."""

    def __init__(self, aggregator: Aggregator) -> None:
        super().__init__(Aggregator(aggregator.merge, None))
        self._reducer = aggregator if isinstance(aggregator, Reducer) else None

    def reduce(self, value: Any) -> None:
        """Contribute a single value, where :meth:`aggregate` takes a reduced one."""
        if self._reducer is None or value is None:
            self.aggregate(value)
        else:
            self._value = self._reducer.add(self._value, isolate(value))
