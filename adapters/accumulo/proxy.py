"""Accumulo itself, through its Thrift proxy."""

from __future__ import annotations

import os
import re
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa

from sparkgraph.adapters.accumulo import definition
from sparkgraph.adapters.accumulo.definition import types
from sparkgraph.adapters.widecolumn.backend import Interrupted, Scan
from sparkgraph.adapters.widecolumn.cells import Cell, Key, as_bytes
from sparkgraph.adapters.widecolumn.gateways import (
    GREETING_SECONDS,
    RETRIES,
    TIMEOUT,
    Gateways,
    reason,
)
from sparkgraph.adapters.widecolumn.machine import library
from sparkgraph.adapters.widecolumn.secret import Secret
from sparkgraph.adapters.widecolumn.security import Security
from sparkgraph.adapters.widecolumn.transports import Address, Frames, Sasl
from sparkgraph.errors import ArgumentError, StorageError

_USER, _PASSWORD, _SECRET = "ACCUMULO_USER", "ACCUMULO_PASSWORD", "ACCUMULO_PROXY_SECRET"
_FIRST_PAGE = 256
_LATEST = 2**63 - 1
_TIME_FILTER = "org.apache.accumulo.core.iterators.user.TimestampFilter"

#: Just after the iterator that keeps a cell's newest version, which has 20.
_TIME_PRIORITY = 21

_HINTS = {
    "BAD_AUTHORIZATIONS": "Ask only for authorizations that the user has.",
    "BAD_CREDENTIALS": "Check the user and the password.",
    "PERMISSION_DENIED": "Grant the user that right.",
}


class IteratorSetting(NamedTuple):
    """An iterator for the tablet servers to run, such as a ``RegExFilter``."""

    priority: int
    name: str
    class_name: str
    options: Mapping[str, str] = {}


class _Absent(StorageError):
    """There is no such table, or there is one already."""


