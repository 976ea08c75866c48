"""Accumulo's four formats, under Giraph's names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pyspark.sql import SparkSession

from sparkgraph.adapters.accumulo.embedded import SCHEME, EmbeddedStore
from sparkgraph.adapters.accumulo.proxy import AccumuloProxy, IteratorSetting
from sparkgraph.adapters.widecolumn.backend import Backend, Scan
from sparkgraph.adapters.widecolumn.cells import as_bytes
from sparkgraph.adapters.widecolumn.gateways import TIMEOUT, split_location
from sparkgraph.adapters.widecolumn.inputs import TableEdgeInput, TableVertexInput
from sparkgraph.adapters.widecolumn.outputs import TableEdgeOutput, TableVertexOutput
from sparkgraph.adapters.widecolumn.security import take_security
from sparkgraph.adapters.widecolumn.table import named_table
from sparkgraph.adapters.widecolumn.visibility import Authorizations
from sparkgraph.errors import ArgumentError
from sparkgraph.io.commit.target import LEASE_SECONDS
from sparkgraph.io.recovery import Recovery

INPUT_TABLE, OUTPUT_TABLE = "INPUT_TABLE", "OUTPUT_TABLE"


class OnAccumulo:
    """A format at ``accumulo://HOST:PORT/TABLE`` or ``embedded://FILE/TABLE``.

    With a ``backend``, the location is the table's name alone. ``conf`` can name the table
    instead. ``timeout``, ``retries``, TLS and Kerberos are those of :class:`AccumuloProxy`.
    """

    table_key: str

    def __init__(
        self,
        location: str | None = None,
        *scan: Scan,
        backend: Backend | None = None,
        conf: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        retries: int | None = None,
        **options: Any,
    ) -> None:
        limits = {"timeout": timeout, "retries": retries}
        given = {name: value for name, value in limits.items() if value is not None}
        security = take_security(options)
        if backend is None:
            backend, location = _locate(location or "", given, security)
        elif "://" in (location or "") or given or security:
            raise ArgumentError(
                "A backend has its own address, timeout, retries and security. Pass it with a "
                "table's name."
            )
        conf = {} if conf is None else conf
        table = named_table(location, conf, self.table_key, "accumulo://HOST:PORT/TABLE")
        super().__init__(backend, table, *scan, **options)  # type: ignore[call-arg]


def _locate(
    location: str, limits: dict[str, Any], security: dict[str, Any]
) -> tuple[Backend, str | None]:
    path, _, name = location.removeprefix(SCHEME).rpartition("/")
    if location.startswith(SCHEME) and path:
        if security:
            raise ArgumentError(f"An embedded store is a file, and has no {next(iter(security))}=.")
        return EmbeddedStore(path, timeout=limits.get("timeout", TIMEOUT)), name
    if not location.startswith("accumulo://"):
        raise ArgumentError(
            "The location names no store. Pass accumulo://HOST:PORT/TABLE, embedded://FILE/TABLE, "
            "or a table's name and backend=."
        )
    address, table = split_location(location)
    return AccumuloProxy(address, **limits, **security), table


class AccumuloInput(OnAccumulo):
    """The base of Accumulo's inputs.

    Without ``authorizations``, only unlabelled cells are seen. The tablet servers run
    ``iterators``.
    """

    table_key = INPUT_TABLE

    def __init__(
        self,
        location: str | None = None,
        *,
        authorizations: Iterable[str | bytes] | str | None = None,
        iterators: Sequence[IteratorSetting] = (),
        **options: Any,
    ) -> None:
        self.authorizations = Authorizations.of(authorizations)
        settings = tuple(IteratorSetting(*each) for each in iterators)
        scan = Scan(filter=settings, authorizations=self.authorizations)
        super().__init__(location, scan, **options)

    def _notes(self) -> list[str]:
        seen = f"Authorizations: {self.authorizations}. Labels do not follow the data that is read."
        none = "Authorizations: none, so only unlabelled cells are read."
        return [*super()._notes(), seen if self.authorizations else none]  # type: ignore[misc]


class AccumuloOutput(OnAccumulo):
    """Every cell gets the label ``visibility``, which must be given, if only as ``""``.

    Overwriting removes the cells that have this label, and those that ``authorizations`` can see.
    """

    table_key = OUTPUT_TABLE

    def __init__(
        self,
        location: str | None = None,
        *,
        visibility: str | bytes | None = None,
        authorizations: Iterable[str | bytes] | str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(location, **options)
        if visibility is None:
            raise ArgumentError(
                "An output to Accumulo needs its cells' label in visibility=, since a result does "
                "not inherit the labels of its input. The empty one lets every reader see them."
            )
        self.visibility = as_bytes(visibility)
        self.authorizations: frozenset[bytes] = Authorizations.of(authorizations)
        Authorizations().can_see(visibility)


class AccumuloVertexInputFormat(AccumuloInput, TableVertexInput):
    """A vertex for each row, with its columns and its out-edges.

    For another layout, set ``schema`` and override ``map_row``, which gets a whole ``Row``.
    """


class AccumuloEdgeInputFormat(AccumuloInput, TableEdgeInput):
    """The edges of a table with a row per vertex, whose vertices come along, or a row per edge."""


class AccumuloVertexOutputFormat(AccumuloOutput, TableVertexOutput):
    """A row for each vertex. Given a graph, it writes the out-edges too.

    For another layout, set ``columns`` and override ``map_record``, which returns a ``Put``.
    """


class AccumuloEdgeOutputFormat(AccumuloOutput, TableEdgeOutput):
    """Edges, as cells in the rows of their sources or as a row each."""


def recover(
    spark: SparkSession | None, location: str, *, lease: float = LEASE_SECONDS, **options: Any
) -> Recovery:
    """Finish a commit that was decided on a table, and remove what dead jobs staged.

    A job is dead after ``lease`` seconds of silence. ``options`` are those of the job's output,
    but the label is known. Without a session, this process does the copying.
    """
    output = AccumuloVertexOutputFormat(location, **{"visibility": "", **options})
    return output.table.recover(spark, lease)
