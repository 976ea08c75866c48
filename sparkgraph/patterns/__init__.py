"""Motifs: small patterns of vertices and edges, found by joins. The manual has the language."""

from sparkgraph.patterns.matching import find

__all__ = ["find"]
