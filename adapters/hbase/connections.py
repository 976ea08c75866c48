"""How to connect to a gateway: its transport and protocol, its security, or a user's factory."""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sparkgraph.adapters.hbase import wire
from sparkgraph.adapters.hbase.over_http import Http
from sparkgraph.adapters.widecolumn.machine import library
from sparkgraph.adapters.widecolumn.security import Security
from sparkgraph.adapters.widecolumn.transports import Address, Frames, Sasl, Stream
from sparkgraph.arguments import require_choice
from sparkgraph.errors import ArgumentError

Factory = Callable[..., Any]

_BUFFER_BYTES = 1 << 16


class Connector:
    """Makes happybase's connections, and refuses settings that no gateway could have."""

    def __init__(
        self,
        transport: str,
        protocol: str,
        security: Security,
        do_as: str | None,
        factory: Factory | str | None,
    ) -> None:
        require_choice("transport", transport, ("buffered", "framed", "http"))
        require_choice("protocol", protocol, ("binary", "compact"))
        self.transport, self.protocol, self.security = transport, protocol, security
        self.do_as, self.factory = do_as, _resolved(factory)
        login, is_http = security.kerberos, transport == "http"
        if self.factory and (security.tls or login or do_as):
            raise ArgumentError(
                "A connection_factory secures its connections by itself. Leave it out, or the "
                "options for TLS and Kerberos."
            )
        if login and transport == "framed":
            raise ArgumentError("No gateway with Kerberos is framed. Leave transport= out.")
        if is_http and protocol != "binary":
            raise ArgumentError("Over HTTP a gateway's protocol is binary. Leave protocol= out.")
        if is_http and login and login.qop != "auth" and not security.tls:
            raise ArgumentError(
                f"Over HTTP only TLS gives the protection {login.qop}. Pass tls=True or ca_file=."
            )
        if do_as is not None and not (is_http and re.fullmatch("[!-~]+", str(do_as))):
            raise ArgumentError("do_as must be a user's name in ASCII, with transport='http'.")

    def connect(self, address: Address, soon: float, timeout: float, greet: bool) -> Any:
        """An open connection. Opening and greeting may take ``soon`` seconds each."""
        if self.factory:
            encoding = {"transport": self.transport, "protocol": self.protocol}
            milliseconds = max(1, int(1000 * timeout))
            link = self.factory(host=address[0], port=address[1], timeout=milliseconds, **encoding)
        else:
            link = self._connection(address, soon)
        try:
            link.open()
            if greet:
                _set_timeout(link, soon)
                with suppress(wire.types().IllegalArgument):  # The gateway answers this by itself.
                    link.client.scannerClose(-1)
            _set_timeout(link, timeout)
        except BaseException:
            link.close()
            raise
        return link

    def _connection(self, address: Address, timeout: float) -> Any:
        """happybase has no security, so its connection is given another transport."""
        happybase = library("happybase", "hbase").connection
        link = happybase.Connection(*address, autoconnect=False)
        if self.transport == "http":
            link.transport = Http(address, timeout, self.security, self.do_as)
        else:
            plain = Frames if self.transport == "framed" else Stream
            kind = Sasl if self.security.kerberos else plain
            link.transport = kind(address, timeout, self.security)
        buffered = happybase.THRIFT_TRANSPORTS["buffered"](link.transport, _BUFFER_BYTES)
        protocol = happybase.THRIFT_PROTOCOLS[self.protocol](buffered, decode_response=False)
        link.client = type(link.client)(wire.types().Hbase, protocol)
        return link


def _set_timeout(link: Any, seconds: float) -> None:
    """A factory's transport may hide its socket, and then keeps the timeout that it was given."""
    if isinstance(link.transport, Stream):
        link.transport.set_timeout(seconds)
    elif (sock := getattr(link.transport, "sock", None)) is not None:
        sock.settimeout(seconds)


def _resolved(factory: Factory | str | None) -> Factory | None:
    try:
        found = pkgutil.resolve_name(factory) if isinstance(factory, str) else factory
    except (ImportError, AttributeError, ValueError) as error:
        raise ArgumentError(
            f"The connection_factory {factory!r} cannot be found: {error}."
        ) from None
    if found is not None and not callable(found):
        raise ArgumentError(
            "connection_factory must be a function, or name one as module:function."
        )
    return found
