"""HBase behind its Thrift gateways, over happybase's connections."""

from __future__ import annotations

import re
import time
from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.adapters.hbase import wire
from sparkgraph.adapters.hbase.connections import Connector, Factory
from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.backend import Interrupted, Scan
from sparkgraph.adapters.widecolumn.cells import Cell, Column, Key, as_bytes
from sparkgraph.adapters.widecolumn.gateways import (
    GREETING_SECONDS,
    RETRIES,
    TIMEOUT,
    Gateways,
    reason,
)
from sparkgraph.adapters.widecolumn.security import Security
from sparkgraph.adapters.widecolumn.transports import Address
from sparkgraph.errors import ArgumentError, StorageError

#: The most cells in one result, so that a page of wide rows stays small.
PIECE = 256

_FIRST_PAGE = 64
_PASSING = re.compile(
    "UnknownScanner|ScannerTimeout|ScannerReset|OutOfOrderScanner|LeaseException|RetriesExhausted"
    "|NotServingRegion|RegionTooBusy|CallTimeout|SocketTimeout|CallQueueTooBig|PleaseHold"
)
#: The gateway has let go of an idle scanner, or of its own connection to HBase. Fetching pages does
#: not count as using that connection, so every long scan loses it, mostly as an internal error.
_EXPIRED = re.compile(
    "scanner ID is invalid|LocalConnectionClosed|StoppedRpcClient"
    "|Internal error processing scannerGetList"
)
_LASTING = re.compile("TableNotFound|TableNotEnabled|NoSuchColumnFamily|AccessDenied|DoNotRetry")


def quote(value: Key) -> bytes:
    """Any text or bytes as one argument of a filter: ``b"PrefixFilter(%s)" % quote(prefix)``."""
    return b"'" + as_bytes(value).replace(b"'", b"''") + b"'"


