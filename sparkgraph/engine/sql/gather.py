"""The gather of a Column program: from each vertex's state and message to its next state."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.engine.sql.plan import Names, RowPlan, comparable
from sparkgraph.engine.state.store import Store
from sparkgraph.session import jvm
from sparkgraph.session.expressions import blank
from sparkgraph.values.conversion import column

#: In the names of the steps that call Python, such as BatchEvalPython. A false match costs time.
_CALLS_PYTHON = re.compile(r"Python|UDF")


def calls_python(frame: DataFrame) -> bool:
    """Whether any step of a frame runs Python, as a UDF does."""
    return bool(_CALLS_PYTHON.search(jvm.physical_plan(frame)))


class Gather:
    """Evaluates ``gather`` and ``changed`` for the vertices that gather, and for no others."""

    def __init__(self, plan: RowPlan) -> None:
        self._plan = plan
        self._missing = F.col("id").isNull() if plan.sends_to_ids else F.lit(False)
        receives = F.lit(True) if plan.all_active else F.col("has_message").isNotNull()
        self._gathers = ~self._missing & receives
        self._new = [F.col("*")] + [
            F.when(self._gathers, value).otherwise(column(Names.state(n))).alias(Names.new(n))
            for n, value in plan.gather.items()
        ]
        #: The columns of the next state, by the types of the last.
        self._columns: dict[str, list[Column]] = {}
        #: Known after the first superstep. It does not matter where every row gathers.
        self._calls_python = False if plan.all_active and not plan.sends_to_ids else None

    def apply(self, joined: DataFrame, fixed: Sequence[str], store: Store) -> DataFrame:
        """The next state, from the last one joined with its messages. ``store`` may back it."""
        if not self._calls_python:
            if self._calls_python is None:
                tried = self._updated(blank(joined.sparkSession, joined.schema), fixed)
                self._calls_python = calls_python(tried)
            if not self._calls_python:
                return self._updated(joined, fixed)
        # Spark calls a Python UDF for every row, whatever F.when says, so the rows are parted.
        # They are stored first, since both parts must see the same messages.
        joined = store.keep(joined).frame
        idle = joined.where(~self._gathers).select(self._state(fixed, (), F.lit(False)))
        return self._updated(joined.where(self._gathers), fixed).union(idle)

    def _updated(self, joined: DataFrame, fixed: Sequence[str]) -> DataFrame:
        plan, frame = self._plan, joined.select(self._new)
        if (types := frame.schema.json()) not in self._columns:  # Each is many calls to the JVM.
            changed = _differs(frame, plan.gather) if plan.changed is None else plan.changed
            self._columns[types] = self._state(fixed, plan.gather, F.when(self._gathers, changed))
        return frame.select(self._columns[types])

    def _state(self, fixed: Sequence[str], updated: Iterable[str], changed: Column) -> list[Column]:
        latest = {name: Names.state(name) for name in self._plan.initial}
        latest |= {name: Names.new(name) for name in updated}
        return [
            F.col("id"),
            *map(column, fixed),
            *(column(source).alias(Names.state(name)) for name, source in latest.items()),
            F.coalesce(changed, F.lit(False)).alias("changed"),
            F.when(self._missing, F.col("recipient")).alias("missing"),
        ]


def _differs(frame: DataFrame, names: Iterable[str]) -> Column:
    differs, schema = F.lit(False), frame.schema
    for name in names:
        kind = schema[Names.new(name)].dataType
        old, new = (
            comparable(column(n).cast(kind), kind) for n in (Names.state(name), Names.new(name))
        )
        differs |= ~old.eqNullSafe(new)
    return differs
