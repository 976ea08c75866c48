"""Giraph's generated graphs. They use the same random numbers, and so are the same graphs."""

from __future__ import annotations

import secrets
import struct
from collections.abc import Callable, Iterator
from typing import Any

from sparkgraph.arguments import require_count
from sparkgraph.errors import ArgumentError
from sparkgraph.io.split_inputs import EdgeInputFormat, VertexInputFormat

__all__ = ["PseudoRandomEdges", "PseudoRandomIntVertices", "PseudoRandomVertices", "WattsStrogatz"]

_EDGES_PER_SPLIT = 500_000
_MOST_EDGES, _MOST_EDGES_PER_VERTEX, _MOST_SPLITS = 10**11, 10**7, 10**6


class JavaRandom:
    """The generator that ``java.util.Random`` is specified to be."""

    def __init__(self, seed: int) -> None:
        self.state = (seed ^ 0x5DEECE66D) & 0xFFFFFFFFFFFF

    def bits(self, count: int) -> int:
        self.state = (self.state * 0x5DEECE66D + 11) & 0xFFFFFFFFFFFF
        return self.state >> (48 - count)

    def next_float(self) -> float:
        return self.bits(24) / 2**24

    def next_double(self) -> float:
        return ((self.bits(26) << 27) + self.bits(27)) / 2**53

    def next_long(self) -> int:
        high, low = self.bits(32), self.bits(32)
        unsigned = (high << 32) + low - (low >> 31 << 32)  # The low half counts as signed.
        return (unsigned + 2**63) % 2**64 - 2**63

    def next_int(self, bound: int) -> int:
        if bound & (bound - 1) == 0:
            return bound * self.bits(31) >> 31
        return _unbiased(lambda: self.bits(31), 2**31, bound)


def _unbiased(draw: Callable[[], int], span: int, bound: int) -> int:
    while (value := draw()) >= span - span % bound:
        pass
    return value % bound


def _share(name: str, value: float) -> float:
    """A probability as Java's 32 bits hold it."""
    if not 0 <= value <= 1:
        raise ArgumentError(f"{name} must be from 0 to 1, not {value!r}.")
    return float(struct.unpack("f", struct.pack("f", value))[0])


