"""Giraph's combiners and reduce operations, and the simpler forms that can stand for them."""

from __future__ import annotations

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sparkgraph.errors import ArgumentError, ProgramError
from sparkgraph.programs.aggregators import Aggregator
from sparkgraph.programs.classes.context import Accumulator, isolate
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
    _instance(name, given)


def _instance(name: str, given: Any) -> Any:
    try:
        return given() if isinstance(given, type) else given
    except TypeError as error:
        raise ArgumentError(
            f"{name} is the class {given.__name__}, which cannot be made without arguments: "
            f"{error}. Define its abstract methods, or pass an instance."
        ) from None


@dataclass(frozen=True)
class _ByRecipient(Combiner):
    """Applies a :class:`MessageCombiner`, which is told whose messages it combines."""

    combiner: MessageCombiner[Any, Any]

    def apply(self, lists: Iterable[list[Any]], to: Recipients, last: bool) -> Iterator[list[Any]]:
        for name, messages in zip(to(), lists, strict=True):
            # Only once, so that the number of blocks cannot show.
            if messages and last and (first := self.combiner.create_initial_message()) is not None:
                messages.insert(0, isolate(first))
            yield messages and [functools.reduce(functools.partial(self._one, name), messages)]

    def _one(self, name: Any, so_far: Any, message: Any) -> Any:
        combined = self.merge(name, so_far, message)
        if combined is None and so_far is not None and isolate(so_far) is so_far:
            raise ProgramError(
                f"{type(self.combiner).__name__}.combine returned nothing, and a "
                f"{type(so_far).__name__} cannot be changed in place. Return the combined message."
            )
        return so_far if combined is None else combined


def as_combiner(given: Any) -> Combiner | None:
    """For a MessageCombiner, an aggregator such as ``Sum()``, or a function of two messages."""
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
        self._operation = operation
        super().__init__(self._merge, operation.create_initial_value())

    def _merge(self, so_far: Any, partial: Any) -> Any:
        return self._returned("reduce_merge", self._operation.reduce_merge(so_far, partial))

    def add(self, so_far: Any, value: Any) -> Any:
        so_far = isolate(self.zero) if so_far is None else so_far
        return self._returned("reduce", self._operation.reduce(so_far, value))

    def _returned(self, method: str, value: Any) -> Any:
        if value is None:
            name = type(self._operation).__name__
            raise ProgramError(f"{name}.{method} returned nothing. Return the reduced value.")
        return value


def as_aggregator(name: str, given: Any) -> Aggregator:
    """For an aggregator, a ReduceOperation, the class of either, or a function of two values."""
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
    return Aggregator(made, None)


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
