"""Graphs in text files."""

from sparkgraph.adapters.text.delimited import EdgeList, VertexList
from sparkgraph.adapters.text.delimited_output import (
    AdjacencyListOutput,
    EdgeListOutput,
    IdWithValue,
)
from sparkgraph.adapters.text.graphviz_output import GraphvizOutput
from sparkgraph.adapters.text.json_output import JsonAdjacencyOutput, JsonBase64Output
from sparkgraph.adapters.text.line_output import TextEdgeOutputFormat, TextVertexOutputFormat

__all__ = [
    "AdjacencyListOutput",
    "EdgeList",
    "EdgeListOutput",
    "GraphvizOutput",
    "IdWithValue",
    "JsonAdjacencyOutput",
    "JsonBase64Output",
    "TextEdgeOutputFormat",
    "TextVertexOutputFormat",
    "VertexList",
]
