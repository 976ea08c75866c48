"""Refuses SequenceFiles that were cut short, as Hadoop often takes an early end for the end."""

from __future__ import annotations

import io
from collections.abc import Sequence

from sparkgraph.adapters.text.compression import ends_early, read_exactly
from sparkgraph.io.input_files import InputFile
from sparkgraph.storage.parallel import READING_THREADS, in_parallel

_MAGIC = b"SEQ\x06"
_ESCAPE = b"\xff" * 4  # In place of a record's length, before the file's sync marker.
_FIRST_READ = 1 << 20


def require_whole_sequence_files(files: Sequence[InputFile]) -> None:
    """Follow the lengths from each file's last sync marker to its end. Other files pass."""
    in_parallel(_require_whole, files, READING_THREADS)


def _require_whole(file: InputFile) -> None:
    if file.system.read(file.path, len(_MAGIC)) != _MAGIC:
        return
    try:
        header = io.BytesIO(file.system.read(file.path, _FIRST_READ))
        in_blocks, marker = _header(header)
        tail = _from_last_marker(file, marker, header.tell())
        while length := tail.read(4):
            if length == _ESCAPE:
                read_exactly(tail, len(marker) - len(_ESCAPE))
                if in_blocks:  # The number of records, then lengths and bytes of keys and values.
                    _number(tail)
                    _skip_sized(tail, 4)
            else:  # The key's length, then the key and the value.
                read_exactly(tail, 4 + int.from_bytes(length, "big"))
    except EOFError:
        raise ends_early(file) from None


def _header(stream: io.BytesIO) -> tuple[bool, bytes]:
    """Whether the records are compressed in blocks, and the sync marker with its escape."""
    read_exactly(stream, len(_MAGIC))
    _skip_sized(stream, 2)  # The classes of the keys and of the values.
    has_codec, in_blocks = read_exactly(stream, 2)
    _skip_sized(stream, has_codec)
    _skip_sized(stream, 2 * int.from_bytes(read_exactly(stream, 4), "big"))  # The metadata.
    return bool(in_blocks), _ESCAPE + read_exactly(stream, 16)


def _from_last_marker(file: InputFile, marker: bytes, first_record: int) -> io.BytesIO:
    size = _FIRST_READ
    while True:
        start = max(file.size - size, first_record)
        tail = file.system.read(file.path, size, start)
        if (at := tail.rfind(marker)) >= 0 or start == first_record:
            return io.BytesIO(tail[max(at, 0) :])
        size *= 4


def _skip_sized(stream: io.BytesIO, count: int) -> None:
    for _ in range(count):
        read_exactly(stream, _number(stream))


def _number(stream: io.BytesIO) -> int:
    """A count in Hadoop's variable length: itself, or its width and then itself."""
    [first] = read_exactly(stream, 1)
    return first if first < 128 else int.from_bytes(read_exactly(stream, (144 - first) % 8), "big")
