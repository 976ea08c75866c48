"""One small algorithm in two forms, and a graph on which it takes a superstep for each edge."""

import gc
import time

import numpy as np
from pyspark.sql import functions as F

import sparkgraph as sg


def smallest_label(fail_in=None):
    def gather(v, offer):
        if v.superstep == fail_in:
            raise KeyError("my own")
        return {"label": np.minimum(v.label, offer)}

    return sg.ArrayProgram(
        initial=lambda v: {"label": v.id},
        scatter=lambda v: v.label,
        combine=np.minimum,
        gather=gather,
    )


def on_joins(combine):
    """The same aggregate, in a form that keeps a Program off the blocks."""
    return lambda message: F.when(F.lit(True), combine(message))


def smallest_label_in_columns(fail_in=-1, combine=F.min):
    def gather(v, offer):
        failure = F.raise_error("my own")
        return {"label": F.when(v.superstep == fail_in, failure).otherwise(F.least(v.label, offer))}

    return sg.Program(
        initial=lambda v: {"label": v.id}, scatter=lambda v: v.label, combine=combine, gather=gather
    )


def path(spark, length, **settings):
    edges = spark.range(length).select(F.col("id").alias("src"), (F.col("id") + 1).alias("dst"))
    return sg.Graph.from_edges(edges, settings=sg.Settings(**settings))


def eventually(condition, nudge=gc.collect):
    """Nudges are seldom, since each full collection in the JVM holds up Spark's cleaner."""
    for attempt in range(2000):
        if attempt < 3 or attempt % 20 == 0:
            nudge()
        if condition():
            return True
        time.sleep(0.1)
    return False


class Once:
    """An ``until`` that does something on the driver, in its call of number ``after``."""

    def __init__(self, action, after=1):
        self.actions = [action] + [bool] * (after - 1)

    def __call__(self, totals):
        return self.actions and self.actions.pop()()

    def __reduce__(self):
        return int, ()
