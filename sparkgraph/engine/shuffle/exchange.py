"""The ways in which records reach the tasks of their blocks, short of Spark's own shuffle."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

from sparkgraph.engine.shuffle import records, stages
from sparkgraph.engine.shuffle.records import Inbox, Kind, Record
from sparkgraph.engine.shuffle.stages import Listed, Output, Records, entries_of
from sparkgraph.engine.state.store import Store
from sparkgraph.session import failures

#: What a stage does for one block, given the block's number and inbox.
Work = Callable[[int, Inbox], Iterable[Record]]


class Exchange(ABC):
    """Runs stages over the blocks of one graph. Once built, they are in ``stored``."""

    stored: Records
    #: Whether a stage costs so much that a superstep should take only one.
    is_costly = True

    @abstractmethod
    def send(self, work: Work, given: Any) -> Output:
        """Work on records where they lie. The output serves one call of :meth:`run`.

        In this process ``given`` is any iterable of records, and on Spark it has a ``source``.
        """

    @abstractmethod
    def run(
        self, work: Work, given: Records, needs: Sequence[Kind] = (), final: bool = False
    ) -> Output:
        """Work on each block, with the records addressed to it and its stored ones of some kinds.

        A ``final`` output becomes part of the result.
        """


class InProcess(Exchange):
    """All blocks are in this process. Nothing is copied, and errors are raised as they are."""

    is_costly = False

    def __init__(self) -> None:
        self.stored = Listed([])

    def send(self, work: Work, given: Iterable[Record]) -> Output:
        made = [each for block in records.by_block(given) for each in work(*block)]
        return Output(Listed(made), [each for each in made if each.kind == Kind.REPORT])

    def run(
        self, work: Work, given: Records, needs: Sequence[Kind] = (), final: bool = False
    ) -> Output:
        entries = sorted(
            entries_of(given + self.stored.select(kind=needs)), key=attrgetter("block")
        )
        entries_of(given).clear()  # So that the work can free what it has used.
        entries.reverse()
        return self.send(work, (entries.pop() for _ in range(len(entries))))


@dataclass
class OnSpark(Exchange):
    """Stages are Spark jobs of so many ``tasks``, whose outputs a ``store`` keeps."""

    store: Store
    blocks: int
    tasks: int
    stored: Records = field(default_factory=lambda: Listed([]))

    @abstractmethod
    def restore(self, saved: Records) -> Output:
        """Take in the records of a checkpoint."""

    def _complete(self, output: Output) -> Output:
        """Give the output back, after checking that each block has reported exactly once."""
        reported = [each.block for each in output.collected if each.kind == Kind.REPORT]
        if sorted(reported) != list(range(self.blocks)):
            raise records.lost_state()
        return output


class ByReference(OnSpark):
    """The records lie in spill files, and the driver hands each task their references."""

    def send(self, work: Work, given: Records) -> Output:
        source = given.source(self.store.spark, self.tasks)
        return stages.run(self.store, source, partial(each_block, work))

    def run(
        self, work: Work, given: Records, needs: Sequence[Kind] = (), final: bool = False
    ) -> Output:
        return self._complete(
            self.send(work, given + self.stored.select(kind=needs) if needs else given)
        )

    def restore(self, saved: Records) -> Output:
        return stages.run(self.store, saved.source(self.store.spark, self.tasks))


def each_block(work: Work, given: Iterator[Record]) -> Iterator[Record]:
    """A Spark task that works on one block after the other. Errors go to block 0, and onwards."""
    for block, inbox in records.by_block(given):
        if errors := inbox.get(Kind.ERROR):
            yield from (Record(0, Kind.ERROR, *each) for each in errors.items())
            continue
        try:
            yield from work(block, inbox)
        except Exception as error:
            yield Record(0, Kind.ERROR, block, failures.pack(error))
