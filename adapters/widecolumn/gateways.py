"""A store behind Thrift gateways: its location, and calls that survive a lost connection."""

from __future__ import annotations

import random
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.sql import SparkSession

from sparkgraph.adapters.widecolumn.backend import Backend, Interrupted
from sparkgraph.adapters.widecolumn.ranges import try_in_tasks
from sparkgraph.adapters.widecolumn.security import Security
from sparkgraph.adapters.widecolumn.transports import Address
from sparkgraph.arguments import require_count
from sparkgraph.errors import ArgumentError, SparkGraphError, StorageError

TIMEOUT = 60.0
RETRIES = 6

#: A wrong port or transport can look like a server that is thinking, but not for longer than this.
GREETING_SECONDS = 5.0


def refuse_credentials(location: str) -> None:
    if re.match(r"(?is)\s*(hbase|accumulo):.*@", location):
        raise ArgumentError(
            "A location must not hold a user or a password, since locations are shown in messages. "
            "For Accumulo, set ACCUMULO_USER and ACCUMULO_PASSWORD."
        )


def split_location(location: str) -> tuple[str, str | None]:
    """``scheme://hosts/table`` as ``scheme://hosts`` and the table, if it names one."""
    refuse_credentials(location)
    scheme, mark, rest = location.partition("://")
    hosts, _, table = rest.partition("/")
    return scheme + mark + hosts, table.rstrip("/") or None


class Gateways(Backend):
    """The base of the stores that are reached through any one of several equal Thrift gateways.

    Each connection starts at a random one.
    """

    scheme: str
    default_port: int

    #: What to check when no gateway answers.
    advice: str

    def __init__(self, address: str, timeout: float, retries: int, security: Security) -> None:
        refuse_credentials(f"{self.scheme}:{address}")
        hosts = address.removeprefix(f"{self.scheme}://").split(",")
        found = [re.fullmatch(r"([\w.-]+)(?::([0-9]{1,5}))?", each.strip()) for each in hosts]
        self.addresses = [(m[1], int(m[2] or self.default_port)) for m in found if m]
        if len(self.addresses) < len(hosts) or any(p > 65535 for _, p in self.addresses):
            raise ArgumentError(
                f"{address!r} is no address of a gateway. A location is "
                f"{self.scheme}://HOST:PORT/TABLE, with commas between several gateways."
            )
        if not (isinstance(timeout, int | float) and 0 < timeout < 1e6):
            raise ArgumentError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        require_count("retries", retries, least=0)
        self.timeout, self.retries, self.security = timeout, retries, security
        self._answered: set[Address] = set()  # Copies share it.
        self._last_tried: int | None = None
        self._link: Any = None

    def __str__(self) -> str:
        return f"{self.scheme}://" + ",".join(f"{host}:{port}" for host, port in self.addresses)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_link": None, "_last_tried": None}

    @abstractmethod
    def _connect(self, address: Address, greet: bool) -> Any:
        """Open a connection that has ``close``. With ``greet``, check that a trivial call works."""

    @abstractmethod
    def _send(self, link: Any, name: str, *arguments: Any) -> Any: ...

    @abstractmethod
    def _refusal(self, error: Exception, table: str) -> StorageError | None:
        """What an error means, if it is the server's own answer."""

    def check_executors(self, spark: SparkSession) -> None:
        def connect() -> None:
            with self.session() as store:
                store.exists("sparkgraph_probe")

        if self.security.is_per_machine:
            try_in_tasks(spark, connect)

    def close(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            with suppress(Exception):
                link.close()

    def _linked(self) -> Any:
        count = len(self.addresses)
        failures: list[str] = []
        self._last_tried = (
            random.SystemRandom().randrange(count) if self._last_tried is None else self._last_tried
        )
        while self._link is None and len(failures) < count:
            self._last_tried += 1
            host, port = address = self.addresses[self._last_tried % count]
            try:
                self._link = self._connect(address, address not in self._answered)
                self._answered.add(address)
            except Interrupted as error:
                raise error if self._answered else StorageError(str(error)) from None
            except SparkGraphError:
                raise
            except Exception as error:
                failures.append(f"{host}:{port} ({reason(error)})")
        if self._link is None:
            text = f"No {self.scheme} gateway answers at {' or '.join(failures)}. {self.advice}"
            text += f" {self.security.advice}"
            raise Interrupted(text) if self._answered else StorageError(text)
        return self._link

    def _once(self, table: str, name: str, *arguments: Any) -> Any:
        """Make a call one time. A failure that another try may mend is an ``Interrupted``."""
        link = self._linked()
        try:
            return self._send(link, name, *arguments)
        except SparkGraphError:
            self.close()
            raise
        except Exception as error:
            failure = self._refusal(error, table)
            if failure is None:
                self.close()
                late = f" after {self.timeout:g} s; raise timeout= if the server needs longer"
                late *= isinstance(error, TimeoutError)
                failure = Interrupted(f"{name} on the table {table} failed: {reason(error)}{late}.")
        except BaseException:
            self.close()  # Its reply would be taken for that of the next call.
            raise
        raise failure  # Out here it has no context, which could quote a secret.

    def _call(self, table: str, name: str, *arguments: Any) -> Any:
        """Make a call, and try it again after passing faults."""
        return self.persist(lambda: self._once(table, name, *arguments))

    @contextmanager
    def _scanner(self, table: str, scanner: Any, closer: str) -> Iterator[None]:
        """A context that closes a scanner, unless the connection that opened it was lost."""
        link = self._link
        try:
            yield
        finally:
            if self._link is link:
                with suppress(StorageError):
                    self._once(table, closer, scanner)

    def _fetch(self, link: Any, table: str, name: str, *arguments: Any) -> Any:
        """A scanner's next page. Another gateway could know another scanner by its number."""
        if self._link is not link:
            raise Interrupted(f"The connection of a scan of the table {table} was lost.")
        return self._once(table, name, *arguments)


def reason(error: Exception) -> str:
    """The first line of an error. Thrift's own may hold bytes, and then cannot be printed."""
    text = getattr(error, "message", None) or getattr(error, "msg", None) or str(error)
    text = text.decode(errors="replace") if isinstance(text, bytes) else str(text)
    first = next(iter(text.strip().splitlines()), "") or type(error).__name__
    return "the connection was closed" if "read 0 bytes" in first else first