class AccumuloProxy(Gateways):
    """The proxies of one Accumulo. They must be framed and compact, as they are by default.

    Args:
        address: ``HOST:PORT``, with commas between several proxies.
        user, password: For a 1.x proxy; by default ``ACCUMULO_USER`` and ``ACCUMULO_PASSWORD``.
        secret: For a 2.x proxy, its shared secret; by default ``ACCUMULO_PROXY_SECRET``.
        timeout: The seconds that a call may take.
        retries: How often in a row a failed call is tried again.
        security: TLS and Kerberos, as for the formats. A Kerberos user needs no password.
    """

    scheme, default_port = "accumulo", 42424
    advice = "Check that this is the port of Accumulo's proxy, and that it is framed and compact."

    def __init__(
        self,
        address: str,
        *,
        user: str | None = None,
        password: str | None = None,
        secret: str | bytes | None = None,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        **security: Any,
    ) -> None:
        super().__init__(address, timeout, retries, Security("accumulo", **security))
        has_ticket = self.security.kerberos is not None
        if secret is None and password is None:
            password = None if has_ticket else os.environ.get(_PASSWORD) or None
            secret = None if user else os.environ.get(_SECRET) or None
        self._logs_in = not secret
        self.user = None if secret else user if has_ticket else user or os.environ.get(_USER)
        if secret and password:
            raise ArgumentError(
                f"There is both a password and a shared secret. Keep {_PASSWORD} for a 1.x "
                f"proxy, or {_SECRET} for a 2.x proxy."
            )
        if not (secret or has_ticket or (self.user and password)):
            raise ArgumentError(
                f"{_PASSWORD if self.user else _USER} is not set. Accumulo needs {_USER} with "
                f"{_PASSWORD} for a 1.x proxy, {_SECRET} for a 2.x proxy, or kerberos=True."
            )
        given = secret or password
        self._secret = Secret(given, _SECRET if secret else _PASSWORD) if given else None

    def _revealed(self) -> bytes:
        return self._secret.reveal() if self._secret else b""

    def _connect(self, address: Address, greet: bool) -> Any:
        library("thriftpy2", "accumulo")
        from sparkgraph.adapters.accumulo.wire import Link

        kind = Sasl if self.security.kerberos else Frames
        link = Link(kind(address, min(self.timeout, GREETING_SECONDS), self.security))
        try:
            link.transport.open()
            if greet:
                with suppress(types().NoScanner):  # The proxy answers this by itself.
                    link.call("closeScanner", "0-0-0-0-0")
            link.transport.set_timeout(self.timeout)
            link.token = self._log_in(link) if self._logs_in else self._revealed()
        except BaseException:
            link.close()
            raise
        return link

    def _log_in(self, link: Any) -> bytes:
        user = self.user or link.transport.context.user
        properties = {"password": self._revealed()} if self._secret else {}
        try:
            return bytes(link.call("login", user, properties))
        except types().Denied as error:
            said = self._scrubbed(reason(error))
        except library("thriftpy2.thrift", "accumulo").TApplicationException as error:
            said = "its log has the reason"
            if error.type == error.UNKNOWN_METHOD:
                said = f"it has no login, so it is a 2.x proxy and needs {_SECRET}"
        raise StorageError(f"{self} did not let the user {user} log in: {said}.")

    def _send(self, link: Any, name: str, *arguments: Any) -> Any:
        signed = name not in ("nextK", "closeScanner")
        return link.call(name, *[link.token] * signed, *arguments)

    def _scrubbed(self, text: str) -> str:
        """A proxy may quote what it was sent, or the part before a comma."""
        secret, token = self._revealed(), getattr(self._link, "token", b"")
        for each in filter(None, (token, secret, secret.partition(b",")[0])):
            text = re.sub(rf"(?<!\w){re.escape(each.decode(errors='replace'))}(?!\w)", "...", text)
        return text

    def _refusal(self, error: Exception, table: str) -> StorageError | None:
        kind = type(error).__name__
        if kind == "TApplicationException":
            return StorageError(
                f"{self} refused a call on the table {table}, and does not say why. Check the "
                "credentials: ACCUMULO_PROXY_SECRET is for a 2.x proxy, and a password for 1.x."
            )
        if kind not in ("Failed", "Denied", "NoTable", "TableExists", "Rejected", "NoScanner"):
            return None
        said = self._scrubbed(reason(error))[:500].rstrip(".")
        hint = "".join(f" {advice}" for code, advice in _HINTS.items() if code in said)
        text = f"{self} refused a call on the table {table}: {said}.{hint}"
        if kind == "NoScanner" or re.search("TimedOut|ScanTimedOut|TTransportException", said):
            return Interrupted(text)
        return _Absent(text) if kind in ("NoTable", "TableExists") else StorageError(text)

    def exists(self, table: str) -> bool:
        return bool(self._call(table, "tableExists", table))

    def create_table(self, table: str, families: Iterable[Key] = ()) -> None:
        if not self.exists(table):  # Whoever finishes a commit need not have the right to create.
            with suppress(_Absent):
                self._call(table, "createTable", table, True, definition.MILLISECONDS)

    def drop_table(self, table: str) -> None:
        if self.exists(table):
            with suppress(_Absent):
                self._call(table, "deleteTable", table)

    def add_splits(self, table: str, rows: Iterable[Key]) -> None:
        """End a tablet at each of these rows."""
        self._call(table, "addSplits", table, set(map(as_bytes, rows)))

    def boundaries(self, table: str) -> list[bytes]:
        return sorted(row + b"\0" for row in self._call(table, "listSplits", table, 2**31 - 1))

    def last_row(self, table: str, scan: Scan) -> bytes | None:
        if self.glance(table, scan.keys_only(page=1)) is None:
            return None  # The proxy has no way to say so.
        bounds = scan.start or None, True, scan.stop or None, False
        return bytes(self._call(table, "getMaxRow", table, scan.authorizations, *bounds))

    def pages(self, table: str, scan: Scan) -> Generator[pa.Table, None, None]:
        scanner = self._once(table, "createScanner", table, _options(scan))
        link, count, more = self._link, scan.page or _FIRST_PAGE, True
        with self._scanner(table, scanner, "closeScanner"):
            while more:
                page = self._next(link, table, scanner, count, scan)
                count, more = scan.next_page(count, page.entries), page.more
                yield page.entries

    def _next(self, link: Any, table: str, scanner: bytes, count: int, scan: Scan) -> Any:
        try:
            return self._fetch(link, table, "nextK", scanner, count)
        except StorageError as error:
            if "BAD_AUTHORIZATIONS" not in str(error):
                raise
            raise StorageError(f"{error} These were asked for: {scan.authorizations}.") from None

    def write(self, table: str, cells: pa.Table, timestamp: int | None = None) -> None:
        library("thriftpy2", "accumulo")
        from sparkgraph.adapters.accumulo.wire import updates

        self._call(table, "updateAndFlush", table, updates(cells, timestamp))

    def compare_and_set(self, table: str, cell: Cell, expected: bytes | None) -> bool:
        kinds = types()
        condition = kinds.Condition(kinds.Column(cell.family, cell.qualifier, b""), expected)
        update = kinds.Update(cell.family, cell.qualifier, value=cell.value)
        change = kinds.Conditional([condition], [update])

        def attempt() -> bool:
            status = self._once(table, "updateRowConditionally", table, cell.row, change)
            if status == definition.UNKNOWN:
                raise Interrupted(f"A tablet server of the table {table} did not answer.")
            if status not in (definition.ACCEPTED, definition.REJECTED):
                raise StorageError(f"A constraint of the table {self}/{table} refused a cell.")
            return bool(status == definition.ACCEPTED)

        return self.persist(attempt)


def _options(scan: Scan) -> Any:
    """An empty set of authorizations is sent too: without one, the proxy uses all the user's."""
    kinds = types()
    start, stop = (
        kinds.Key(k, b"", b"", b"", _LATEST) if k else None for k in (scan.start, scan.stop)
    )
    iterators = [kinds.Iterator(*each[:3], dict(each.options)) for each in scan.filter or ()]
    bounds = {"start": scan.since, "end": None if scan.until is None else scan.until - 1}
    if times := {name: f"LONG{time}" for name, time in bounds.items() if time is not None}:
        iterators.append(kinds.Iterator(_TIME_PRIORITY, "sparkgraphTime", _TIME_FILTER, times))
    columns = [kinds.Column(*column) for column in scan.columns]
    return kinds.Options(
        scan.authorizations, kinds.Range(start, True, stop, False), columns, iterators
    )
