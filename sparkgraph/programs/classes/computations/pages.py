"""A Python value for each vertex, of which a superstep unpickles only the pages that it uses."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np
from pyspark import cloudpickle

from sparkgraph.values.arrays import Array, distinct
from sparkgraph.values.conversion import objects

PAGE_SIZE = 256


class Paged:
    """A growing array of Python objects, at first all None.

    A block's state is pickled between tasks. A page that a task has not used is passed on as the
    bytes that it came in, so that a superstep of few vertices does not pay for all the objects.
    """

    def __init__(self, size: int = 0) -> None:
        self._items: Array = np.empty(size, object)
        self._pickled: dict[int, bytes] = {}
        self._open: set[int] = set()

    def grow(self, size: int) -> None:
        """Make room for at least so many."""
        if size > len(self._items):
            more = max(size - len(self._items), len(self._items) // 8)
            self._items = np.concatenate([self._items, np.empty(more, object)])

    def __getitem__(self, index: int) -> Any:
        self._load(index // PAGE_SIZE)
        return self._items[index]

    def __setitem__(self, index: int, item: Any) -> None:
        self._load(index // PAGE_SIZE)
        self._items[index] = item

    def take(self, indices: Array) -> list[Any]:
        self._load_all(indices)
        return list(self._items[indices].tolist())

    def put(self, indices: Array, items: Sequence[Any]) -> None:
        self._load_all(indices)
        self._items[indices] = objects(items)

    def _load_all(self, indices: Array) -> None:
        for page in distinct(indices // PAGE_SIZE, len(self._items) // PAGE_SIZE + 1).tolist():
            self._load(page)

    def _load(self, page: int) -> None:
        self._open.add(page)
        if page in self._pickled:
            items = objects(pickle.loads(self._pickled.pop(page)))
            self._items[page * PAGE_SIZE :][: len(items)] = items

    def __getstate__(self) -> tuple[int, dict[int, bytes]]:
        pages = {n: self._items[n * PAGE_SIZE :][:PAGE_SIZE].tolist() for n in self._open}
        return len(self._items), self._pickled | {n: cloudpickle.dumps(p) for n, p in pages.items()}

    def __setstate__(self, state: tuple[int, dict[int, bytes]]) -> None:
        self._items, self._pickled, self._open = np.empty(state[0], object), state[1], set()
