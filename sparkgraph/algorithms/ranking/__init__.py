"""Scores of vertices: PageRank, HITS, betweenness and degrees."""
