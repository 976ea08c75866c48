"""Messages of Columns whose parts Spark evaluates, and which blocks carry along the edges."""
