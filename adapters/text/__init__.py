"""Graphs in text files."""

from sparkgraph.adapters.text.delimited import EdgeList, VertexList

__all__ = ["EdgeList", "VertexList"]
