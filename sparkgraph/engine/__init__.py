"""The superstep loop, the two ways to run supersteps, and the state that they keep."""
