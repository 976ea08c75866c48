"""The other libraries' sides of the graph cases."""
