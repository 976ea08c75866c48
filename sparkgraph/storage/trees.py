from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby


def relative(directory: str, path: str) -> str:
    """The part of a path below a directory that holds it."""
    return path.removeprefix(directory.removesuffix("/") + "/")


def deepest_first(directories: Iterable[str]) -> list[list[str]]:
    """Directories in groups of equal depth, so that none comes before one that it holds."""
    ordered = sorted(set(directories), key=lambda path: -path.count("/"))
    return [list(level) for _, level in groupby(ordered, lambda path: path.count("/"))]
