"""Values as bytes, without copying their arrays, and spill files that pass them by reference.

A serialized value is a count, that many sizes, a pickle, and the pickle's large arrays.
"""

from __future__ import annotations

import mmap
import os
import pickle
import struct
import uuid
from typing import IO, Any, NamedTuple

import numpy as np
from pyspark import cloudpickle

from sparkgraph.engine.state.recovery import LostState
from sparkgraph.errors import StorageError

#: A smaller array stays inside its pickle, and a smaller value is not worth a visit to a file.
INLINE_BYTES = 1024
#: A smaller value is read and not mapped, since each mapping holds a file open.
MAPPED_BYTES = 1 << 20
_ALIGNMENT = 16


class Serialized(NamedTuple):
    """Stands for a value whose bytes are made already, so that it is not pickled twice."""

    buffers: list[memoryview]


def serialize(value: Any) -> list[memoryview]:
    """The value's bytes, in buffers that may share the memory of its arrays."""
    if isinstance(value, Serialized):
        return value.buffers
    arrays: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if large := buffer.raw().nbytes > INLINE_BYTES:
            arrays.append(buffer.raw())
        return not large

    parts = [cloudpickle.dumps(value, protocol=5, buffer_callback=stays_inside), *arrays]
    parts.insert(0, struct.pack(f"<{len(parts) + 1}q", len(parts), *map(len, parts)))
    return [memoryview(each) for part in parts for each in (part, bytes(-len(part) % _ALIGNMENT))]


def deserialize(data: memoryview) -> Any:
    """The value again. Its large arrays are views of ``data``."""
    [count] = struct.unpack_from("<q", data)
    parts, end = [], 8 * (count + 1)
    for size in struct.unpack_from(f"<{count}q", data, 8):
        begin = end + -end % _ALIGNMENT
        parts.append(data[begin : (end := begin + size)])
    if end > len(data):
        raise LostState("A stored value has been cut short.")
    return pickle.loads(parts[0], buffers=parts[1:])


def allocate(size: int) -> memoryview:
    """The allocator would hold on to freed arrays of a few megabytes, so those get own pages."""
    if 1 << 20 <= size <= 32 << 20:
        return memoryview(mmap.mmap(-1, size, access=mmap.ACCESS_COPY))
    return np.empty(size, np.uint8).data


def load(path: str, offset: int, size: int, mapped: bool) -> Any:
    """The value at a place in a file. Changing a ``mapped`` one does not change the file."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size < offset + size:
                raise LostState(f"The file {path} has been cut short.")
            if mapped and size >= MAPPED_BYTES:
                skew = offset % mmap.ALLOCATIONGRANULARITY
                pages = mmap.mmap(
                    file.fileno(), skew + size, access=mmap.ACCESS_COPY, offset=offset - skew
                )
                return deserialize(memoryview(pages)[skew:])
            file.seek(offset)
            data = allocate(size)
            return deserialize(data[: file.readinto(data)])
    except FileNotFoundError:
        raise LostState(f"The file {path} is gone.") from None


class SpillFile:
    """A task's file in a directory that all tasks share.

    Spark's rows then carry only references. That spares each byte the half dozen copies that it
    takes from Python into the JVM and back. Readers map the file if it is on a ``local`` disk.
    """

    def __init__(self, directory: str, local: bool) -> None:
        self._directory, self._local = directory, local
        self._file: IO[bytes] | None = None

    def write(self, buffers: list[memoryview]) -> list[memoryview]:
        """Store a serialized value, and give a reference that deserializes to the same."""
        if (size := sum(map(len, buffers))) <= INLINE_BYTES:
            return buffers
        try:
            if self._file is None:
                self._file = open(os.path.join(self._directory, uuid.uuid4().hex), "xb")  # noqa: SIM115
            reference = _Reference(self._file.name, self._file.tell(), size, self._local)
            self._file.writelines(buffers)
        except FileNotFoundError:
            raise LostState(f"The directory {self._directory} is gone.") from None
        except OSError as error:
            raise StorageError(
                f"Cannot keep the run's state in {self._directory}: {error.strerror}. Make room "
                "there, or name another place with scratch= or spark.local.dir."
            ) from None
        return serialize(reference)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


class _Reference:
    def __init__(self, *place: Any) -> None:
        self._place = place

    def __reduce__(self) -> tuple[Any, ...]:
        return load, self._place
