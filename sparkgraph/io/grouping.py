"""The default initializer, which packs small splits together so that tasks are worth starting."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from sparkgraph.errors import ArgumentError
from sparkgraph.io.initializer import (
    Event,
    InputConfigureVertexTasksEvent,
    InputDataInformationEvent,
    InputInitializer,
    InputInitializerContext,
    SplitGroup,
)


class SplitGrouper(InputInitializer):
    """Packs splits, in order, into groups of about one size, and starts the largest first.

    A split's size is its ``length`` attribute. Splits without one are grouped by their number.

    Args:
        waves: How many groups to aim at for each slot.
        min_size, max_size: Bounds, in bytes, on the size that is aimed at.
        count: How many groups to aim at, whatever the slots and sizes.
    """

    def __init__(
        self,
        context: InputInitializerContext,
        *,
        waves: float = 1.7,
        min_size: int = 1 << 20,  # Tez has 50 MiB, which a reader in Python takes too long over.
        max_size: int = 1 << 30,
        count: int | None = None,
    ) -> None:
        super().__init__(context)
        if not 0 < min_size <= max_size or waves <= 0 or (count is not None and count < 1):
            raise ArgumentError(
                f"Grouping needs 0 < min_size <= max_size, and waves and count above 0, not "
                f"{min_size=}, {max_size=}, {waves=} and {count=}."
            )
        self.desired = count or max(1, int(context.total_slots * waves))
        self.bounds = None if count else (min_size, max_size)

    def get_splits(self) -> list[Any]:
        """The splits to group. A subclass can leave some out."""
        return list(self.context.input_format.get_splits(self.desired))

    def initialize(self) -> list[Event]:
        splits = self.get_splits()
        groups = group_splits(splits, self.desired, self.bounds)
        self.context.add_counters({"splits": len(splits), "tasks": len(groups)})
        data = (InputDataInformationEvent(i, group) for i, group in enumerate(groups))
        return [InputConfigureVertexTasksEvent(len(groups)), *data]


def group_splits(
    splits: Sequence[Any], desired: int, bounds: tuple[int, int] | None
) -> list[SplitGroup]:
    """Tez's grouping, for splits with no location. No split is cut, and each lands in one group."""
    lengths: list[Any] = [getattr(split, "length", None) for split in splits]
    if None in lengths or not any(lengths):
        count = min(desired, len(splits))
        edges = [len(splits) * i // count for i in range(count + 1)] if count else []
        return [SplitGroup(tuple(splits[a:b])) for a, b in itertools.pairwise(edges)]
    total = sum(lengths)
    if bounds and total // desired > bounds[1]:
        desired = total // bounds[1] + 1
    elif bounds and total // desired < bounds[0]:
        desired = total // bounds[0] + 1
    target = total // desired if desired < len(splits) else -1
    groups: list[list[Any]] = []
    sizes: list[int] = []
    for split, length in zip(splits, lengths, strict=True):
        if not groups or sizes[-1] + length > target:
            groups.append([])
            sizes.append(0)
        groups[-1].append(split)
        sizes[-1] += length
    order = sorted(range(len(groups)), key=sizes.__getitem__, reverse=True)
    return [SplitGroup(tuple(groups[i])) for i in order]
