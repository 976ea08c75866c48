"""What this process has: the memory and cores of its machine or container, and the package's code.

These functions also run on executors that lack the package, so they need only Python itself.
"""

from __future__ import annotations

import hashlib
import importlib.resources
import math
import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
CONTAINER_QUOTA = "/sys/fs/cgroup/cpu.max"


def machine_memory() -> int:
    """The bytes of memory that the machine has, or the container if that has less; 0 if unknown."""
    sizes = []
    with suppress(AttributeError):  # Windows has no sysconf.
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for limit in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(limit).read_text()))
    return min(sizes, default=0)


def machine_cores() -> int:
    """The cores that the machine has, or the container if that may use fewer."""
    counts = [os.cpu_count() or 1]
    with suppress(AttributeError):  # Only Linux has affinities.
        counts.append(len(os.sched_getaffinity(0)))
    with suppress(OSError, ValueError):
        quota, period = map(int, Path(CONTAINER_QUOTA).read_text().split())
        counts.append(math.ceil(quota / period))
    return min(counts)


def describe_worker() -> tuple[str, int, int, int]:
    """A Python worker's host, memory and cores, and its parent, of which each executor has one."""
    return platform.node(), machine_memory(), machine_cores(), os.getppid()


def code_digest() -> str:
    """A short hash of the package's source files, which tells two installations apart."""
    lines = b"\n".join(_source_lines(importlib.resources.files("sparkgraph")))
    return hashlib.sha256(lines).hexdigest()[:7]


def _source_lines(folder: Any) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda each: each.name):
        if entry.is_dir():
            yield from _source_lines(entry)
        elif entry.name.endswith(".py"):
            yield from entry.read_bytes().splitlines()
