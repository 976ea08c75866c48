"""Which work runs through which interface, at which size and on which kind of graph."""

import zlib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from benchmarks.width.algorithms import ALGORITHMS
from benchmarks.width.formats import FORMATS
from benchmarks.width.graphs import GRAPHS
from benchmarks.width.programs import PROGRAMS
from benchmarks.width.work import Work

WORKS = {work.name: work for work in [*ALGORITHMS, *PROGRAMS, *FORMATS]}
INTERFACES = ["executors", "local", "connect", "command"]
#: About so many edges.
SIZES = {"small": 16_000, "large": 2_000_000, "tenfold": 20_000_000}


class Cell(NamedTuple):
    work: str
    interface: str
    size: str
    graph: str


def cells(
    patterns: Sequence[str], interface: str, size: str, graphs: Sequence[str] | None, sample: bool
) -> Iterator[Cell]:
    """The cells of the works whose names match. Without ``graphs``, the kinds take turns.

    A ``sample`` has every work on executors at the large size. It adds one other interface at
    that size, and one interface at the small size.
    """
    if size == "tenfold" and interface != "executors":
        return
    for work in WORKS.values():
        is_named = any(fnmatchcase(work.name, pattern) for pattern in patterns)
        if not is_named or {interface, size} & set(work.without):
            continue
        if not sample or interface in _sampled(work, size):
            kinds = [kind for kind in graphs or GRAPHS if kind not in work.without]
            turn = _turn(work) + INTERFACES.index(interface) + 4 * (size == "small")
            for kind in kinds if graphs else [kinds[turn % len(kinds)]]:
                yield Cell(work.name, interface, size, kind)


def _turn(work: Work, salt: str = "") -> int:
    """A number that depends on the name alone, so that a new work changes no other's cells."""
    return zlib.crc32((salt + work.name).encode())


def _sampled(work: Work, size: str) -> list[str]:
    others = [each for each in INTERFACES[1:] if each not in work.without]
    if size != "small":
        return ["executors", others[_turn(work, "interface") % len(others)]]
    rest = [each for each in ["executors", *others] if each != _sampled(work, "large")[1]]
    return [rest[_turn(work, size) % len(rest)]]
