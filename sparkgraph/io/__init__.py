"""What an adapter implements: formats, splits, initializers and committers."""
