"""Graphs in text files."""

from sparkgraph.adapters.text.adjacency import AdjacencyList, JsonAdjacency
from sparkgraph.adapters.text.delimited import EdgeList, VertexList
from sparkgraph.adapters.text.delimited_output import (
    AdjacencyListOutput,
    EdgeListOutput,
    IdWithValue,
)
from sparkgraph.adapters.text.exchange import Dimacs, MatrixMarket
from sparkgraph.adapters.text.graphalytics import Graphalytics
from sparkgraph.adapters.text.graphviz_output import GraphvizOutput
from sparkgraph.adapters.text.json_base64 import JsonBase64, JsonBase64Output
from sparkgraph.adapters.text.json_output import JsonAdjacencyOutput
from sparkgraph.adapters.text.line_input import (
    TextEdgeInputFormat,
    TextVertexInputFormat,
    TextVertexValueInputFormat,
)
from sparkgraph.adapters.text.line_output import TextEdgeOutputFormat, TextVertexOutputFormat
from sparkgraph.adapters.text.metis import Metis
from sparkgraph.adapters.text.networkx_formats.gml import Gml
from sparkgraph.adapters.text.networkx_formats.graph_xml import Gexf, GraphML
from sparkgraph.adapters.text.networkx_formats.pajek import Pajek
from sparkgraph.adapters.text.tokens import EdgePairs, VertexValues

__all__ = [
    "AdjacencyList",
    "AdjacencyListOutput",
    "Dimacs",
    "EdgeList",
    "EdgeListOutput",
    "EdgePairs",
    "Gexf",
    "Gml",
    "GraphML",
    "Graphalytics",
    "GraphvizOutput",
    "IdWithValue",
    "JsonAdjacency",
    "JsonAdjacencyOutput",
    "JsonBase64",
    "JsonBase64Output",
    "MatrixMarket",
    "Metis",
    "Pajek",
    "TextEdgeInputFormat",
    "TextEdgeOutputFormat",
    "TextVertexInputFormat",
    "TextVertexOutputFormat",
    "TextVertexValueInputFormat",
    "VertexList",
    "VertexValues",
]
