"""A graph in each format that is read, written by Arrow or NetworkX as another program would."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import orc
from scipy import sparse

from benchmarks.cache import cached_folder
from benchmarks.width.inputs import Inputs


def _joined(*parts: Any) -> pa.Array:
    """A string for each row. A part is a column, or a string that all rows have."""
    texts = [p if isinstance(p, str) else pa.array(p).cast("string") for p in parts]
    return pc.binary_join_element_wise(*texts, "")


def _write(path: Path, header: str, *parts: Any) -> None:
    lines = _joined(*parts, "\n")
    with pa.output_stream(path) as file:  # It compresses as the extension says.
        file.write(header.encode())
        file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def _columns(given: Inputs) -> list[pa.Array]:
    return [column.combine_chunks() for column in given.table.columns]


def _delimited(separator: str, header: str = "") -> Callable[[Inputs, Path], None]:
    def write(given: Inputs, path: Path) -> None:
        src, dst, weight = _columns(given)
        _write(path, header, src, separator, dst, separator, weight)

    return write


def _json(given: Inputs, path: Path) -> None:
    (src, dst, weight), q = _columns(given), '"' * given.has_text_ids
    _write(path, "", '{"src":', q, src, q, ',"dst":', q, dst, q, ',"weight":', weight, "}")


def _vertex_list(given: Inputs, path: Path) -> None:
    """A vertex for each edge."""
    weight = _columns(given)[2]
    _write(path, "id,value\n", np.arange(len(weight)), ",", weight)


def _matrix_market(given: Inputs, path: Path) -> None:
    ids, src, dst, weight = given.numbered()
    header = f"%%MatrixMarket matrix coordinate real general\n{len(ids)} {len(ids)} {len(src)}\n"
    _write(path, header, src + 1, " ", dst + 1, " ", weight)


def _dimacs(given: Inputs, path: Path) -> None:
    ids, src, dst, weight = given.numbered()
    length = np.ceil(1000 * weight).astype(np.int64)
    _write(path, f"p sp {len(ids)} {len(src)}\n", "a ", src + 1, " ", dst + 1, " ", length)


def _graphalytics(given: Inputs, path: Path) -> None:
    _delimited(" ")(given, path)
    _write(path.with_suffix(".v"), "", given.numbered()[0])


def _by_source(count: int, src: np.ndarray, entries: pa.Array, separator: str) -> pa.Array:
    """For each vertex, the entries of its out-edges as one string."""
    offsets = np.append(0, np.cumsum(np.bincount(src, minlength=count)))
    lists = pa.ListArray.from_arrays(offsets, entries.take(np.argsort(src)))
    return pc.binary_join(lists, separator)


def _metis(given: Inputs, path: Path) -> None:
    """It has no direction, loops or parallel edges."""
    ids, src, dst, _ = given.numbered()
    matrix = sparse.coo_matrix((src != dst, (src, dst)), (len(ids),) * 2)
    src, dst = (matrix + matrix.T).nonzero()
    _write(path, f"{len(ids)} {len(src) // 2}\n", _by_source(len(ids), src, _joined(dst + 1), " "))


def _adjacency_list(given: Inputs, path: Path) -> None:
    ids, src, dst, _ = given.numbered()
    _write(path, "", ids, _by_source(len(ids), src, _joined("\t", ids.take(dst)), ""))


def _json_adjacency(given: Inputs, path: Path) -> None:
    ids, src, dst, weight = given.numbered()
    edges = _by_source(len(ids), src, _joined("[", ids.take(dst), ",", weight, "]"), ",")
    _write(path, "", "[", ids, ",0,[", edges, "]]")


def _by_networkx(write: Callable[[Any, Path], None]) -> Callable[[Inputs, Path], None]:
    def run(given: Inputs, path: Path) -> None:
        frame = given.table.to_pandas().astype({"src": str, "dst": str})
        write(nx.from_pandas_edgelist(frame, "src", "dst", "weight", nx.DiGraph), path)

    return run


_WRITERS: dict[str, Callable[[Inputs, Path], None]] = {
    "edges.tsv": _delimited("\t"),
    "edges.tsv.gz": _delimited("\t"),
    "edges.csv": _delimited(",", "src,dst,weight\n"),
    "edges.json": _json,
    "edges.orc": lambda given, path: orc.write_table(given.table, path),
    "vertices.csv": _vertex_list,
    "graph.mtx": _matrix_market,
    "graph.gr": _dimacs,
    "graph.e": _graphalytics,
    "graph.metis": _metis,
    "adjacency.txt": _adjacency_list,
    "adjacency.json": _json_adjacency,
    "graph.graphml": _by_networkx(nx.write_graphml),
    "graph.gml": _by_networkx(nx.write_gml),
    "graph.gexf": _by_networkx(nx.write_gexf),
    "graph.net": _by_networkx(nx.write_pajek),
}


def file_of(given: Inputs, name: str) -> Path:
    """The cached file of this name, which stands for its format."""

    def fill(folder: Path) -> None:
        _WRITERS[name](given, folder / name)

    return cached_folder(f"{given.edges.name}-as-{name}", fill) / name
