"""A connection to the proxy: Thrift's compact protocol, in frames.

thriftpy2 does that protocol in Python, a method call for each byte, at a tenth of the proxy's
speed. So the two messages that hold cells are read and written here, and it does all the others.
"""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from thriftpy2.protocol.compact import TCompactProtocol
from thriftpy2.thrift import TClient

from sparkgraph.adapters.accumulo.definition import types
from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.transports import Frames

_SHORT = [bytes([n]) for n in range(128)]

# A field's first byte: the step from the previous field's number, and the type.
_NEXT_BYTES, _NEXT_LONG, _NEXT_LIST, _NEXT_TRUE = 0x18, 0x16, 0x19, 0x11


class Link:
    """Calls over a transport. ``token`` is what the proxy knows the caller by."""

    def __init__(self, transport: Frames) -> None:
        self.transport, self.token = transport, b""

    def call(self, name: str, *arguments: Any) -> Any:
        client = TClient(types().Proxy, _Protocol(self.transport, decode_response=False))
        return getattr(client, name)(*arguments)

    def close(self) -> None:
        self.transport.close()


class _Protocol(TCompactProtocol):
    def read_struct(self, value: Any) -> None:
        if type(value) is not types().Page:
            super().read_struct(value)
            return
        reply = self.trans.reply
        value.entries, value.more, end = read_page(reply.getvalue(), reply.tell())
        reply.seek(end)

    def write_struct(self, value: Any) -> None:
        if type(value) is not types().Proxy.updateAndFlush_args:
            super().write_struct(value)
            return
        leading = b"".join(b"\x18" + _sized(each) for each in (value.pass_, value.table.encode()))
        self.trans.write(leading + b"\x1b" + value.rows + b"\0")


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes(digits) + _SHORT[number]


def _sized(data: bytes) -> bytes:
    size = len(data)
    return (_SHORT[size] if size < 128 else _varint(size)) + data


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        if data[at] < 128:
            return number, at + 1
        at, shift = at + 1, shift + 7


def updates(cells: pa.Table, timestamp: int | None) -> bytes:
    """Some cells as a map from each row to its list of ``Update``."""
    cells = cells.sort_by("row")
    put, delete = b"\x28", b"\x31\0"
    if timestamp is not None:
        time = b"\x16" + _varint((timestamp << 1) ^ (timestamp >> 63))
        put, delete = time + b"\x18", time + b"\x21\0"
    names = ("family", "qualifier", "visibility", "value")
    encoded = [
        b"\x18%b\x18%b\x18%b%b"
        % (
            _sized(family),
            _sized(qualifier),
            _sized(label),
            delete if value is None else put + _sized(value) + b"\0",
        )
        for family, qualifier, label, value in zip(
            *(cells[name].to_numpy().tolist() for name in names), strict=True
        )
    ]
    rows = []
    for row, span in bulk.row_spans(cells):
        count = span.stop - span.start
        heading = bytes([count << 4 | 12]) if count < 15 else b"\xfc" + _varint(count)
        rows.append(_sized(row) + heading + b"".join(encoded[span]))
    return _varint(len(rows)) + b"\x89" * bool(rows) + b"".join(rows)


def read_page(data: bytes, at: int) -> tuple[pa.Table, bool, int]:
    """The ``Page`` that starts at a position: its cells, whether more follow, and its end."""
    if data[at] != _NEXT_LIST:
        raise ValueError("a page has no list of cells")
    count, at = data[at + 1] >> 4, at + 2
    if count == 15:
        count, at = _read_varint(data, at)
    parts: list[bytes] = []
    times: list[int] = []
    keep, spelt, time = parts.append, b"\xff", 0
    for _ in range(count):
        at += 1  # The key begins.
        for part in (0, 1, 2, 3, 4):
            if part == 4:
                if not data.startswith(spelt, at):  # Neighbours often share their timestamp.
                    if data[at] != _NEXT_LONG:
                        raise ValueError("a key has no timestamp")
                    number, end = _read_varint(data, at + 1)
                    spelt, time = data[at : end + 1], (number >> 1) ^ -(number & 1)
                times.append(time)
                at += len(spelt)
            if data[at] != _NEXT_BYTES:
                raise ValueError("a cell lacks a part")
            size = data[at + 1]
            at += 2
            if size > 127:
                size, at = _read_varint(data, at - 1)
            keep(data[at : at + size])
            at += size
        at += 1  # The entry ends.
    names = ("row", "family", "qualifier", "visibility", "value")
    columns = {name: parts[index::5] for index, name in enumerate(names)}
    if data[at] not in (_NEXT_TRUE, _NEXT_TRUE + 1) or data[at + 1]:
        raise ValueError("a page does not say whether it is the last")
    return bulk.make(count, **columns, timestamp=times), data[at] == _NEXT_TRUE, at + 2
