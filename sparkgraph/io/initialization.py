"""Runs an initializer and its stages, and turns its events into the tasks of a read."""

from __future__ import annotations

import functools
import pickle
import queue
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import DataFrame, SparkSession

from sparkgraph.errors import ArgumentError, InputError
from sparkgraph.io.initializer import (
    FINAL_STATES,
    Event,
    InputConfigureVertexTasksEvent,
    InputDataInformationEvent,
    InputInitializer,
    InputInitializerContext,
    InputInitializerEvent,
    InputUpdatePayloadEvent,
    SplitGroup,
    Stage,
    VertexState,
    VertexStateUpdate,
)
from sparkgraph.io.inputs import InputContext, InputFormat
from sparkgraph.session import jvm
from sparkgraph.session.failures import carrying, surfacing
from sparkgraph.session.workers import in_python

Factory = Callable[[InputInitializerContext], InputInitializer]


@dataclass(frozen=True)
class Setup:
    """An initializer and all that it is to run with."""

    factory: Factory
    payload: Any = None
    stages: Mapping[str, Stage] = field(default_factory=dict)
    slots: int | None = None
    timeout: float | None = None


@dataclass(frozen=True)
class Assignment:
    """What an initializer decided: the splits of each task, and the format's payload."""

    tasks: list[list[Any]]
    payload: Any
    initializer: InputInitializer


def initialize(source: Any, setup: Setup, context: InputContext) -> Assignment:
    """Run the initializer of a split-based format to its end."""
    slots = setup.slots or jvm.task_slots(context.spark)
    frames = {name: stage_frame(stage, context) for name, stage in setup.stages.items()}
    run = _Run(context.spark, source, setup, slots)
    events = run.finish(frames)
    return Assignment(*_assign(events, source.payload, run.name), run.initializer)


def stage_frame(stage: Stage, context: InputContext) -> DataFrame:
    """The DataFrame that a stage runs."""
    source = stage.source
    if isinstance(source, InputFormat):
        frame = source.load(InputContext(context.spark, source.roles[0])).frame
    elif not isinstance(source, str):
        frame = source
    elif source != "vertices":
        raise ArgumentError(
            f"A stage's source is {source!r}. The only name it can have is 'vertices'."
        )
    elif context.vertices is None:
        raise ArgumentError(
            "A vertex input cannot wait for 'vertices', which is itself."
            if context.role == "vertices"
            else "An input waits for 'vertices', but there are none. Pass vertices= to read_graph."
        )
    else:
        frame = context.vertices
    return stage.query(frame) if stage.query else frame


