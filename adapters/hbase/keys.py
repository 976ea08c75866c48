"""The keys of ``TableInputFormat``, ``TableOutputFormat`` and ``hbase-site.xml``, as options."""

from __future__ import annotations

import re
from typing import Any

from sparkgraph.adapters.giraph_keys import Configuration, boolean, setting
from sparkgraph.errors import ArgumentError

PREFIX = "hbase.mapreduce."
INPUT_TABLE = PREFIX + "inputtable"
OUTPUT_TABLE = "hbase.mapred.outputtable"


def binary(text: str) -> bytes:
    """A key as HBase's shell prints it, with ``\\xNN`` for a byte."""
    return re.sub(rb"\\x([0-9A-Fa-f]{2})", lambda m: bytes([int(m[1], 16)]), text.encode())


def _one(text: str) -> None:
    if int(text) != 1:
        raise ValueError("the gateway gives one version of a cell")


def _no_scan(text: str) -> None:
    raise ValueError("a serialized Scan cannot be sent to a gateway; use the scan.* keys")


#: Each key's option, if it has one, and how it is read.
_KEYS: dict[str, tuple[str | None, Any]] = {
    "inputtable": (None, str),
    "inputtable.shufflemaps": (None, boolean),
    "scan": (None, _no_scan),
    "scan.batchsize": ("piece", int),
    "scan.cacheblocks": ("cache_blocks", boolean),
    "scan.cachedrows": ("page", int),
    "scan.column.family": ("families", lambda text: re.findall(r"[^,\s]+", text)),
    "scan.columns": ("columns", lambda text: list(map(binary, text.split()))),
    "scan.maxversions": (None, _one),
    "scan.row.start": ("start_row", binary),
    "scan.row.stop": ("stop_row", binary),
    "scan.timerange.end": ("until", int),
    "scan.timerange.start": ("since", int),
    "scan.timestamp": ("timestamp", int),
}


def scan_options(conf: Configuration, given: dict[str, Any]) -> dict[str, Any]:
    """The given options, and those that a configuration sets. Other programs' keys are ignored."""
    for key in conf:
        if key.startswith(PREFIX) and key.removeprefix(PREFIX) not in _KEYS:
            known = ", ".join(each for each in _KEYS if each != "scan")
            raise ArgumentError(f"{key} cannot be honoured. After {PREFIX} can come: {known}.")
    read = {name: setting(conf, PREFIX + key, reader) for key, (name, reader) in _KEYS.items()}
    found = {name: value for name, value in read.items() if name and value is not None}
    if families := found.pop("families", None):
        found["columns"] = [*found.get("columns", ()), *families]
    if (exactly := found.pop("timestamp", None)) is not None:
        if found.keys() & {"since", "until"}:
            raise ArgumentError(f"Set {PREFIX}scan.timestamp or a time range, not both.")
        found |= {"since": exactly, "until": exactly + 1}
    if twice := [name for name in found if given.get(name) is not None]:
        raise ArgumentError(f"{twice[0]}= is also set by a key in conf=. Leave one out.")
    return given | found


def gateway_options(conf: Configuration) -> dict[str, Any]:
    """The options that fit a gateway which was started with this configuration.

    A gateway to a cluster with Kerberos asks for no login itself, unless it has a protection level
    or speaks HTTP. Only over HTTP does it have TLS.
    """

    def text(key: str) -> str | None:
        return setting(conf, f"hbase.{key}", str.strip) or None

    found: dict[str, Any] = {"qop": text("thrift.security.qop")}
    has_login, service = bool(found["qop"]), text("thrift.kerberos.principal")
    if setting(conf, "hbase.regionserver.thrift.http", boolean):
        found = {
            "transport": "http",
            "tls": setting(conf, "hbase.thrift.ssl.enabled", boolean) or None,
        }
        has_login = (text("security.authentication") or "").lower() == "kerberos"
        service = text("thrift.spnego.principal") or service
    if has_login:
        found |= {"kerberos": True, "service": service, "keytab": text("client.keytab.file")}
        found["principal"] = text("client.keytab.principal")
    return {name: value for name, value in found.items() if value is not None}
