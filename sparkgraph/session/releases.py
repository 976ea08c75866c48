"""Freeing what Spark holds for a Python object, once nothing refers to that object.

Python's garbage collector can run in any thread, in the middle of a call to Spark. A call of its
own would then wait for that one, for ever. So it only hands the work to a thread kept for that.
"""

from __future__ import annotations

import atexit
import functools
import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any

Release = Callable[[], object]

#: How long the process waits at exit for a release that is under way.
EXIT_SECONDS = 5


def when_collected(owner: object, release: Release) -> weakref.finalize[..., Any]:
    """Have ``release``, which must not raise or refer to ``owner``, called when that is gone."""
    finalizer = weakref.finalize(owner, _waiting().put, release)
    finalizer.atexit = False  # Spark frees the rest when the session ends.
    return finalizer


@functools.cache
def _waiting() -> queue.SimpleQueue[Release]:
    releases: queue.SimpleQueue[Release] = queue.SimpleQueue()
    busy = threading.Lock()

    def run(release: Release) -> None:
        with busy:
            release()

    def release_all() -> None:
        while True:
            run(releases.get())

    # A thread that is cut off in the middle of a call would keep the connection from closing.
    atexit.register(busy.acquire, timeout=EXIT_SECONDS)
    threading.Thread(target=release_all, name="sparkgraph-release", daemon=True).start()
    return releases
