"""Graph algorithms and scatter/gather programs for PySpark."""
