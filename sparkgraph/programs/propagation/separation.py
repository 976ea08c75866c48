"""Separates a message into the sender's part and the edge's part, where that changes no answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.engine.checks import INTEGERS
from sparkgraph.engine.sql.gather import calls_python
from sparkgraph.session.expressions import are_same, blank, operation, type_on

#: NumPy adds, multiplies and compares these as Spark does, overflow and NaN aside.
NUMBERS = (*INTEGERS, T.FloatType(), T.DoubleType())
_COMBINERS = {"sum": F.sum, "min": F.min, "max": F.max}


class NeedsJoins(Exception):
    """Blocks cannot be sure to give Spark's answer. The text says why, as a clause."""


@dataclass(frozen=True)
class Parts:
    """A message as ``sender`` alone, or as that plus or times ``edge``."""

    whole: Column
    sender: Column
    operator: str | None = None
    edge: Column | None = None


@dataclass(frozen=True)
class Route:
    """How one message goes along a block's edges.

    ``operator`` joins the sender's value to the edge's ``column``. Unless ``backward`` is None,
    only the edges that are followed that way count.
    """

    operator: str | None = None
    column: str | None = None
    backward: bool | None = None


@dataclass(frozen=True)
class Separation:
    """The parts of some messages, "sum", "min" or "max", and ``edges`` to try the parts on."""

    parts: list[Parts]
    combiner: str
    edges: DataFrame

    @classmethod
    def of(
        cls,
        messages: Sequence[Column],
        combine: Column,
        name: str,
        senders: DataFrame,
        edges: DataFrame,
    ) -> Separation:
        """Split each message, or raise ``NeedsJoins``. Only the frames' schemas are read.

        ``combine`` is an aggregate of the column ``name``.
        """
        spark = senders.sparkSession
        numbers = blank(spark, T.StructType().add(name, T.DoubleType()))
        same = (n for n, each in _COMBINERS.items() if are_same(numbers, combine, each(name)))
        if (combiner := next(same, None)) is None:
            raise NeedsJoins("its messages are not combined by a plain F.sum, F.min or F.max")
        senders, edges = blank(spark, senders.schema), blank(spark, edges.schema)
        found = cls([_separate(each, senders, edges) for each in messages], combiner, edges)
        found.message_type(senders)
        if calls_python(senders.select([each.sender for each in found.parts])):
            raise NeedsJoins("a Python UDF would be called for vertices that send nothing")
        return found

    def routes(self) -> tuple[list[Route], list[Column]]:
        """A route for each message, and the edges' parts under the names that the routes give."""
        routes, columns = [], []
        for number, each in enumerate(self.parts):
            routes.append(Route(each.operator, each.operator and f"part_{number}"))
            columns += [] if each.edge is None else [each.edge.alias(f"part_{number}")]
        return routes, columns

    def message_type(self, senders: DataFrame) -> T.DataType:
        """The one type of the messages. It changes if a state column does."""
        senders = blank(senders.sparkSession, senders.schema)
        both = senders.crossJoin(self.edges)
        kinds = both.select([each.whole for each in self.parts]).schema
        if len({each.dataType for each in kinds}) > 1:
            raise NeedsJoins("its messages differ in type")
        kind, computed = (
            kinds[0].dataType,
            [c for p in self.parts if p.edge is not None for c in (p.sender, p.edge)],
        )
        if kind == T.StringType() and self.combiner != "sum" and not computed:
            return kind
        operands = both.select(computed).schema
        for each in (kind, *(field.dataType for field in operands)):
            if each not in NUMBERS:
                raise NeedsJoins(
                    f"a message involves the type {each.simpleString()}, and blocks carry only "
                    "integers and floats, or plain strings under min or max"
                )
        return kind


def _separate(message: Column, senders: DataFrame, edges: DataFrame) -> Parts:
    one = F.lit(1).cast("byte")  # A product with it keeps the value and the type of any number.
    if type_on(senders, message) is not None:
        return Parts(message, message)
    if type_on(edges, message) is not None:
        return Parts(message, one, "*", message)
    operator, operands = operation(senders.sparkSession, message)
    if operator in ("+", "*") and len(operands) == 2:
        for sender, edge in (operands, operands[::-1]):
            if type_on(senders, sender) is not None and type_on(edges, edge) is not None:
                return Parts(message, sender, operator, edge)
    if operator == "when" and _has_one_branch(operands, senders):
        condition, inner = operands[0], _separate(operands[1], senders, edges)
        if type_on(senders, condition) is not None:
            return replace(inner, whole=message, sender=F.when(condition, inner.sender))
        if type_on(edges, condition) is not None:
            edge = F.when(condition, one if inner.edge is None else inner.edge)
            return Parts(message, inner.sender, inner.operator or "*", edge)
    raise NeedsJoins(
        "a message is not a repeatable value of the sender alone, or such a value plus or times "
        "one of the edge alone, as in (v.rank / v.total) * edge.weight"
    )


def _has_one_branch(operands: list[Column], frame: DataFrame) -> bool:
    """Whether a ``when`` has one condition, and is otherwise null."""
    return len(operands) == 2 or (
        len(operands) == 3 and type_on(frame, operands[2]) == T.NullType()
    )
