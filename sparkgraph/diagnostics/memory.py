"""Compares the memory that a Python task gets with what the engine plans for it."""

from __future__ import annotations

import math

from sparkgraph.diagnostics.report import Check
from sparkgraph.engine.state import memory
from sparkgraph.session.python_memory import ARROW_ADDRESSES, MB, WORKER_ADDRESSES, Room


def check_memory(room: Room | None) -> Check:
    """Report the engine's memory budget, with a warning if tasks have less than it would use."""
    budget = memory.budget(room)
    plans = f"The engine plans for up to {budget // MB:,} MB in a Python task"
    if room is None:
        return Check("ok", f"{plans}. This session does not show how much a task can have.")
    shared = f", for {room.tasks} tasks at a time" if room.tasks > 1 else ""
    detail = f"{plans}, which can have {room.size // room.tasks // MB:,} MB: {room.source}{shared}."
    if budget >= memory.TASK_BYTES:
        return Check("ok", detail)
    worker = room.worker if room.shared else WORKER_ADDRESSES + ARROW_ADDRESSES
    # The last gigabyte is for what else a container holds.
    gigabytes = math.ceil(room.tasks * (memory.TASK_BYTES + worker) / MB / 1024) + room.shared
    more = f"set {room.setting} to {gigabytes}g"
    if not room.setting:
        more = "leave more memory outside the JVM's heap"
    fits = budget <= room.for_data // room.tasks
    harm = "Large graphs get more blocks, and run slower" if fits else "Tasks may run out of memory"
    return Check("warning", detail, f"{harm}: {more}, or run fewer tasks at a time.")
