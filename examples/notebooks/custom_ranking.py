# Databricks notebook source
# MAGIC %md
# MAGIC # Ranking with a program of your own
# MAGIC
# MAGIC Readers start at recent papers and sometimes follow a reference. Which papers get read?
# MAGIC
# MAGIC The next cell installs sparkgraph from the Git folder that holds this notebook. If you
# MAGIC imported the notebook alone, put the path of a wheel in place of `../..`. It replaces
# MAGIC nothing that Databricks provides.

# COMMAND ----------

# MAGIC %pip install --quiet "../..[plot]"

# COMMAND ----------

import os

# On serverless compute, name a directory in a volume, such as "/Volumes/main/default/scratch".
scratch = ""
if scratch:
    os.environ["SPARKGRAPH_SCRATCH"] = scratch

# COMMAND ----------

import numpy as np
from pyspark.sql import functions as F

import sparkgraph as sg

# Each of 300 papers cites up to three earlier ones.
random = np.random.default_rng(0)
ages = [(paper, (299 - paper) / 15) for paper in range(300)]
cited = sorted({(p, int(p * share**2)) for p in range(1, 300) for share in random.random(3)})
graph = sg.Graph(
    spark.createDataFrame(ages, "id long, age double"),
    spark.createDataFrame(cited, "src long, dst long"),
)
graph

# COMMAND ----------

# MAGIC %md
# MAGIC In each superstep a paper **scatters** a share of its readers over its references. Those
# MAGIC that reach a paper are **combined**, and it **gathers** them into its new count.

# COMMAND ----------

FOLLOW, MEMORY = 0.4, 5  # The chance of following a reference; the years in which interest fades.


def gather(v, referred):
    readers = F.exp(-v.age / MEMORY) + F.coalesce(referred, F.lit(0.0))
    return {"readers": readers, "change": F.abs(readers - v.readers)}


reading = sg.Program(
    initial=lambda v: {"readers": F.exp(-v.age / MEMORY), "change": 0.0},
    scatter=lambda v: F.try_divide(FOLLOW * v.readers, v.out_degree),
    combine=F.sum,
    gather=gather,
    active="all",
    aggregators={"change": sg.Sum(lambda v: v.change)},
    until=lambda totals: totals["change"] < 0.01,
)
result = graph.run(reading)
result

# COMMAND ----------

sg.plot_convergence(result)

# COMMAND ----------

sg.draw(graph, result, limit=40)

# COMMAND ----------

# MAGIC %md
# MAGIC So small a graph can be checked by solving its equations directly.

# COMMAND ----------

links = np.zeros((300, 300))
for paper, reference in cited:
    links[reference, paper] = 1
links /= np.maximum(links.sum(axis=0), 1)
exact = np.linalg.solve(np.eye(300) - FOLLOW * links, np.exp(-np.array(ages)[:, 1] / MEMORY))
found = [row.readers for row in result.vertices.orderBy("id").collect()]
assert np.abs(found - exact).sum() < 0.01
graph.close()
