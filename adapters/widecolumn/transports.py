"""Thrift's transports over a socket, with or without TLS: a stream, frames, and SASL's frames.

Each gathers a call in ``write``, sends it in ``flush``, and gives the reply in ``read``.
"""

from __future__ import annotations

import io
import re
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from sparkgraph.adapters.widecolumn import tls
from sparkgraph.adapters.widecolumn.kerberos import LEVELS, Context
from sparkgraph.adapters.widecolumn.security import Security
from sparkgraph.errors import StorageError

Address = tuple[str, int]

_MAX_FRAME = 1 << 30

#: How servers begin their answer to a client that does not speak their language.
_LANGUAGES = {
    rb"\x15\x03": "TLS. Pass tls=True, or ca_file= for a private authority",
    rb"HTTP/": "HTTP. For HBase, pass transport='http'",
    rb"[\x03\x04]\0\0": "Kerberos over SASL. Pass kerberos=True or keytab=, and no transport=",
}


class Stream:
    """Thrift's buffered transport: calls and replies follow each other with no framing."""

    def __init__(self, address: Address, timeout: float, security: Security) -> None:
        self.address, self.security, self.timeout = address, security, timeout
        self.gateway = "{}:{}".format(*address)
        self._request, self._has_answered = bytearray(), False
        self.sock: socket.socket | None = None

    def open(self) -> None:
        self.sock = socket.create_connection(self.address, self.timeout)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.security.tls:
            with self._socket() as plain:
                self.sock = self.security.tls.wrap(plain, self.address[0])

    def set_timeout(self, seconds: float) -> None:
        self.timeout = seconds
        if self.sock is not None:
            self.sock.settimeout(seconds)

    def is_open(self) -> bool:
        return self.sock is not None

    def close(self) -> None:
        sock, self.sock = self.sock, None
        if sock is not None:
            sock.close()

    @contextmanager
    def _socket(self) -> Iterator[socket.socket]:
        """TLS 1.3 refuses a client only after the handshake, so any first use may bring that."""
        if self.sock is None:
            raise ConnectionError("the connection was closed")
        try:
            yield self.sock
        except OSError as error:
            if not self._has_answered and (refusal := tls.refusal(error, self.gateway)):
                raise refusal from None
            raise

    def _recognise(self, answer: bytes) -> None:
        """Raise if a first answer shows that the gateway is secured in another way."""
        for start, language in _LANGUAGES.items():
            if re.match(start, answer):
                raise StorageError(f"The gateway at {self.gateway} speaks {language}.")

    def _send(self, data: bytes) -> None:
        with self._socket() as sock:
            sock.sendall(data)

    def _receive(self, most: int) -> bytes:
        with self._socket() as sock:
            data = sock.recv(most)
        if not data:
            raise ConnectionError("the connection was closed")
        if not self._has_answered:
            self._recognise(data)
            self._has_answered = True
        return data

    def write(self, data: bytes) -> None:
        self._request += data

    def flush(self) -> None:
        request, self._request = bytes(self._request), bytearray()
        self._call(request)

    def _call(self, request: bytes) -> None:
        self._send(request)

    def read(self, size: int) -> bytes:
        return self._receive(size)


class Messages(Stream):
    """The base of the transports that fetch each reply whole, into ``reply``."""

    reply: io.BytesIO

    def read(self, size: int) -> bytes:
        return self.reply.read(size)


class Frames(Messages):
    """Thrift's framed transport: each message has its length before it."""

    def _call(self, request: bytes) -> None:
        self.reply = io.BytesIO(self._exchange(request))

    def _exchange(self, request: bytes) -> bytes:
        self._send(len(request).to_bytes(4, "big") + request)
        if (size := int.from_bytes(self._exactly(4), "big")) > _MAX_FRAME:
            raise ConnectionError("the answer is no Thrift frame")
        return self._exactly(size)

    def _exactly(self, size: int) -> bytes:
        pieces = []
        while size:
            pieces.append(self._receive(min(size, 1 << 20)))
            size -= len(pieces[-1])
        return b"".join(pieces)


class Sasl(Frames):
    """Frames after a Kerberos login, by RFC 4752, with the strongest protection that is offered.

    thriftpy2's own SASL transport takes the server's word that the login is complete, and so
    would go on, unprotected, with a server that has proved nothing.
    """

    _START, _OK, _BAD, _ERROR, _COMPLETE = range(1, 6)

    def open(self) -> None:
        assert self.security.kerberos
        self.context = context = Context(self.security.kerberos, self.address[0])
        super().open()
        self._send(struct.pack(">BI", self._START, 6) + b"GSSAPI")
        token = context.token
        while not context.is_complete:
            token = context.step(self._negotiate(token))
        offer = context.unwrap(self._negotiate(token), encrypt=False)
        self.level = max((n for n in range(len(LEVELS)) if offer[0] >> n & 1), default=0)
        if self.level < LEVELS.index(context.login.qop):
            raise StorageError(
                f"The gateway at {self.gateway} offers only the protection {LEVELS[self.level]}, "
                f"and qop= asks for {context.login.qop}. Raise the gateway's, or lower qop=."
            )
        choice = bytes([1 << self.level]) + (b"\xff" if self.level else b"\0") * 3  # Largest size.
        self._negotiate(context.wrap(choice, encrypt=False), self._COMPLETE)

    def _recognise(self, answer: bytes) -> None:
        if answer[0] not in (self._BAD, self._ERROR):
            super()._recognise(answer)

    def _negotiate(self, token: bytes, expected: int = _OK) -> bytes:
        self._send(struct.pack(">BI", self._OK, len(token)) + token)
        status, size = struct.unpack(">BI", self._exactly(5))
        if status in (self._BAD, self._ERROR):
            said = self._exactly(min(size, 200)).decode(errors="replace")
            raise self.context.rejection(self.gateway, said)
        if status != expected:
            raise StorageError(
                f"The gateway at {self.gateway} did not go through a Kerberos login. Check the "
                "port, or leave Kerberos out."
            )
        return self._exactly(size)

    def _exchange(self, request: bytes) -> bytes:
        if not self.level:
            return super()._exchange(request)
        encrypt = LEVELS[self.level] == "auth-conf"
        return self.context.unwrap(super()._exchange(self.context.wrap(request, encrypt)), encrypt)
