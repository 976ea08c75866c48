"""Makes many storage requests at once, since each spends its time waiting for the network."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

THREADS = 32
#: For requests that each hold or unpack part of a file.
READING_THREADS = 16


def in_parallel(
    request: Callable[[Item], Answer], items: Iterable[Item], threads: int | None = None
) -> list[Answer]:
    """The answers, in order. After an error no request starts, and none is left under way."""
    items = list(items)
    if len(items) < 2:
        return [request(item) for item in items]
    with ThreadPoolExecutor(threads or THREADS, "sparkgraph-storage") as pool:
        return list(pool.map(request, items))
