"""Tells a disk or a quota that is full from other failures."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sparkgraph.errors import SparkGraphError, StorageError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Java has no class for it, and passes on the operating system's words. They must follow an error's
# name, since Spark's messages can quote data.
_REPORTED = re.compile(
    r"(?:Exception|Error): (?:\[Errno \d+\] |\S+ \()?"
    rf"({'|'.join(map(os.strerror, _FULL))}|There is not enough space on the disk"
    r"|No space available in any of the local directories"
    r"|The (?:DiskSpace|NameSpace) quota .* is exceeded)"
)


def lack_of_space(error: BaseException) -> str | None:
    """The system's reason, if an error comes from a full disk, here or in a task."""
    if isinstance(error, OSError) and error.errno in _FULL:
        return os.strerror(error.errno)
    if isinstance(error, SparkGraphError):  # Any other kind has already said what went wrong.
        cause = error.__cause__ if isinstance(error, StorageError) else None
        return lack_of_space(cause) if cause else None
    found = _REPORTED.search(str(error))
    return found[1] if found else None


@contextmanager
def needing_space(kind: type[SparkGraphError], failed: str, remedy: str) -> Iterator[None]:
    """Report a full disk as ``kind``, with what ``failed``, the system's reason and the remedy."""
    try:
        yield
    except Exception as error:
        if reason := lack_of_space(error):
            raise kind(f"{failed}: {reason}. {remedy}") from error
        raise


def spilling() -> AbstractContextManager[None]:
    """A context that reports a full disk while shuffles and caches fill Spark's directories."""
    remedy = "Make room in Spark's local directories, or name others with spark.local.dir."
    return needing_space(StorageError, "Cannot keep the run's state", remedy)
