"""Communities: label propagation, Louvain and modularity."""
