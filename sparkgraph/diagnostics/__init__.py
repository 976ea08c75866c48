"""``sparkgraph.doctor``: tries a session out, and says what to set."""
