"""Lets a reader's frame bring checks along, which a graph runs once it has evaluated the frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pyspark.sql import DataFrame

#: Raises if a frame's source is no longer what it was when the frame was made.
Guard = Callable[[], None]

_ATTRIBUTE = "_sparkgraph_guards"


def with_guards(frame: DataFrame, guards: Sequence[Guard]) -> DataFrame:
    """The same rows, in a frame that has guards. Frames that are derived from it have none."""
    if guards:
        frame = frame.select("*")
        vars(frame)[_ATTRIBUTE] = tuple(guards)
    return frame


def guards_of(frame: object) -> tuple[Guard, ...]:
    return tuple(getattr(frame, "__dict__", {}).get(_ATTRIBUTE, ()))


def run_guards(guards: Sequence[Guard]) -> None:
    for guard in guards:
        guard()
