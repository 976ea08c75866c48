"""How a graph's runs are executed."""

from __future__ import annotations

import os
from dataclasses import dataclass

from sparkgraph.arguments import require_count
from sparkgraph.errors import ArgumentError


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to execute, never what to compute. The defaults suit most graphs.

    Attributes:
        blocks: The number of parts that the graph is cut into. By default it follows from the
            graph's size and the cores; a graph that fits one task's memory is one block.
        scratch: A directory that the driver and the executors can all reach. If given, state is
            kept there as Parquet files, and not in the executors' storage.
    """

    blocks: int | None = None
    scratch: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        require_count("blocks", self.blocks, least=1)
        if self.scratch is not None and not (
            isinstance(self.scratch, str | os.PathLike) and os.fspath(self.scratch).strip()
        ):
            raise ArgumentError(f"scratch must be the path of a directory, not {self.scratch!r}.")
