"""The ways to write a vertex program, and what they share."""
