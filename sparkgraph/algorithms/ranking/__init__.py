"""Scores of vertices: PageRank, HITS, degrees and other centralities."""
