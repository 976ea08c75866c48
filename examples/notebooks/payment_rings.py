# Databricks notebook source
# MAGIC %md
# MAGIC # Rings and mule accounts in payments
# MAGIC
# MAGIC Find money that goes round in a circle, accounts that only pass money on, and where stolen
# MAGIC money ends up.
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
from datetime import datetime, timedelta

from pyspark.sql import functions as F

import sparkgraph as sg

# A month of everyday payments between 300 accounts, of which the last five pay out cash.
draw, first_day = random.Random(0), datetime(2024, 4, 1)
ids = [f"A{n:03}" for n in range(300)]
rows = [
    (*draw.sample(ids, 2), draw.randint(5, 400), first_day + timedelta(days=30 * draw.random()))
    for _ in range(1500)
]


def pass_on(route, amount, day):
    """Each account on the route keeps 2%, and sends the rest on two hours later."""
    for hop, (payer, payee) in enumerate(itertools.pairwise(route)):
        time = first_day + timedelta(days=day, hours=2 * hop)
        rows.append((payer, payee, round(amount * 0.98**hop), time))


hidden_rings = [ids[10:13], ids[20:25]]
for day, ring in enumerate(hidden_rings):
    pass_on([*ring, ring[0]], 9000, day)
victims, hidden_mules, collector = ids[100:108], ids[200:202], ids[210]
for day, victim in enumerate(victims):
    pass_on([victim, hidden_mules[day % 2], collector, ids[-1]], 2000, 10 + day)

payments = spark.createDataFrame(rows, "payer string, payee string, amount int, time timestamp")
kinds = [(id, "cash" if id in ids[-5:] else "private") for id in ids]
graph = sg.Graph.from_edges(payments, src="payer", dst="payee").with_vertices(
    spark.createDataFrame(kinds, "id string, kind string")
)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Rings
# MAGIC
# MAGIC Everyday payments make many cycles by chance. In a ring the money really goes round: each
# MAGIC payment follows the one before, and the last comes within a day of the first.

# COMMAND ----------

by_chance = sg.find_cycles(graph, min_length=3, max_length=5).count()
rings = sg.find_cycles(graph, min_length=3, max_length=5, increasing="time", within=timedelta(1))
print(f"{rings.count()} of {by_chance} cycles are rings.")
sg.draw(graph, rings)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Mule accounts
# MAGIC
# MAGIC A mule gets money from several strangers, whom it never pays, and soon sends nearly all of
# MAGIC it on. The pattern gives the shape, and the filter the amounts and times.

# COMMAND ----------

relays = (
    graph.find("(payer)-[got]->(mule); (mule)-[sent]->(payee); !(mule)-[]->(payer)", distinct=True)
    .where("got.amount >= 1000 AND sent.amount BETWEEN 0.9 * got.amount AND got.amount")
    .where("sent.time BETWEEN got.time AND got.time + INTERVAL 6 HOURS")
)
mules = (
    relays.groupBy("mule.id")
    .agg(F.count_distinct("payer.id").alias("payers"), F.sum("sent.amount").alias("passed_on"))
    .where("payers >= 3")
)
mules.orderBy("id").show()

# COMMAND ----------

# MAGIC %md
# MAGIC ## Where the money went
# MAGIC
# MAGIC Follow large payments forwards in time, from the mules to any account that pays out cash.

# COMMAND ----------

trails = sg.paths(
    graph, mules, F.col("kind") == "cash", max_length=4, where="amount >= 1000", increasing="time"
)
routes = trails.select("vertices").distinct()
routes.show(truncate=False)
sg.draw(graph, trails)

# COMMAND ----------

assert sorted(ring.vertices for ring in rings.collect()) == hidden_rings
assert sorted(mule.id for mule in mules.collect()) == hidden_mules
assert sorted(routes.collect()) == [([mule, collector, ids[-1]],) for mule in hidden_mules]
graph.close()
