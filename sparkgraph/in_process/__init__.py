"""What ``sparkgraph.testing`` runs programs with: the engine's blocks, without Spark."""
