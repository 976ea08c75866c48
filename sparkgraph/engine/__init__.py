"""The superstep loop, the joins that it drives, and the state that they keep."""
