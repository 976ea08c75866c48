# Databricks notebook source
# MAGIC %md
# MAGIC # A bill of materials
# MAGIC
# MAGIC Find how many of each part a product takes, what it costs, and in which order to build.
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

import itertools
import random

from pyspark.sql import functions as F

import sparkgraph as sg

# Everything but a part is made of a few each of three things from the next tier.
draw = random.Random(0)
sizes = {"product": 3, "module": 6, "assembly": 9, "part": 14}
tiers = [[f"{kind} {n}" for n in range(size)] for kind, size in sizes.items()]
lines = [
    (whole, piece, draw.randint(1, 4))
    for upper, lower in itertools.pairwise(tiers)
    for whole in upper
    for piece in draw.sample(lower, 3)
]
prices = {part: draw.randint(5, 900) for part in tiers[-1]}
graph = sg.Graph.from_edges(spark.createDataFrame(lines, "src string, dst string, quantity int"))

# COMMAND ----------

# MAGIC %md
# MAGIC Build from the highest level down to 0. A cycle would be an error that shows it.

# COMMAND ----------

sg.draw(graph, sg.topological_levels(graph), categorical=True)

# COMMAND ----------

# MAGIC %md
# MAGIC `explode_hierarchy` multiplies the quantities along each path, and adds up the paths.

# COMMAND ----------

needs = sg.explode_hierarchy(graph)
price_list = spark.createDataFrame(list(prices.items()), "descendant string, cents int")
costs = (
    needs.join(price_list, "descendant", "inner")
    .groupBy("ancestor")
    .agg(F.sum(F.col("quantity") * F.col("cents")).alias("cents"))
)
costs.where("ancestor LIKE 'product%'").orderBy("ancestor").show()

# COMMAND ----------


def cost(item):
    return prices.get(item, 0) + sum(n * cost(piece) for whole, piece, n in lines if whole == item)


assert dict(costs.collect()) == {whole: cost(whole) for whole, _, _ in lines}
graph.close()
