"""Checks a local file against the hidden ``.crc`` file that Hadoop writes beside it.

That file has a mark, a size in bytes, and a CRC-32 for each piece of that size, all big-endian.
"""

from __future__ import annotations

import itertools
import os
import struct
import zlib
from collections.abc import Iterable

import numpy as np

_HEADER = struct.Struct(">4si")
_MARK = b"crc\0"
_SUM = np.dtype(">u4")
_READ_BYTES = 1 << 20


def hold(path: str, spans: Iterable[tuple[int, int]]) -> bool:
    """Whether some spans of a file's bytes match their checksums. True if the file has none."""
    folder, name = os.path.split(path)
    if not os.path.exists(beside := os.path.join(folder, f".{name}.crc")):
        return True
    with open(path, "rb") as data, open(beside, "rb") as sums:
        mark, piece = _HEADER.unpack(sums.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
        if mark != _MARK or not 0 < piece <= _READ_BYTES:
            return False
        for start, end in spans:
            first, stop, step = start // piece, -(-end // piece), _READ_BYTES // piece
            data.seek(first * piece)
            sums.seek(_HEADER.size + first * _SUM.itemsize)
            for count in (min(step, stop - at) for at in range(first, stop, step)):
                if _sums_of(data.read(count * piece), piece) != sums.read(count * _SUM.itemsize):
                    return False
    return True


def _sums_of(data: bytes, piece: int) -> bytes:
    """The checksums of some pieces, of which the last may be short. No Python runs for each."""
    whole = len(data) - len(data) % piece
    pieces = struct.iter_unpack(f"{piece}s", memoryview(data)[:whole])
    rest = [(data[whole:],)] if whole < len(data) else []
    return np.fromiter(itertools.starmap(zlib.crc32, itertools.chain(pieces, rest)), _SUM).tobytes()
