from sparkgraph.io.inputs import InputContext


def rows(frame):
    """A frame's rows as tuples, in a fixed order that keeps repeats."""
    return sorted(map(tuple, frame.collect()), key=repr)


def ordered(*expected):
    return sorted(expected, key=repr)


def load(spark, source, role=None):
    return source.load(InputContext(spark, role or source.roles[0]))
