"""What is known of a frame that a graph has handed out, which spares the next graph some work."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import DataFrame

_ATTRIBUTE = "_sparkgraph_known"


@dataclass(frozen=True)
class Known:
    """Facts about a frame of vertices or of edges. By default there are none.

    Attributes:
        keys: Its id columns, of which the facts speak.
        ids: Stands for a set of ids. Vertices list all of them, and edges end only at them.
        distinct: No vertex is listed twice.
        stored: The number of rows, if they are stored for good and no id is null.
        in_files: They are stored as files.
    """

    keys: tuple[str, ...] = ()
    ids: object = None
    distinct: bool = False
    stored: int | None = None
    in_files: bool = False


def with_known(frame: DataFrame, known: Known) -> DataFrame:
    """Attach facts to a frame that no user has yet. Frames that are derived from it have none."""
    vars(frame)[_ATTRIBUTE] = known
    return frame


def known_of(frame: object, keys: tuple[str, ...]) -> Known:
    """The facts about a frame, if its ids are these columns."""
    known: Known = getattr(frame, "__dict__", {}).get(_ATTRIBUTE, Known())
    return known if known.keys == keys else Known()
