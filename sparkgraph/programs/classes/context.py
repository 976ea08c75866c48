"""What all per-vertex programs share while they run on a block: copies, hooks and sent messages."""

from __future__ import annotations

import copy
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sparkgraph.engine.blocks.block import Block
from sparkgraph.errors import ProgramError
from sparkgraph.programs.aggregators import Aggregator
from sparkgraph.session.failures import note

T = TypeVar("T")

#: The types whose values cannot be changed, and so need no copy.
ATOMS = frozenset({int, float, bool, str, bytes, type(None)})


def isolate(value: T) -> T:
    """A copy of a value, or the value itself if it is immutable."""
    kind: type[Any] = type(value)
    if kind in ATOMS:
        return value
    given: Any = value
    is_flat = kind in (tuple, frozenset, list, set, dict) and ATOMS.issuperset(map(type, given))
    if is_flat and (kind is not dict or ATOMS.issuperset(map(type, given.values()))):
        return copy.copy(value)
    return copy.deepcopy(value)


class Accumulator:
    """One block's partial value of an aggregator in the current superstep."""

    def __init__(self, aggregator: Aggregator) -> None:
        self._merge, self._value = aggregator.merge, aggregator.fold([])

    def aggregate(self, value: Any) -> None:
        """Contribute a value. None contributes nothing."""
        if value is not None:
            value = isolate(value)
            self._value = value if self._value is None else self._merge(self._value, value)

    def get_aggregate(self) -> Any:
        """What this block has contributed so far in this phase."""
        return self._value


@dataclass(slots=True, kw_only=True)
class BlockContext:
    """Which vertex of a block is running, and what has been sent since the outbox last took it."""

    block: Block
    #: The index of the current vertex, or None in a hook.
    vertex: int | None = None
    #: Messages for all neighbours with their senders, and single ones with their targets.
    senders: list[int] = field(default_factory=list)
    to_all: list[Any] = field(default_factory=list)
    targets: list[Any] = field(default_factory=list)
    to_one: list[Any] = field(default_factory=list)
    mutable: bool = False

    def current(self, method: str) -> int:
        if self.vertex is None:
            raise ProgramError(f"{method} needs a current vertex, so a hook cannot call it.")
        return self.vertex

    def snapshot(self, message: Any) -> Any:
        """A copy of a message, since the sender may go on changing the original."""
        kept = isolate(message)
        self.mutable |= kept is not message
        return kept


def attach(user: T, context: object) -> T:
    """Give an object of the user's the context that its inherited methods work on."""
    object.__setattr__(user, "_sparkgraph", context)  # It may be a frozen dataclass.
    return user


@contextmanager
def hooks(user: Any, context: BlockContext, id_of: Callable[[int], Any]) -> Iterator[None]:
    """Call an object's superstep hooks around a block's vertices, and name one that fails."""
    attach(user, context)
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)  # Millions of live messages would be scanned over and over.
    try:
        user.pre_superstep()
        yield
        context.vertex = None
        user.post_superstep()
    except Exception as error:
        if context.vertex is not None:
            note(error, f"Raised at vertex {id_of(context.vertex)!r}.")
            context.vertex = None  # Enclosing hooks must not say it again.
        raise
    finally:
        gc.set_threshold(*thresholds)