class HBase(Gateways):
    """The gateways of one HBase.

    Args:
        address: ``HOST:PORT``, with commas between several gateways.
        transport: ``"buffered"``, ``"framed"`` or ``"http"``, as the gateways are set up.
        protocol: ``"binary"`` or ``"compact"``, likewise.
        timeout: The seconds that a call may take.
        retries: How often in a row a failed call is tried again.
        connection_factory: A function, or ``module:function``, to call in place of
            ``happybase.Connection``, with ``host``, ``port``, ``timeout`` (in milliseconds),
            ``transport`` and ``protocol``.
        do_as: Over HTTP, a user for the gateway to act as.
        security: TLS and Kerberos, as for the formats.
    """

    scheme, default_port, separator, keeps_versions = "hbase", 9090, ":", True

    def __init__(
        self,
        address: str,
        *,
        transport: str = "buffered",
        protocol: str = "binary",
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        connection_factory: Factory | str | None = None,
        do_as: str | None = None,
        **security: Any,
    ) -> None:
        secured = Security("HTTP" if transport == "http" else "hbase", **security)
        super().__init__(address, timeout, retries, secured)
        self.connector = Connector(transport, protocol, secured, do_as, connection_factory)
        self.advice = (
            "Check that this is the port of HBase's Thrift gateway, and that the gateway has the "
            f"transport {transport!r} and the protocol {protocol!r}; transport= and protocol= "
            "choose others."
        )

    def table_name(self, name: str) -> str:
        if not re.fullmatch(r"(\w+:)?\w[\w.-]*", name):
            raise ArgumentError(
                f"{name!r} is no table name. Use letters, digits and _.-, and a colon after a "
                "namespace."
            )
        return name.removeprefix("default:")

    def _connect(self, address: Address, greet: bool) -> Any:
        soon = min(self.timeout, GREETING_SECONDS)
        return self.connector.connect(address, soon, self.timeout, greet)

    def _send(self, link: Any, name: str, *arguments: Any) -> Any:
        client = wire.scanning(link.client) if name == "scannerGetList" else link.client
        return getattr(client, name)(*arguments)

    def _refusal(self, error: Exception, table: str) -> StorageError | None:
        kind, said = type(error).__name__, reason(error)[:500]
        if kind not in ("IOError", "IllegalArgument", "AlreadyExists", "TApplicationException"):
            return None
        text = f"{self} refused a call on the table {table}: {kind}: {said.rstrip('.')}."
        passing = _EXPIRED.search(said) or (_PASSING.search(said) and not _LASTING.search(said))
        return Interrupted(text) if passing else StorageError(text)

    def _tolerating(self, pattern: str, table: str, name: str, *arguments: Any) -> Any:
        """A call on a table, which gives None where the server's refusal matches a pattern."""
        try:
            return self._call(table, name, table.encode(), *arguments)
        except StorageError as error:
            if not re.search(rf"\b(?:{pattern})(?:Exception)?:", str(error)):
                raise
            return None

    def exists(self, table: str) -> bool:
        """A table that is not enabled is waited for, as another job may be creating it."""
        deadline = time.monotonic() + GREETING_SECONDS
        while (enabled := self._tolerating("TableNotFound", table, "isTableEnabled")) is False:
            if time.monotonic() > deadline:
                raise StorageError(f"The table {self}/{table} is disabled. Enable it.")
            time.sleep(0.1)
        return bool(enabled)

    def families(self, table: str) -> set[bytes] | None:
        found = self._tolerating("AccessDenied", table, "getColumnDescriptors")
        return None if found is None else {name.removesuffix(b":") for name in found}

    def create_table(self, table: str, families: Iterable[Key] = ()) -> None:
        """The families get the settings that HBase's shell would give them."""
        usual = {"maxVersions": 1, "bloomFilterType": "ROW", "blockCacheEnabled": True}
        described = [wire.types().ColumnDescriptor(as_bytes(f) + b":", **usual) for f in families]
        self._tolerating("AlreadyExists|TableExists", table, "createTable", described)
        deadline = time.monotonic() + self.timeout
        while not self._tolerating("TableNotFound", table, "isTableEnabled"):
            if time.monotonic() > deadline:
                raise StorageError(f"The table {self}/{table} did not become ready.")
            time.sleep(0.1)

    def drop_table(self, table: str) -> None:
        if self._tolerating("TableNotFound", table, "isTableEnabled") is not None:
            self._tolerating("TableNotFound|TableNotEnabled", table, "disableTable")
            self._tolerating("TableNotFound|java.io.IO", table, "deleteTable")

    def boundaries(self, table: str) -> list[bytes]:
        regions = self._call(table, "getTableRegions", table.encode())
        return sorted({region.startKey for region in regions} - {b""})

    def last_row(self, table: str, scan: Scan) -> bytes | None:
        keys = b"FirstKeyOnlyFilter() AND KeyOnlyFilter()"
        spec = wire.scan(
            False, startRow=scan.stop or None, filterString=keys, reversed=True, caching=2
        )

        def fetch() -> list[Any]:
            scanner = self._once(table, "scannerOpenWithScan", table.encode(), spec, {})
            with self._scanner(table, scanner, "scannerClose"):
                return list(self._once(table, "scannerGetList", scanner, 2))

        rows = [result.row for result in self.persist(fetch)]
        return next((row for row in rows if row != scan.stop and row >= scan.start), None)

    def thinned(self, scan: Scan, family: bytes, qualifiers: bool, values: bool) -> Scan:
        if scan.filter or scan.since:
            return scan
        filters = [
            b"FirstKeyOnlyFilter()",
            b"FamilyFilter(!=, %s)" % quote(b"binary:" + family),
            *[rb"QualifierFilter(!=, 'regexstring:\A(0|-?[1-9][0-9]{0,17})\z')"] * qualifiers,
            *[b"ValueFilter(!=, 'binary:')"] * values,
        ]
        return replace(scan, filter=b" OR ".join(filters), piece=scan.piece or PIECE)

    def pages(self, table: str, scan: Scan) -> Generator[pa.Table, None, None]:
        spec = wire.scan(
            scan.cache_blocks,
            startRow=scan.start or None,
            stopRow=scan.stop or None,
            timestamp=scan.until,
            columns=list(map(bytes, scan.columns)) or None,
            caching=scan.page,
            filterString=scan.filter,
            # A filter on whole rows cannot be given pieces of them.
            batchSize=scan.piece or (None if scan.filter else PIECE),
        )
        scanner, link = self._open_scanner(table, spec), self._link
        count = scan.page or _FIRST_PAGE
        with self._scanner(table, scanner, "scannerClose"):
            # Only an empty page is the end. A short one is not.
            while (page := self._page(link, table, scanner, count)) is not None:
                count = scan.next_page(count, page)
                if scan.since:  # The gateway has no field for it.
                    page = page.filter(pc.greater_equal(page["timestamp"], scan.since))
                yield page

    @wire.uncollected()
    def _page(self, link: Any, table: str, scanner: int, count: int) -> pa.Table | None:
        results = self._fetch(link, table, "scannerGetList", scanner, count)
        return wire.cells(results) if results else None

    def _open_scanner(self, table: str, spec: Any) -> int:
        try:
            return int(self._once(table, "scannerOpenWithScan", table.encode(), spec, {}))
        except StorageError as error:
            if not spec.filterString or "TApplicationException" not in str(error):
                raise
        raise ArgumentError(
            f"HBase cannot parse the filter {bulk.shown(spec.filterString)}. Check its names and "
            "parentheses, and put each value through quote()."
        )

    @wire.uncollected()
    def write(self, table: str, cells: pa.Table, timestamp: int | None = None) -> None:
        types, cells = wire.types(), cells.sort_by("row")
        names = pc.binary_join_element_wise(cells["family"], cells["qualifier"], pa.scalar(b":"))
        fields = (cells["value"].is_null(), names, cells["value"])
        mutations = list(map(types.Mutation, *(each.to_numpy().tolist() for each in fields)))
        rows = [types.BatchMutation(row, mutations[span]) for row, span in bulk.row_spans(cells)]
        if timestamp is None:
            self._call(table, "mutateRows", table.encode(), rows, {})
        else:
            self._call(table, "mutateRowsTs", table.encode(), rows, timestamp, {})

    def compare_and_set(self, table: str, cell: Cell, expected: bytes | None) -> bool:
        column = bytes(Column(cell.family, cell.qualifier))
        put = wire.types().Mutation(False, column, cell.value)
        arguments = table.encode(), cell.row, column, expected, put
        return bool(self._call(table, "checkAndPut", *arguments, {}))
