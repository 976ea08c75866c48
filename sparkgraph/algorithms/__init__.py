"""The built-in algorithms, one a module."""
