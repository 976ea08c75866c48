"""Triangles, cores, independent sets and hierarchies."""
