"""A graph of vertex and edge DataFrames."""

from __future__ import annotations

import threading
import weakref
from dataclasses import replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType, StructType

from sparkgraph import summaries
from sparkgraph.arguments import require_choice
from sparkgraph.engine import checks
from sparkgraph.engine.ingest.guards import guards_of
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.ingest.known import known_of
from sparkgraph.engine.state.recovery import Reopenable, operation
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import conversions, queries, transforms
from sparkgraph.programs.base import BaseProgram, Shape
from sparkgraph.programs.columns import Program
from sparkgraph.result import Result
from sparkgraph.session.releases import when_collected
from sparkgraph.settings import Settings


class Graph(Reopenable):
    """Vertices with a column ``id`` and edges with ``src`` and ``dst``, and any other columns.

    The first use evaluates both frames, once, and checks them: for null ids, repeated vertices and
    edge ends that are no vertex. The graph keeps that copy, and what it prepares of it, until it
    is closed or collected. Results, and the frames that it hands out, outlive it.

    Args:
        vertices: One row per vertex. An id is a number, a string, binary, a date, a timestamp or
            a struct of those. Integers of different widths become the widest.
        edges: One row per edge. Parallel edges and loops are kept.
        directed: If False, each edge is stored once and followed both ways.
        missing: What becomes of an edge end that is no vertex: "error"; "create" the vertex, with
            null columns; or "drop" the edge.
        settings: How to execute.

    Example:
        >>> edges = spark.createDataFrame([("a", "b"), ("b", "c")], "src string, dst string")
        >>> with sg.Graph.from_edges(edges) as graph:
        ...     graph.vertex_count
        3
    """

    def __init__(
        self,
        vertices: DataFrame | None,
        edges: DataFrame,
        *,
        directed: bool = True,
        missing: str = "error",
        settings: Settings | None = None,
    ) -> None:
        require_choice("missing", missing, ("error", "create", "drop"))
        if directed not in (True, False):
            raise ArgumentError(f"directed must be True or False, not {directed!r}.")
        if not isinstance(settings, Settings | None):
            raise ArgumentError(f"settings must be a sparkgraph.Settings, not {settings!r}.")
        self._vertices, self._edges = checks.conform(vertices, edges)
        self._guards = guards_of(vertices) + guards_of(edges)
        self._directed, self._settings = bool(directed), settings or Settings()
        known = known_of(vertices, checks.VERTEX_KEYS), known_of(edges, checks.EDGE_KEYS)
        self._open_inputs = partial(
            Inputs.open, self._vertices, self._edges, missing, self._settings, known
        )
        self._open: tuple[Inputs, weakref.finalize[..., Graph]] | None = None
        self._lock = threading.Lock()
        self._counts: dict[str, int] = {}
        self._last_run: Result[Any] | None = None

    @classmethod
    def from_edges(
        cls,
        edges: DataFrame,
        *,
        src: str = "src",
        dst: str = "dst",
        directed: bool = True,
        settings: Settings | None = None,
    ) -> Graph:
        """A graph whose vertices are the ends of its edges, in the columns ``src`` and ``dst``."""
        graph = cls(None, checks.with_ends(edges, src, dst), directed=directed, settings=settings)
        graph._guards = guards_of(edges)
        return graph

    @classmethod
    def from_graphframe(
        cls,
        frame: Any,
        *,
        directed: bool = True,
        missing: str = "error",
        settings: Settings | None = None,
    ) -> Graph:
        """A graph of a GraphFrame's vertices and edges. The options are as for :class:`Graph`."""
        frames = conversions.frames_of_graphframe(frame)
        return cls(*frames, directed=directed, missing=missing, settings=settings)

    @classmethod
    def from_networkx(
        cls, spark: SparkSession, network: Any, *, settings: Settings | None = None
    ) -> Graph:
        """A graph of a NetworkX graph. Attributes become columns, and tuples as nodes structs.

        Example:
            >>> import networkx
            >>> sg.Graph.from_networkx(spark, networkx.path_graph(3)).edge_count
            2
        """
        frames = conversions.frames_of_networkx(spark, network)
        return cls(*frames, directed=network.is_directed(), settings=settings)

    to_graphframe = conversions.to_graphframe
    to_networkx = conversions.to_networkx
    reverse = transforms.reverse
    filter_vertices = transforms.filter_vertices
    filter_edges = transforms.filter_edges
    drop_lone_vertices = transforms.drop_lone_vertices
    simplify = transforms.simplify
    with_vertices = transforms.with_vertices
    contract = transforms.contract
    triplets = queries.triplets
    find = queries.find
    neighborhood = transforms.neighborhood

    @property
    def spark(self) -> SparkSession:
        return self._edges.sparkSession

    @property
    def directed(self) -> bool:
        return self._directed

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def id_type(self) -> DataType:
        return self._edges.schema["src"].dataType

    @property
    def vertex_schema(self) -> StructType:
        """The schema of :attr:`vertices`, known without evaluating anything."""
        if self._vertices is None:
            return StructType().add("id", self.id_type)
        return self._vertices.schema

    @property
    def edge_schema(self) -> StructType:
        """The schema of :attr:`edges`, known without evaluating anything."""
        return self._edges.schema

    @property
    def vertex_columns(self) -> list[str]:
        return list(self.vertex_schema.names)

    @property
    def edge_columns(self) -> list[str]:
        return list(self.edge_schema.names)

    @property
    @operation
    def vertex_count(self) -> int:
        count = self._counts["Vertices"] = self._inputs().vertex_count()
        return count

    @property
    @operation
    def edge_count(self) -> int:
        count = self._counts["Edges"] = self._inputs().edge_count()
        return count

    @property
    def last_run(self) -> Result[Any] | None:
        """The last result of a program or an algorithm on this graph, without its vertices."""
        return self._last_run

    @property
    @operation
    def vertices(self) -> DataFrame:
        """The checked vertices, with those that ``missing="create"`` added."""
        return self._inputs().published(checks.VERTEX_KEYS)

    @property
    @operation
    def edges(self) -> DataFrame:
        """The checked edges, without those that ``missing="drop"`` left out."""
        return self._inputs().published(checks.EDGE_KEYS)

    @operation
    def run(
        self,
        program: BaseProgram,
        *,
        max_supersteps: int | None = None,
        supersteps: int | None = None,
    ) -> Result[DataFrame]:
        """Run a ``Program``, an ``ArrayProgram``, a ``ScatterGather`` or a ``VertexCentric``.

        It also runs a ``sparkgraph.operators.Algorithm``, which has no limit by default and takes
        no ``supersteps``.

        Args:
            program: What to compute.
            max_supersteps: Reaching this many unfinished raises ``NotConverged``, which carries
                the result. If neither limit is given, it is the vertex count plus 1,000.
            supersteps: Run at most this many, and be content with the state after them.
        """
        shape = self._shape_for(program)
        rules = program.rules(supersteps=supersteps, max_supersteps=max_supersteps)
        self._last_run = None
        result = program.execute(self._inputs(), shape, rules)
        self._last_run = replace(result, vertices=None)  # type: ignore[arg-type]
        return result

    @operation
    def explain(self, program: BaseProgram) -> str:
        """Whether a program runs on blocks or on row joins, and why. It may read the graph."""
        shape = self._shape_for(program)
        if isinstance(program, Program):
            return program.explain(self._inputs(), shape)
        return f"The program runs on blocks, as every {type(program).__name__} does."

    def close(self) -> None:
        """Release all that the graph keeps. A later use evaluates its frames afresh."""
        with self._lock:
            opened, self._open, self._counts = self._open, None, {}
        if opened is not None:
            opened[1].detach()
            opened[0].store.close()

    def __enter__(self) -> Graph:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        vertices, edges = self.vertex_schema.simpleString(), self.edge_schema.simpleString()
        return f"Graph(vertices={vertices}, edges={edges}, directed={self.directed})"

    def _repr_html_(self) -> str:
        schemas = {"Vertices": self.vertex_schema, "Edges": self.edge_schema}
        return summaries.of_graph(self.directed, schemas, self._counts, self.last_run)

    def _shape_for(self, program: BaseProgram) -> Shape:
        if not isinstance(program, BaseProgram):
            raise ArgumentError(
                "program must be a Program, an ArrayProgram, a ScatterGather, a VertexCentric or "
                f"a sparkgraph.operators.Algorithm, not {program!r}."
            )
        return Shape(self.vertex_schema, self.edge_schema, self.directed)

    def _inputs(self) -> Inputs:
        with self._lock:
            if self._open is None:
                inputs = self._open_inputs(self._guards)
                self._open = inputs, when_collected(self, inputs.store.close)
            return self._open[0]
