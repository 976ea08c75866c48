"""The shortest paths between two sets of vertices, by a search from both until they meet.

Each level is one join with the edges as they were given. Such paths have few edges, so that is
quicker than to build a graph. Only vertices are told apart until the searches meet, and every
path that is then begun reaches both sets.
"""

from __future__ import annotations

from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import whole


class _Search:
    """A breadth-first search from one of the two sets.

    Its ``levels`` have ``id`` and ``vertex``, and after the first also ``edge`` and ``parent``.
    """

    def __init__(self, store: sg.FrameStore, first: DataFrame, near: str, far: str) -> None:
        self._store, self._near, self._far = store, near, far
        self.levels = [store.keep(_with_structs(first))]

    @property
    def size(self) -> int:
        return self._store.count(self.levels[-1])

    @property
    def frontier(self) -> DataFrame:
        return self.levels[-1].select("id")

    def advance(self, vertices: DataFrame, edges: DataFrame) -> None:
        seen = reduce(lambda a, b: a.union(b), (level.select("id") for level in self.levels))
        steps = edges.select(self._far, self._near, whole(edges)).toDF("id", "parent", "edge")
        steps = steps.join(self.frontier.toDF("parent"), "parent", "left_semi")
        reached = steps.join(seen, "id", "left_anti").join(_with_structs(vertices), "id", "inner")
        self.levels.append(self._store.keep(reached))


def shortest_paths(
    vertices: DataFrame, edges: DataFrame, starts: DataFrame, targets: DataFrame, max_length: int
) -> DataFrame | None:
    """The structs ``from``, ``e0``, ``v1``, ..., ``to`` of each path, if there is one."""
    with sg.FrameStore(vertices.sparkSession) as store:
        ahead, back = _Search(store, starts, "src", "dst"), _Search(store, targets, "dst", "src")
        for length in range(max_length + 1):
            if length:
                min(ahead, back, key=lambda each: each.size).advance(vertices, edges)
            if not (ahead.size and back.size):
                break
            if not ahead.frontier.join(back.frontier, "id", "left_semi").isEmpty():
                return store.publish(_paths(ahead.levels, back.levels))
    return None


def _with_structs(vertices: DataFrame) -> DataFrame:
    return vertices.select("id", whole(vertices).alias("vertex"))


def _paths(ahead: list[DataFrame], back: list[DataFrame]) -> DataFrame:
    """Join the levels from the middle outwards. Columns are numbered by their place on a path."""
    length, middle = len(ahead) + len(back) - 2, len(ahead) - 1

    def placed(level: DataFrame, place: int, parent: int) -> DataFrame:
        names = {"id": f"id{place}", "vertex": f"v{place}", "parent": f"id{parent}"}
        return level.toDF(*(names.get(n, f"e{min(place, parent)}") for n in level.columns))

    rows = placed(back[-1], middle, middle + 1).drop(f"v{middle}")
    for place in range(middle, -1, -1):
        rows = rows.join(placed(ahead[place], place, place - 1), f"id{place}", "inner")
    for place in range(middle + 1, length + 1):
        rows = rows.join(placed(back[length - place], place, place + 1), f"id{place}", "inner")
    inner = [name for n in range(length) for name in (f"v{n}", f"e{n}")][1:]
    return rows.select(F.col("v0").alias("from"), *inner, F.col(f"v{length}").alias("to"))
