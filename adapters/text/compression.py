"""Unpacks a file on the driver, a piece at a time, as Spark's codecs would."""

from __future__ import annotations

import bisect
import io
import posixpath
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile

#: Arrow's codec for each extension. Its gzip reads zlib's format too.
CODECS = {
    ".gz": "gzip",
    ".deflate": "gzip",
    ".bz2": "bz2",
    ".zst": "zstd",
    ".zstd": "zstd",
    ".lz4": "lz4",
    ".snappy": "snappy",
}
_TOOL_FRAMINGS = (b"\x04\x22\x4d\x18", b"\x02\x21\x4c\x18", b"\xff\x06\x00\x00")
_FIRST_READ, _LARGEST_READ = 1 << 14, 1 << 22
_LARGEST_CHUNK = 1 << 26


def codec_of(file: InputFile) -> str | None:
    """The codec that a file's extension names, if any."""
    return CODECS.get(posixpath.splitext(file.path)[1])


def unpacked(file: InputFile) -> Iterator[bytes]:
    """A file's content in pieces of a few MB at most. Only what is asked for is fetched."""
    codec = codec_of(file)
    stream: Any = _Stored(file)
    try:
        if codec in ("lz4", "snappy"):
            yield from _hadoop_blocks(file, io.BufferedReader(stream), codec)
            return
        if codec:
            stream = pa.CompressedInputStream(io.BufferedReader(stream), codec)
        size = _FIRST_READ
        while piece := stream.read(size):
            yield piece
            size = min(4 * size, _LARGEST_READ)
    except (OSError, EOFError, pa.ArrowException) as error:
        if isinstance(error, EOFError) or "Truncated" in str(error):
            raise ends_early(file) from None
        raise InputError(
            f"Cannot unpack {file}: {str(error).rstrip('.')}. Is it a {codec} file? If so, it is "
            "damaged: copy it again. If not, rename it."
        ) from None


def ends_early(file: InputFile) -> InputError:
    return InputError(f"Cannot read {file}: it ends early. Copy it again.")


class _Stored(io.RawIOBase):
    """A file's bytes as they are stored, fetched in requests that grow."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._offset, self._fetched = file, 0, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count, file = self._fetched.readinto(buffer), self._file
        if count or self._offset >= file.size:
            return count
        size = min(max(len(buffer), 3 * self._offset), _LARGEST_READ)
        self._fetched = io.BytesIO(data := file.system.read(file.path, size, self._offset))
        self._offset += len(data)
        return self._fetched.readinto(buffer)


def _hadoop_blocks(file: InputFile, stream: IO[bytes], codec: str) -> Iterator[bytes]:
    """Hadoop's framing: a block is its unpacked length, then chunks, each after its length."""
    while header := stream.read(4):
        if header in _TOOL_FRAMINGS:
            raise InputError(
                f"{file} is framed as the lz4 and snappy commands do it, and Spark reads only "
                "Hadoop's framing. Unpack it, or compress it with gzip."
            )
        left = int.from_bytes(header + read_exactly(stream, 4 - len(header)), "big")
        if not left and any(stream.read(64)):
            raise OSError("it goes on after an empty block, where Spark would stop")
        while left:
            size = int.from_bytes(read_exactly(stream, 4), "big")
            if size > _LARGEST_CHUNK:
                raise OSError("it is not in Hadoop's framing")
            piece = unpack_chunk(read_exactly(stream, size), codec, left)
            if not piece:
                raise OSError("a block cannot be unpacked")
            left -= len(piece)
            yield from (
                piece[at : at + _LARGEST_READ] for at in range(0, len(piece), _LARGEST_READ)
            )


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise EOFError
    return data


def unpack_chunk(chunk: bytes, codec: str, at_most: int) -> bytes | None:
    """The content of a raw LZ4 or Snappy chunk, or None if it is none of at most that length."""

    raw = "lz4_raw" if codec == "lz4" else codec

    def into(size: int) -> bytes | None:
        try:
            return bytes(pa.decompress(chunk, size, raw, asbytes=True))
        except (OSError, pa.ArrowException):
            return None

    # Arrow does not say how much of its buffer it filled, so find the smallest that will do.
    size = min(at_most, _LARGEST_CHUNK)
    if size and into(size - 1) is not None:
        size = bisect.bisect_left(range(size), True, key=lambda n: into(n) is not None)
    return into(size)
