"""The base of the formats that NetworkX reads on the driver: the size limit, and the columns."""

from __future__ import annotations

import json
import re
import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import pyarrow as pa

from sparkgraph.adapters.text.compression import unpacked
from sparkgraph.adapters.text.graph_file import GraphFile
from sparkgraph.adapters.text.lines import quoted
from sparkgraph.adapters.text.numbers import CANONICAL
from sparkgraph.arguments import require_count
from sparkgraph.errors import InputError, SparkGraphError
from sparkgraph.io.column_names import distinct_names
from sparkgraph.io.input_files import InputFile, Paths
from sparkgraph.io.inputs import InputContext, Reading
from sparkgraph.session.local_frames import local_frame

MAX_MEGABYTES = 64

Attributes = Mapping[str, Any]
MIXED = "it has both directed and undirected edges. Write each undirected one as two directed ones"


@dataclass(frozen=True)
class Network:
    """A file's graph. An edge may lead to a vertex that is not among ``vertices``."""

    vertices: Mapping[Any, Attributes]
    edges: Sequence[tuple[Any, Any, Attributes]]
    directed: bool
    notes: tuple[str, ...] = ()

    def by_label(self) -> Network:
        """The same graph with each vertex's ``label`` as its id, if they all have one."""
        if not all("label" in each for each in self.vertices.values()):
            return self
        ids = {vertex: str(each["label"]) for vertex, each in self.vertices.items()}
        if (label := repeated(ids.values())) is not None:
            raise ValueError(
                f"several vertices have the label {quoted(label)}. Pass labels=False to take their "
                "numbers as ids"
            )
        vertices = {
            ids[vertex]: {name: value for name, value in each.items() if name != "label"}
            for vertex, each in self.vertices.items()
        }
        edges = [(ids[src], ids[dst], each) for src, dst, each in self.edges]
        return Network(vertices, edges, self.directed, self.notes)


class NetworkXFile(GraphFile):
    """A format that NetworkX parses. The file is held on the driver, so its size is limited."""

    def __init__(self, path: Paths, *, max_megabytes: int = MAX_MEGABYTES) -> None:
        super().__init__(path)
        require_count("max_megabytes", max_megabytes, least=1, optional=False)
        self.max_megabytes = max_megabytes

    @abstractmethod
    def _parse(self, networkx: ModuleType, data: bytes, file: InputFile) -> Network:
        """The graph. A ``ValueError`` says what in the file would be lost or misread."""

    def load(self, context: InputContext) -> Reading:
        network = self.parse(self._file(context.spark))
        vertices, edges = (local_frame(context.spark, table) for table in tables(network))
        summary = self._summary(len(network.vertices), len(network.edges), network.directed)
        notes = (summary, *network.notes)
        return Reading(
            edges, vertices=vertices, complete=True, directed=network.directed, notes=notes
        )

    def parse(self, file: InputFile) -> Network:
        """A file's graph, as Python values."""
        name = type(self).__name__
        try:
            import networkx
        except ImportError:
            raise InputError(
                f"{name} reads {file} through NetworkX, which is not installed. Install it on the "
                "driver: pip install networkx, or sparkgraph's extra of that name."
            ) from None
        data = self._content(file)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # On ports, and on untyped keys.
                return self._parse(networkx, data, file)
        except (SparkGraphError, MemoryError):
            raise
        except Exception as error:  # A damaged file can make NetworkX raise anything.
            raise InputError(f"Cannot read {file} as {name}: {_explain(error)}.") from error

    def _content(self, file: InputFile) -> bytes:
        data = bytearray()
        for piece in unpacked(file):
            data += piece
            if len(data) > self.max_megabytes << 20:
                raise InputError(
                    f"{file} holds over {self.max_megabytes} MB, the limit for a format that is "
                    "parsed on the driver. Export it as lists of edges and vertices; or, if the "
                    "driver has memory for 100 times its size, raise max_megabytes=."
                )
        return bytes(data)


def _explain(error: Exception) -> str:
    said = str(error)[:300].partition("\n")[0].rstrip(".")
    if isinstance(error, UnicodeError):
        return "its text is in another encoding. Name that, as in encoding='latin-1'"
    if type(error) is ValueError:
        return said
    return f"it is damaged, or in another format ({type(error).__name__}: {said})"


def repeated(values: Iterable[Any]) -> Any:
    """A value that occurs more than once, or None."""
    return next((value for value, count in Counter(values).items() if count > 1), None)


def require_all_edges(found: int, listed: int) -> None:
    if found != listed:
        raise ValueError(
            f"it lists {listed:,} edges, of which NetworkX reads {found:,}. Give each both its "
            "ends, and give parallel ones different ids and keys"
        )


def tables(network: Network) -> tuple[pa.Table, pa.Table]:
    """The vertices and the edges. Ids are longs if every one is a canonical decimal that fits."""
    vertices, edges = network.vertices, network.edges
    ids = [list(map(str, each)) for each in (vertices, *([e[i] for e in edges] for i in (0, 1)))]
    whole = all(map(re.compile(CANONICAL).fullmatch, set().union(*ids)))
    id, src, dst = (pa.array(each, pa.string()).cast("int64" if whole else "str") for each in ids)
    return (
        _table({"id": id}, list(vertices.values())),
        _table({"src": src, "dst": dst}, [edge[2] for edge in edges]),
    )


def _table(keys: dict[str, pa.Array], records: Sequence[Attributes]) -> pa.Table:
    names = dict.fromkeys(n for each in records for n, value in each.items() if value is not None)
    columns = [_column([each.get(name) for each in records]) for name in names]
    return pa.table([*keys.values(), *columns], distinct_names([*keys, *map(str, names)]))


def _column(values: list[Any]) -> pa.Array:
    """Numbers, truth values or text. Nested values are JSON, and a mixture is text."""
    present = [None if value == "" else value for value in values]
    if {type(value) for value in present} - {type(None)} in ({int}, {float}, {int, float}, {bool}):
        try:
            return pa.array(present)
        except (OverflowError, pa.ArrowException):
            pass  # Some integer would lose digits.
    return pa.array([v if isinstance(v, str | None) else json.dumps(v) for v in values], "str")


def with_unit_weights(edges: Iterable[tuple[Any, Any, Attributes]]) -> list[Any]:
    """The edges, where any without a weight gets 1 if some other has a weight."""
    edges = list(edges)
    usual = {"weight": 1.0} if any("weight" in edge[2] for edge in edges) else {}
    return [(src, dst, {**usual, **each}) for src, dst, each in edges]
