"""A table together with those that its commits use."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from pyspark.sql import SparkSession

from sparkgraph.adapters.widecolumn.backend import Backend
from sparkgraph.adapters.widecolumn.control import CONTROL_TABLE, Control
from sparkgraph.adapters.widecolumn.protocol import Protocol
from sparkgraph.adapters.widecolumn.staging import STAGING_TABLE
from sparkgraph.errors import ArgumentError
from sparkgraph.io.recovery import Recovery
from sparkgraph.session.activity import activity


@dataclass(frozen=True)
class Table:
    """A store's table, with the names of the control and staging tables that commits to it use."""

    store: Backend
    name: str
    control: str
    staging: str

    @staticmethod
    def of(store: Backend, name: str, control: str | None, staging: str | None) -> Table:
        """Check the names. By default the other two tables lie in the first one's namespace."""
        name = store.table_name(name)
        control = store.table_name(control or store.beside(name, CONTROL_TABLE))
        staging = store.table_name(staging or store.beside(name, STAGING_TABLE))
        if name in (control, staging):
            raise ArgumentError(f"The table {name} is for commits. Keep the graph in another.")
        return Table(store, name, control, staging)

    def __str__(self) -> str:
        return f"{self.store}/{self.name}"

    def protocol(self, session: Backend, spark: SparkSession | None = None) -> Protocol:
        return Protocol(Control(session, self.control), spark)

    def recover(self, spark: SparkSession | None, lease: float) -> Recovery:
        described = nullcontext() if spark is None else activity(spark, "recover")
        with described, self.store.session() as store:
            return self.protocol(store, spark).recover([self.name], self.staging, lease)


def named_table(given: str | None, conf: Mapping[str, Any], key: str, example: str) -> str:
    """The table that a location or a configuration names."""
    configured = conf.get(key)
    if given and configured and given != configured:
        raise ArgumentError(f"The location names the table {given}, but {key} is {configured}.")
    if not (name := given or configured):
        raise ArgumentError(f"No table is named. Set {key} in conf=, or pass {example}.")
    return str(name)


def refuse_options(owner: object, unknown: Mapping[str, Any]) -> None:
    """Raise for unknown options. Only their names are shown, since a value may be a secret."""
    if unknown:
        raise ArgumentError(f"{type(owner).__name__} has no option {', '.join(unknown)}.")
