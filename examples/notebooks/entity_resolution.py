# Databricks notebook source
# MAGIC %md
# MAGIC # Entity resolution
# MAGIC
# MAGIC Join matching records into customers, add a day's records, and keep the customers' ids.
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

from pyspark.sql import functions as F

import sparkgraph as sg

# Each of 500 people has a record in four systems. The app's records arrive a day late.
people = spark.range(500).toDF("person")


def record(system, person="person"):
    return F.format_string(f"{system}-%03d", person)


def matches(left, right, score):
    return people.select(left.alias("src"), right.alias("dst"), F.lit(score).alias("score"))


namesake = (F.col("person") + 1) % 500
monday = (
    matches(record("crm"), record("shop"), 0.95)
    .union(matches(record("shop"), record("web"), 0.85))
    .union(matches(record("web"), record("crm", namesake), 0.4))
)
tuesday = matches(record("app"), record("web"), 0.9)

# COMMAND ----------

# MAGIC %md
# MAGIC A customer is a connected component of the strong matches. The weak ones would chain
# MAGIC everybody together.

# COMMAND ----------

strong = {"weight": "score", "threshold": 0.8}
graph = sg.Graph.from_edges(monday, directed=False)
customers = sg.connected_components(graph, **strong)
sg.draw(graph, customers, limit=30)

# COMMAND ----------

# MAGIC %md
# MAGIC Tuesday's run reads only the new matches. A component is named by its smallest id, which
# MAGIC the app's records change, so `stable_ids` gives the customers their old names back. Its
# MAGIC result is all that Wednesday's run needs, as `previous` and as the old ids.

# COMMAND ----------

with sg.Graph.from_edges(tuesday, directed=False) as news:
    merged = sg.connected_components(news, previous=customers, **strong)
published = sg.stable_ids(merged, customers)
published.orderBy("component", "id").show(8)

# COMMAND ----------

systems = ("app", "crm", "shop", "web")
expected = {f"{system}-{n:03}": f"crm-{n:03}" for n in range(500) for system in systems}
assert dict(published.collect()) == expected
graph.close()
