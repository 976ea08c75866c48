"""Lets a task use the cores that no other task needs, where NumPy and SciPy release the lock."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

#: More threads than this would mostly wait for the interpreter's lock, and each holds a batch.
MOST_THREADS = 8

_allowed: ContextVar[int] = ContextVar("threads", default=1)


@contextmanager
def allowed(cores: int) -> Iterator[None]:
    token = _allowed.set(min(cores, MOST_THREADS))
    try:
        yield
    finally:
        _allowed.reset(token)


def count() -> int:
    """How many threads :func:`each` would use. Inside one of them it is 1."""
    return _allowed.get()


def each(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Like ``map``, on the allowed threads. The results are in the order of the items."""
    if count() == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(count()) as pool:
            yield from pool.map(function, items)
