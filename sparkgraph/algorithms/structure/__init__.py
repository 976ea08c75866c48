"""Triangles, cores, bridges, spanning forests, independent sets and hierarchies."""
