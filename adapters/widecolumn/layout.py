"""The two built-in ways to keep a graph in a table, and the types of what a table holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from pyspark.sql.types import ArrayType, BinaryType, StructType

from sparkgraph.adapters.widecolumn import codecs
from sparkgraph.adapters.widecolumn.cells import as_bytes
from sparkgraph.arguments import require_choice
from sparkgraph.errors import ArgumentError
from sparkgraph.io.column_names import distinct_names

PER_VERTEX, PER_EDGE = "row-per-vertex", "row-per-edge"

#: A row cannot be empty, so a vertex without values gets a cell that stands for no column. Its
#: qualifier is empty if the result had no columns, and else this byte and the first one's name.
MARKER = b"\0"


@dataclass(frozen=True)
class Layout:
    """Which families and qualifiers hold what. ``named`` are the user's, and so must exist."""

    per_edge: bool
    codec: str
    vertex_family: bytes
    edge_family: bytes
    ends: tuple[bytes, bytes]
    row_key: str | None
    named: tuple[bytes, ...]

    @staticmethod
    def of(
        layout: str,
        codec: str,
        families: tuple[str | None, str | None],
        ends: tuple[str | None, str | None],
        row_key: str | None,
        role: str,
    ) -> Layout:
        require_choice(
            "layout", layout, (PER_VERTEX, PER_EDGE) if role == "edges" else [PER_VERTEX]
        )
        require_choice("codec", codec, codecs.CODECS)
        per_edge = layout == PER_EDGE
        if not per_edge and (any(ends) or (row_key and role == "edges")):
            raise ArgumentError(
                f"src=, dst= and the row_key= of edges belong to the layout {PER_EDGE!r}. In this "
                "one the row is the source, and the qualifier the target."
            )
        # The layouts differ in their family, so that one is never read as the other.
        vertex = as_bytes(families[0] or "v")
        edge = as_bytes(families[1] or ("edge" if per_edge else "e"))
        src, dst = as_bytes(ends[0] or "src"), as_bytes(ends[1] or "dst")
        if src == dst or (vertex == edge and not per_edge):
            raise ArgumentError(
                "The two families must differ, and so must the columns of the ends."
            )
        named = tuple(as_bytes(each) for each in families if each)
        return Layout(per_edge, codec, vertex, edge, (src, dst), row_key, named)

    @property
    def families(self) -> tuple[bytes, ...]:
        return (self.edge_family,) if self.per_edge else (self.vertex_family, self.edge_family)

    @property
    def column_family(self) -> bytes:
        """The family in which a qualifier is a column's name."""
        return self.families[0]


@dataclass(frozen=True)
class Contents:
    """The types of the ids, of the named columns, and of the weights if there are any."""

    id_type: str
    columns: Mapping[str, str] = field(default_factory=dict)
    weight_type: str | None = None
    #: Whether the weights are doubles only because nobody said otherwise.
    weights_assumed: bool = False

    def row_schema(self, layout: Layout, with_edges: bool) -> StructType:
        """The record that a row becomes: a vertex, or in the other layout an edge."""
        fields = [(key, self.id_type) for key in (["src", "dst"] if layout.per_edge else ["id"])]
        typed = [(name, codecs.spark_type(kind)) for name, kind in [*fields, *self.columns.items()]]
        extra = [(layout.row_key, BinaryType())] if layout.row_key else []
        # A stored column gives way to the names that have a meaning.
        reserved = ["edges", *(name for name, _ in extra)]
        names = distinct_names([*reserved, *(name for name, _ in typed)])[len(reserved) :]
        schema = StructType()
        for name, (_, kind) in zip(names, typed, strict=True):
            schema.add(name, kind)
        for name, binary in extra:
            schema.add(name, binary)
        if with_edges:
            schema.add("edges", ArrayType(StructType(self.edge_schema().fields[1:])))
        return schema

    def edge_schema(self) -> StructType:
        """The record that a cell of a vertex's edge family becomes."""
        ids = codecs.spark_type(self.id_type)
        schema = StructType().add("src", ids).add("dst", ids)
        return (
            schema.add("weight", codecs.spark_type(self.weight_type))
            if self.weight_type
            else schema
        )
