"""The three ways to write a scatter/gather program, and what they share."""
