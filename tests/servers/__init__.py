"""Real servers on loopback, and the jars that they and Spark's connectors need."""
