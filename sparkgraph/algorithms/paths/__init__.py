"""Shortest paths, searches, landmarks and cycles."""
