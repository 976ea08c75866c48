"""The bytes of Hadoop's Writable types, in both directions."""

from __future__ import annotations

import struct
from typing import Any

_FIXED = {
    "long": struct.Struct(">q"),
    "int": struct.Struct(">i"),
    "double": struct.Struct(">d"),
    "float": struct.Struct(">f"),
    "boolean": struct.Struct(">?"),
}

#: LongWritable, IntWritable, DoubleWritable, FloatWritable, BooleanWritable, Text, NullWritable.
KINDS = (*_FIXED, "string", "null")


def encode(kind: str, value: Any) -> bytes:
    """A value as a Writable of one of the :data:`KINDS` writes it."""
    if kind == "null":
        return b""
    if kind != "string":
        return _FIXED[kind].pack(value)
    text: bytes = value.encode()
    if len(text) < 128:
        return bytes([len(text)]) + text
    # A longer count is a byte that gives its width, as -113 for one and so on down, then itself.
    width = (len(text).bit_length() + 7) // 8
    return bytes([144 - width]) + len(text).to_bytes(width, "big") + text


def decode(kind: str, data: bytes, offset: int = 0) -> tuple[Any, int]:
    """The value at ``offset``, and the offset after it. Raises ``ValueError`` if there is none."""
    if kind == "null":
        return None, offset
    if kind != "string":
        field = _take(data, offset, _FIXED[kind].size, kind)
        return _FIXED[kind].unpack(field)[0], offset + len(field)
    size, offset = _take(data, offset, 1, kind)[0], offset + 1
    if size >= 128:
        width = 144 - size
        if not 1 <= width <= 4:
            raise ValueError("its bytes do not start with a string's length")
        size, offset = int.from_bytes(_take(data, offset, width, kind), "big"), offset + width
    return _take(data, offset, size, kind).decode(), offset + size


def _take(data: bytes, offset: int, size: int, kind: str) -> bytes:
    if offset + size > len(data):
        raise ValueError(f"it has too few bytes for a {kind}")
    return data[offset : offset + size]
