"""Runs an operation again when it has lost its state, or a task has run out of memory."""

from __future__ import annotations

import functools
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from pyspark.sql import SparkSession

from sparkgraph.engine.state import memory
from sparkgraph.errors import SparkGraphError, StorageError
from sparkgraph.session import causes
from sparkgraph.session.activity import activity, require_running
from sparkgraph.session.failures import unreadable_file
from sparkgraph.settings import Settings
from sparkgraph.storage.space import spilling
from sparkgraph.values.conversion import is_frame

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger("sparkgraph")

MAX_RESTARTS = 3

_MORE_MEMORY = (
    "Pass Settings with {}, or give tasks more memory: sparkgraph.doctor(spark) says what they "
    "have and which setting raises it. Java's errors call for a larger spark.executor.memory, in "
    "local mode spark.driver.memory."
)

_running: ContextVar[bool] = ContextVar("running", default=False)


class LostState(StorageError):
    """Something that a run had stored is gone."""


class OutOfMemory(SparkGraphError, MemoryError):
    """A task ran out of memory, and cutting the graph finer did not help or was not allowed."""


class Reopenable(ABC):
    """An object, such as a graph, that keeps state and can make it anew after ``close``."""

    @property
    @abstractmethod
    def spark(self) -> SparkSession: ...

    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def close(self) -> None: ...


def operation(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a public function of a graph or a DataFrame that runs Spark jobs.

    Its jobs carry its name and end on an interrupt. It starts again if it loses its state, and
    once, with twice the blocks, if a task runs out of memory.
    """

    @functools.wraps(function)
    def run(*arguments: Any, **options: Any) -> T:
        if _running.get():
            return function(*arguments, **options)
        arguments = tuple(map(_repeatable, arguments))
        options = {name: _repeatable(value) for name, value in options.items()}
        given, token = [*arguments, *options.values()], _running.set(True)
        factor = memory.block_factor.set(1)
        try:
            with _activity(function.__name__, given), spilling():
                return _with_restarts(functools.partial(function, *arguments, **options), given)
        finally:
            memory.block_factor.reset(factor)
            _running.reset(token)

    return run


def _repeatable(argument: Any) -> Any:
    """An argument that a second attempt can read again, which an iterator is not."""
    return list(argument) if isinstance(argument, Iterator) else argument


def _activity(name: str, given: list[Any]) -> Any:
    """The job labels and progress line for the session of the first graph or DataFrame.

    Any later one may be left from a session that has stopped, which is an error.
    """
    sessions = [
        (each.spark, each.settings.progress)
        if isinstance(each, Reopenable)
        else (each.sparkSession, False)
        for each in given
        if isinstance(each, Reopenable) or is_frame(each)
    ]
    for other, _ in sessions[1:]:
        require_running(other)
    return activity(sessions[0][0], name, sessions[0][1]) if sessions else nullcontext()


def _with_restarts(attempt: Callable[[], T], given: list[Any]) -> T:
    """Call ``attempt`` until it succeeds, closing the graphs among ``given`` after a failure."""
    graphs = [each for each in given if isinstance(each, Reopenable)]
    settings = [each.settings for each in graphs] + [s for s in given if isinstance(s, Settings)]
    restarts = _Restarts(next((each.blocks for each in settings if each.blocks), None))
    while True:
        try:
            return attempt()
        except Exception as error:
            if not is_recoverable(error):
                if refusal := unreadable_file(error):
                    raise refusal from error
                raise
            for each in graphs:
                each.close()
            log.warning("Starting again, %s", restarts.allow(error))


class _Restarts:
    """Decides whether an operation starts again. ``blocks`` is the count that the user fixed."""

    def __init__(self, blocks: int | None) -> None:
        self.blocks, self.losses, self.deaths, self.suspected = blocks, 0, 0, False

    def allow(self, error: Exception) -> str:
        """Prepare another attempt and say why, or raise an error that says what to change."""
        advice = _MORE_MEMORY.format(
            f"more blocks than {self.blocks}" if self.blocks else "a lower task_memory"
        )
        may_cut = not self.blocks and memory.finer() == 1
        loss, death = loss_in(error), causes.silent_death(error)
        self.deaths += death is not None
        if lack := causes.lack_of_memory(error):
            cause = f"a task ran out of memory: {lack}."
            if not may_cut:
                raise OutOfMemory(f"The run failed, because {cause} {advice}") from error
        elif death and (self.deaths > 1 or not loss):
            cause = f"a task is killed again and again, most likely for lack of memory: {death}."
            if self.suspected or memory.finer() > 1:
                raise StorageError(f"The run failed, because {cause} {advice}") from error
            self.suspected = True
        else:
            cause, may_cut = f"the run lost its state: {loss}", False
            self.losses += 1
            if self.losses > MAX_RESTARTS:
                raise StorageError(
                    f"The run lost its state {self.losses} times, last with: {loss} If executors "
                    "come and go, pass scratch=. If they run out of memory, give them more. An "
                    "input that is itself a lost result must be made again."
                ) from error
        if may_cut:
            memory.block_factor.set(2)
        return f"{'with twice the blocks, ' * may_cut}because {cause}"


def loss_in(error: Exception) -> str | None:
    """What an error says was lost, if it is of that kind. A lack of memory is not."""
    if isinstance(error, SparkGraphError):
        return str(error) if isinstance(error, LostState) else None
    return (found := causes.loss(error)) and f"{found}."


def is_recoverable(error: Exception) -> bool:
    """Whether a run may start again after an error: a loss, a lack of memory or a killed task."""
    return bool(loss_in(error) or causes.lack_of_memory(error) or causes.silent_death(error))