class _Generator:
    """The base of the generators: ids from 0, in contiguous splits, all with one out-degree."""

    def __init__(self, vertices: int, edges_per_vertex: int, splits: int | None) -> None:
        require_count("vertices", vertices, least=1)
        require_count("edges_per_vertex", edges_per_vertex, least=1)
        require_count("splits", splits, least=1)
        for name, value, limit in (
            ("vertices times edges_per_vertex", vertices * edges_per_vertex, _MOST_EDGES),
            ("edges_per_vertex", edges_per_vertex, _MOST_EDGES_PER_VERTEX),
            ("splits", splits or 0, _MOST_SPLITS),
        ):
            if value > limit:
                raise ArgumentError(f"{name} is {value:,}, and the limit is {limit:,}. Lower it.")
        self.vertices, self.degree = vertices, edges_per_vertex
        # Some graphs depend on the number of splits, so it must not follow the cluster's size.
        self.splits = splits or -(-vertices * edges_per_vertex // _EDGES_PER_SPLIT)

    def require_room(self, targets: int) -> None:
        if self.degree > targets:
            raise ArgumentError(
                f"edges_per_vertex is {self.degree}, but a vertex has only {targets} distinct "
                "targets to draw from. Lower it, or add vertices."
            )

    def get_splits(self, hint: int) -> list[tuple[int, range]]:
        size, longer = divmod(self.vertices, self.splits)
        starts = [i * size + min(i, longer) for i in range(self.splits + 1)]
        return [(i, range(starts[i], starts[i + 1])) for i in range(self.splits)]


class _PseudoRandom(_Generator):
    def __init__(
        self,
        vertices: int,
        edges_per_vertex: int,
        *,
        local_ratio: float = 0,
        partitions: int = 1,
        by_range: bool = False,
        splits: int | None = None,
    ) -> None:
        super().__init__(vertices, edges_per_vertex, splits)
        require_count("partitions", partitions, least=1)
        if partitions > vertices:
            raise ArgumentError(f"partitions is {partitions}, more than the {vertices} vertices.")
        self.local_ratio = _share("local_ratio", local_ratio)
        self.partitions, self.by_range = partitions, by_range
        self.require_room(vertices // partitions if self.local_ratio == 1 else vertices)

    def below(self, random: JavaRandom, bound: int) -> int:
        return abs(random.next_long()) % bound

    def targets(self, source: int, random: JavaRandom) -> Iterator[int]:
        """Distinct targets. They come lazily, since a weight is drawn after each."""
        size, seen = self.vertices // self.partitions, set[int]()
        while len(seen) < self.degree:
            if random.next_float() >= self.local_ratio:
                target = self.below(random, self.vertices)
            elif self.by_range:
                target = min(self.partitions - 1, source // size) * size + self.below(random, size)
            else:
                target = source % self.partitions + self.partitions * self.below(random, size)
            if target not in seen:
                seen.add(target)
                yield target


class PseudoRandomVertices(_PseudoRandom, VertexInputFormat):
    """Vertices with a random value and distinct random targets, loops among them, with weights.

    Args:
        vertices: How many; their ids start at 0.
        edges_per_vertex: The out-degree of each.
        local_ratio: The share of targets that are drawn from the source's own partition.
        partitions: The number of those partitions.
        by_range: Whether a partition is a range of ids, not the ids of one remainder.
        splits: By default, one for every 500,000 edges.
    """

    def create_vertex_reader(self, split: tuple[int, range]) -> Iterator[Any]:
        for vertex in split[1]:
            random = JavaRandom(vertex)
            value = random.next_double()
            yield vertex, value, [(t, random.next_double()) for t in self.targets(vertex, random)]


class PseudoRandomEdges(_PseudoRandom, EdgeInputFormat):
    """As :class:`PseudoRandomVertices` without the values, which makes it another graph."""

    def create_edge_reader(self, split: tuple[int, range]) -> Iterator[Any]:
        for vertex in split[1]:
            random = JavaRandom(vertex)
            yield from ((vertex, t, random.next_double()) for t in self.targets(vertex, random))


class PseudoRandomIntVertices(_PseudoRandom, VertexInputFormat):
    """As :class:`PseudoRandomVertices` with 32-bit ids, the value 1 and no weights.

    The graph depends on ``splits``.
    """

    schema = "id int, value float, edges array<struct<dst int>>"

    def below(self, random: JavaRandom, bound: int) -> int:
        if self.vertices >= 2**31:
            raise ArgumentError(f"{self.vertices} vertices are too many for 32-bit ids.")
        return random.next_int(bound)

    def create_vertex_reader(self, split: tuple[int, range]) -> Iterator[Any]:
        random = JavaRandom(split[0])
        return ((vertex, 1.0, list(self.targets(vertex, random))) for vertex in split[1])


class WattsStrogatz(_Generator, VertexInputFormat):
    """A ring in which each vertex points at its nearest neighbours, with some edges redrawn.

    Args:
        vertices, edges_per_vertex, splits: As for :class:`PseudoRandomVertices`.
        beta: The chance that an edge gets a random target.
        seed: Where every split's draws start, so the graph depends on ``splits``. Without it
            each instance is another graph, but the same one whenever it is read.
    """

    def __init__(
        self,
        vertices: int,
        edges_per_vertex: int,
        *,
        beta: float = 0,
        seed: int | None = None,
        splits: int | None = None,
    ) -> None:
        super().__init__(vertices, edges_per_vertex, splits)
        self.require_room(vertices - 1)
        self.beta = _share("beta", beta)
        self.seeds = [secrets.randbits(48) if seed is None else seed for _ in range(self.splits)]

    def create_vertex_reader(self, split: tuple[int, range]) -> Iterator[Any]:
        random = JavaRandom(self.seeds[split[0]])
        for vertex in split[1]:
            edges = [(target, random.next_double()) for target in self._targets(vertex, random)]
            yield vertex, random.next_double(), edges

    def _targets(self, vertex: int, random: JavaRandom) -> Iterator[int]:
        taken, start = {vertex}, vertex - self.degree // 2
        for target in (
            n % self.vertices for n in range(start, start + self.degree + 1) if n != vertex
        ):
            if random.next_float() < self.beta:
                target = vertex
                while target in taken:
                    target = _unbiased(lambda: random.next_long() % 2**63, 2**63, self.vertices)
                taken.add(target)
            yield target
