# Databricks notebook source
# MAGIC %md
# MAGIC # Recommendations from purchases
# MAGIC
# MAGIC From a table of who bought what come two lists: the items like an item, and the items for a
# MAGIC user. Each user's last purchase is held out, to see whether the lists would have had it.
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

import random
from collections import Counter

from pyspark.sql import Window
from pyspark.sql import functions as F

import sparkgraph as sg

# Each of 200 users buys five items for one hobby, and one of any kind.
draw = random.Random(0)
hobbies = ["baking", "camping", "chess", "cycling", "fishing", "knitting"]
shelves = [[f"{hobby} {n}" for n in range(12)] for hobby in hobbies]
items = [item for shelf in shelves for item in shelf]
history, held_out = [], {}
for user in (f"user {n}" for n in range(200)):
    basket = draw.sample(draw.choice(shelves), 5)
    basket.append(draw.choice([item for item in items if item not in basket]))
    draw.shuffle(basket)
    held_out[user] = basket.pop()
    history += [(user, item) for item in basket]
purchases = spark.createDataFrame(history, "user string, item string")

# COMMAND ----------

# MAGIC %md
# MAGIC ## Items like this
# MAGIC
# MAGIC `similarity` compares what vertices point to, so the edges lead from items to their buyers.
# MAGIC Users and items are vertices of one graph, so no user may have the id of an item.

# COMMAND ----------

with sg.Graph.from_edges(purchases, src="item", dst="user") as bought_by:
    alike = sg.similarity(bought_by, metric="cosine", top_k=3)
alike.where("src = 'chess 0'").orderBy(F.desc("similarity"), "dst").show()

# COMMAND ----------

with sg.Graph.from_edges(alike) as catalogue:
    picture = sg.draw(catalogue)
picture

# COMMAND ----------

# MAGIC %md
# MAGIC ## For this user
# MAGIC
# MAGIC A walker goes from a user to an item, on to another of its buyers, and so forth, so this
# MAGIC graph is undirected. A ranking also has users, and the items that the user has already, so
# MAGIC ask for more than you will show.

# COMMAND ----------

with sg.Graph.from_edges(purchases, src="user", dst="item", directed=False) as shop:
    ranks = sg.personalized_pagerank(shop, list(held_out), top_k=60)

new_items = (
    ranks.toDF("user", "item", "rank")
    .where("item NOT LIKE 'user %'")
    .join(purchases, ["user", "item"], "left_anti")
)
place = F.row_number().over(Window.partitionBy("user").orderBy(F.desc("rank"), "item"))
suggested = new_items.withColumn("place", place).where("place <= 8").toPandas()
suggested[suggested.user == "user 0"]

# COMMAND ----------

# MAGIC %md
# MAGIC ## Would they have bought it?
# MAGIC
# MAGIC The yardstick is to offer each user the eight best sellers that they do not have.

# COMMAND ----------

best_sellers = [item for item, _ in Counter(item for _, item in history).most_common()]
owned, offered = set(history), set(zip(suggested.user, suggested.item, strict=True))
hits = sum(purchase in offered for purchase in held_out.items())
yardstick = sum(
    last in [item for item in best_sellers if (user, item) not in owned][:8]
    for user, last in held_out.items()
)
print(f"Of {len(held_out)} last purchases, {hits} were suggested and {yardstick} best sellers.")

assert hits > 4 * yardstick
same_hobby = [src.split()[0] == dst.split()[0] for src, dst, _ in alike.collect()]
assert sum(same_hobby) > 0.95 * len(same_hobby)
