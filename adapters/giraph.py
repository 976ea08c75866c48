"""Giraph's format classes and configuration keys, as a table over this package's formats.

Example:
    ``input_formats("vertex", "IntIntNullTextInputFormat", "graph.txt")``
    ``output_format("vertex", "IdWithValueTextOutputFormat", "out", {"output.delimiter": ","})``
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sparkgraph.adapters import generated, giraph_examples, tabular, text
from sparkgraph.adapters.giraph_keys import (
    EXAMPLES_PACKAGE,
    TYPE_KEYS,
    Configuration,
    Tracked,
    boolean,
    descriptions,
    is_named,
    paths,
    seed,
    setting,
)
from sparkgraph.errors import ArgumentError
from sparkgraph.io.inputs import InputFormat
from sparkgraph.io.output import OutputFormat
from sparkgraph.io.wrappers import ReverseEdgeDuplicator

__all__ = ["input_formats", "output_format"]

PACKAGE = "org.apache.giraph.io.formats."


@dataclass(frozen=True)
class FormatEntry:
    """How to build one of Giraph's formats: by calling ``make`` with the ``fixed`` arguments.

    ``keys`` maps Giraph's configuration keys to the other arguments, each with its parser.
    """

    make: Callable[..., Any]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    keys: Mapping[str, tuple[str, Callable[[str], Any]]] = field(default_factory=dict)
    generated: bool = False
    package: str = PACKAGE

    def arguments(self, conf: Configuration) -> dict[str, Any]:
        given = {name: setting(conf, key, read) for key, (name, read) in self.keys.items()}
        return {**self.fixed, **{name: value for name, value in given.items() if value is not None}}


def _types(id_type: str, value_type: str | None, weight_type: str | None = None) -> dict[str, Any]:
    return {"id_type": id_type, "value_type": value_type, "weight_type": weight_type}


def _generator(make: Callable[..., Any], prefix: str, **keys: tuple[str, Any]) -> FormatEntry:
    keys |= {"aggregateVertices": ("vertices", int), "edgesPerVertex": ("edges_per_vertex", int)}
    return FormatEntry(make, keys={prefix + key: use for key, use in keys.items()}, generated=True)


def _random(make: Callable[..., Any]) -> FormatEntry:
    return _generator(make, "giraph.pseudoRandomInputFormat.")


def _adjacency(id_type: str) -> FormatEntry:
    fixed = {**_types(id_type, "double", "double"), "delimiter": "\t", "quotes": False}
    return FormatEntry(text.AdjacencyList, fixed, {"adj.list.input.delimiter": ("delimiter", str)})


def _reversed_pairs(path: Any) -> InputFormat:
    return ReverseEdgeDuplicator(text.EdgePairs(path, id_type="int"))


def _example(make: Callable[..., Any], **fixed: Any) -> FormatEntry:
    return FormatEntry(make, fixed, package=EXAMPLES_PACKAGE)


_DELIMITER = {"output.delimiter": ("delimiter", str)}
_GIRAPH = {"giraph": True}

VERTEX_INPUTS = {
    "IntIntNullTextInputFormat": FormatEntry(text.AdjacencyList, _types("int", "id")),
    "LongLongNullTextInputFormat": FormatEntry(text.AdjacencyList, _types("long", "id")),
    "IntIntNullTextVertexInputFormat": FormatEntry(text.AdjacencyList, _types("int", "int")),
    "IntNullNullTextInputFormat": FormatEntry(
        text.VertexValues, {"id_type": "int", "value_type": None}
    ),
    "IntIntTextVertexValueInputFormat": FormatEntry(
        text.VertexValues, {"id_type": "int", "value_type": "int"}
    ),
    "LongDoubleDoubleAdjacencyListVertexInputFormat": _adjacency("long"),
    "TextDoubleDoubleAdjacencyListVertexInputFormat": _adjacency("string"),
    "JsonLongDoubleFloatDoubleVertexInputFormat": FormatEntry(
        text.JsonAdjacency, _types("long", "double", "float")
    ),
    "JsonBase64VertexInputFormat": FormatEntry(text.JsonBase64, keys=TYPE_KEYS),
    "PseudoRandomVertexInputFormat": _random(generated.PseudoRandomVertices),
    "PseudoRandomIntNullVertexInputFormat": _random(generated.PseudoRandomIntVertices),
    "WattsStrogatzVertexInputFormat": _generator(
        generated.WattsStrogatz, "wattsStrogatz.", beta=("beta", float), seed=("seed", seed)
    ),
    "LongDoubleNullTextInputFormat": _example(giraph_examples.Targets),
    "LongDoubleDoubleTextInputFormat": _example(giraph_examples.UniformTargets),
    "LongDoubleFloatTextInputFormat": _example(giraph_examples.WeightedTargets),
    "NormalizingLongDoubleDoubleTextInputFormat": _example(
        giraph_examples.WeightedTargets, normalized=True
    ),
    "scc.SccLongLongNullTextInputFormat": _example(text.AdjacencyList, value_type="id"),
    "SimplePageRankComputation$SimplePageRankVertexInputFormat": FormatEntry(
        giraph_examples.Ring,
        keys={"GeneratedVertexReader.reader_vertices": ("per_split", int)},
        generated=True,
        package=EXAMPLES_PACKAGE,
    ),
}
EDGE_INPUTS = {
    "IntNullTextEdgeInputFormat": FormatEntry(text.EdgePairs, {"id_type": "int"}),
    "IntNullReverseTextEdgeInputFormat": FormatEntry(_reversed_pairs),
    "PseudoRandomEdgeInputFormat": _random(generated.PseudoRandomEdges),
}
VERTEX_OUTPUTS = {
    "IdWithValueTextOutputFormat": FormatEntry(
        text.IdWithValue, _GIRAPH, {**_DELIMITER, "reverse.id.and.value": ("reverse", boolean)}
    ),
    "AdjacencyListTextVertexOutputFormat": FormatEntry(
        text.AdjacencyListOutput, _GIRAPH, _DELIMITER
    ),
    "JsonLongDoubleFloatDoubleVertexOutputFormat": FormatEntry(text.JsonAdjacencyOutput, _GIRAPH),
    "JsonBase64VertexOutputFormat": FormatEntry(text.JsonBase64Output, keys=TYPE_KEYS),
    "GraphvizOutputFormat": FormatEntry(text.GraphvizOutput),
    "SequenceFileVertexOutputFormat": FormatEntry(tabular.SequenceFileOutput),
} | dict.fromkeys(
    (
        "SimpleTextVertexOutputFormat",
        "VertexWithDoubleValueDoubleEdgeTextOutputFormat",
        "VertexWithDoubleValueNullEdgeTextOutputFormat",
        "SimplePageRankComputation$SimplePageRankVertexOutputFormat",
    ),
    _example(text.IdWithValue, **_GIRAPH),
)
EDGE_OUTPUTS = {
    "SrcIdDstIdEdgeValueTextOutputFormat": FormatEntry(
        text.EdgeListOutput,
        _GIRAPH,
        {
            "giraph.textoutputformat.separator": ("delimiter", str),
            "giraph.textoutputformat.reverse": ("reverse", boolean),
        },
    )
}
#: Why Giraph's other formats are refused, by a pattern for their names.
_REFUSED = {
    r"(Text(Vertex|VertexValue|Edge)Input|Text(Vertex|Edge)Output)Format": (
        "it is abstract. Subclass the class of that name in sparkgraph.adapters.text, and name "
        "yours as module:Class"
    ),
    r"(AdjacencyListText|Generated)VertexInputFormat": (
        "it is abstract. Port your subclass to Python, and name it as module:Class"
    ),
    r"(HBase|Accumulo)Vertex(In|Out)putFormat": (
        "it is abstract. Subclass a format of sparkgraph.adapters.hbase or .accumulo, and name "
        "yours as module:Class"
    ),
    r"SequenceFileVertexInputFormat": (
        "its records are Java objects. Have Giraph write the graph with "
        "JsonBase64VertexOutputFormat, and read that"
    ),
    r"InMemoryVertex(In|Out)putFormat": (
        "it keeps a graph in Giraph's JVM, for tests. Test with sparkgraph.testing.run"
    ),
    r"(BrachaToueg|SimpleSuperstep|AggregatorsTest)[\w$]*Format": (
        "it belongs to an example that does not run here. Port it to Python, and name it as "
        "module:Class"
    ),
}
_INPUTS = {"vertex": VERTEX_INPUTS, "edge": EDGE_INPUTS}
_OUTPUTS = {"vertex": VERTEX_OUTPUTS, "edge": EDGE_OUTPUTS}


def input_formats(
    kind: str, name: str, path: Any = None, conf: Configuration | None = None, *, workers: int = 1
) -> list[InputFormat]:
    """What one of Giraph's input classes stands for, to pass to ``read_graph``.

    Args:
        kind: ``"vertex"`` or ``"edge"``.
        name: The class, short or qualified. The two ``Multi`` classes give several formats.
        path: By default the paths in ``giraph.vertex.input.dir`` or ``giraph.edge.input.dir``.
        conf: Giraph's configuration. Keys that the class does not read are ignored.
        workers: The number of splits, on which some generated graphs depend.
    """
    conf = {} if conf is None else conf
    multi = f"Multi{kind.title()}InputFormat"
    if name in (multi, f"{PACKAGE}multi.{multi}"):
        key = f"giraph.multi{kind.title()}Input.descriptions"
        found = []
        for each, own in setting(conf, key, descriptions) or _lacking(name, key):
            layered = Tracked(own, conf)
            found += input_formats(kind, each, path, layered, workers=workers)
            layered.require_all_read()
        return found
    row = _row(_INPUTS[kind], name, f"{kind} input")
    arguments = row.arguments(conf)
    if not row.generated:
        key = f"giraph.{kind}.input.dir"
        return [row.make(path or setting(conf, key, paths) or _lacking(name, key), **arguments)]
    if path is not None:
        raise ArgumentError(f"{name} generates its graph, and cannot read {path}.")
    for key, (argument, _) in row.keys.items():
        if argument in ("vertices", "edges_per_vertex") and argument not in arguments:
            _lacking(name, key)
    return [row.make(**arguments, splits=workers)]


def output_format(
    kind: str, name: str, path: Any, conf: Configuration | None = None
) -> OutputFormat:
    """What one of Giraph's output classes stands for. See :func:`input_formats`."""
    conf = {} if conf is None else conf
    row = _row(_OUTPUTS[kind], name, f"{kind} output")
    arguments = {
        **row.arguments(conf),
        "subdirectory": conf.get(f"giraph.{kind}.output.subdir", ""),
    }
    if row.make is not tabular.SequenceFileOutput and (codec := _codec(conf)):
        arguments["compression"] = codec
    return row.make(path, **arguments)


def _codec(conf: Configuration) -> str | None:
    new, old = "mapreduce.output.fileoutputformat.compress", "mapred.output.compress"
    if not setting(conf, new, boolean, setting(conf, old, boolean)):
        return None
    return str(conf.get(f"{new}.codec", conf.get(f"{old}ion.codec", "gzip")))


def _row(table: Mapping[str, FormatEntry], name: str, role: str) -> FormatEntry:
    for short, row in table.items():
        if is_named(row.package + short, name):
            return row
    for pattern, reason in _REFUSED.items():
        if re.fullmatch(rf"(org\.apache\.giraph\.[a-z.]+)?{pattern}", name):
            raise ArgumentError(f"{name} cannot be used: {reason}.")
    raise ArgumentError(
        f"{name} is not a {role} format that is known here. Choose from: {', '.join(table)}; "
        "or port it to Python and name it as module:Class."
    )


def _lacking(name: str, key: str) -> Any:
    what = "an input path, or " * key.endswith(".dir")
    raise ArgumentError(f"{name} needs {what}a value for {key}.")