class _Run:
    """One run of an initializer and its stages, each in a thread of its own.

    They queue their callbacks, which the calling thread runs in order.
    """

    def __init__(self, spark: SparkSession, source: Any, setup: Setup, slots: int) -> None:
        self.spark, self.setup, self.tag = spark, setup, f"sparkgraph-{uuid.uuid4().hex}"
        self.callbacks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.history: dict[str, list[VertexState]] = {name: [] for name in setup.stages}
        self.wanted: dict[str, Collection[VertexState]] = defaultdict(set)
        self.events: list[Event] | None = None
        self.tasks = {name: stage.tasks or slots for name, stage in setup.stages.items()}
        subscribe = functools.partial(self.enqueue, self.subscribe)
        self.context = InputInitializerContext(
            spark, source, setup.payload, slots, self.tasks, subscribe
        )
        self.initializer = setup.factory(self.context)
        self.name = type(self.initializer).__name__

    def enqueue(self, action: Callable[..., None], *arguments: Any) -> None:
        self.callbacks.put(functools.partial(action, *arguments))

    def finish(self, frames: Mapping[str, DataFrame]) -> list[Event]:
        if not frames and self.setup.timeout is None:
            return list(self.initializer.initialize())
        threads = []
        for name, frame in frames.items():
            self.enqueue(self.publish, name, VertexState.INITIALIZING)
            threads.append(threading.Thread(target=self.run_stage, args=(name, frame), daemon=True))
            threads[-1].start()
        threading.Thread(target=self.run_initializer, daemon=True).start()
        try:
            return self.deliver()
        finally:
            self.stop_stages(threads)

    def deliver(self) -> list[Event]:
        timeout, start = self.setup.timeout, time.monotonic()
        while self.events is None:
            left = None if timeout is None else max(0.0, start + timeout - time.monotonic())
            try:
                action = self.callbacks.get(timeout=left)
            except queue.Empty:
                raise InputError(
                    f"{self.name} had not finished after {timeout} s. Raise the timeout, or check "
                    "what it waits for."
                ) from None
            action()
        return self.events

    def stop_stages(self, threads: list[threading.Thread]) -> None:
        self.context.cancelled.set()
        running = [
            n for n, past in self.history.items() if not past or past[-1] not in FINAL_STATES
        ]
        for thread in threads if running else ():
            while thread.is_alive():  # Cancelling misses a job that is still being planned.
                jvm.cancel_jobs(self.spark, self.tag)
                thread.join(0.2)
        for name in running if self.events is None else ():
            self.publish(name, VertexState.KILLED)  # This wakes an initializer that waits for it.

    def run_initializer(self) -> None:
        try:
            self.enqueue(setattr, self, "events", list(self.initializer.initialize()))
        except BaseException as error:
            self.enqueue(_raise, error)

    def run_stage(self, name: str, frame: DataFrame) -> None:
        try:
            sending = _sending(name, self.setup.stages[name], frame.repartition(self.tasks[name]))
            self.enqueue(self.publish, name, VertexState.CONFIGURED)
            self.enqueue(self.publish, name, VertexState.RUNNING)
            with jvm.labelled(self.spark, self.tag, f"sparkgraph stage {name}"), surfacing():
                sent = [] if self.context.cancelled.is_set() else sending.collect()
            if events := [InputInitializerEvent(name, r.task, pickle.loads(r.data)) for r in sent]:
                self.enqueue(self.initializer.handle_input_initializer_event, events)
            self.enqueue(self.publish, name, VertexState.SUCCEEDED)
        except BaseException as error:
            self.enqueue(self.fail, name, error)

    def fail(self, name: str, error: BaseException) -> None:
        self.publish(name, VertexState.FAILED)
        raise error

    def publish(self, name: str, state: VertexState) -> None:
        self.history[name].append(state)
        self.notify(name, state)

    def subscribe(self, name: str, states: Collection[VertexState]) -> None:
        self.wanted[name] = states
        for state in self.history[name]:
            self.notify(name, state)

    def notify(self, name: str, state: VertexState) -> None:
        if state in self.wanted[name]:
            self.initializer.on_vertex_state_updated(VertexStateUpdate(name, state))


def _raise(error: BaseException) -> None:
    raise error


def _sending(name: str, stage: Stage, frame: DataFrame) -> DataFrame:
    """The frame whose rows are a stage's pickled events, so that only winning attempts count."""
    send, limit = stage.send, stage.max_event_size

    def task(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        context = TaskContext.get()
        assert context is not None
        for payload in send(batches):
            data = cloudpickle.dumps(payload)
            if len(data) > limit:
                raise InputError(
                    f"The stage {name!r} sent an event of {len(data):,} bytes, and the limit is "
                    f"{limit:,}. Send less, or raise its max_event_size."
                )
            yield pa.RecordBatch.from_pydict({"task": [context.partitionId()], "data": [data]})

    return in_python(frame, carrying(task), "task long, data binary")


def _assign(events: Iterable[Event], payload: Any, name: str) -> tuple[list[list[Any]], Any]:
    """Check the order of an initializer's events, and gather each task's splits."""
    count: int | None = None
    assigned: dict[int, list[Any]] = defaultdict(list)
    for event in events:
        if isinstance(event, InputDataInformationEvent):
            if event.index < 0 or (count is not None and event.index >= count):
                raise InputError(f"{name} gave a split to task {event.index} of {count} tasks.")
            split = event.split
            assigned[event.index] += split.splits if isinstance(split, SplitGroup) else [split]
        elif not isinstance(event, InputConfigureVertexTasksEvent | InputUpdatePayloadEvent):
            raise InputError(f"{name}.initialize returned {event!r}, which is no event.")
        elif assigned:
            raise InputError(f"{name} returned {type(event).__name__} after a data event.")
        elif isinstance(event, InputUpdatePayloadEvent):
            payload = event.payload
        elif count is not None or event.num_tasks < 0:
            raise InputError(f"{name} must set the number of tasks once, and to 0 or more.")
        else:
            count = event.num_tasks
    if count is None and not assigned:
        raise InputError(f"{name} returned no splits. To read nothing, configure zero tasks.")
    return [assigned[i] for i in range(max(assigned) + 1 if count is None else count)], payload
