# Databricks notebook source
# MAGIC %md
# MAGIC # Entity resolution
# MAGIC
# MAGIC Join records into customers by their e-mail addresses, phones and devices. Then take in a
# MAGIC day's changes, and keep the customers' ids.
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

# Each of 500 people has a record in four systems, and no one value is in all of them. The web
# form fills in an address for everyone who gave none.
people = spark.range(500).toDF("person")
email = F.format_string("person%d@example.org", "person")
phone = F.format_string("+1 555 %04d", "person")
device = F.format_string("device-%d", "person")
absent = F.lit(None).cast("string")


def system(name, email, phone, device):
    id = F.format_string(f"{name}-%03d", "person")
    return people.select(id, email, phone, device).toDF("id", "email", "phone", "device")


monday = (
    system("crm", email, phone, absent)
    .union(system("shop", F.upper(email), absent, device))
    .union(system("web", F.lit("nobody@example.org"), F.lit(""), device))
)

# COMMAND ----------

# MAGIC %md
# MAGIC Records that share a value are linked, and a customer is a connected component. Nobody has
# MAGIC more than ten records, so `max_shared` keeps the form's address from joining everybody.

# COMMAND ----------

matching = {"keys": [F.lower("email"), "phone", "device"], "max_shared": 10}
graph = sg.link_records(monday, **matching)
customers = sg.connected_components(graph)
sg.draw(graph, customers, limit=30)

# COMMAND ----------

# MAGIC %md
# MAGIC On Tuesday the app's records arrive, one person asks to be forgotten, and a new record shows
# MAGIC that two customers are one. A component is named by its smallest id, which the app's records
# MAGIC change, so `stable_ids` gives the customers their old names back. Its result is all that
# MAGIC Wednesday's run needs.

# COMMAND ----------

both = spark.sql("SELECT 'call-001', 'person1@example.org', '+1 555 0002', NULL")
tuesday = monday.union(system("app", absent, phone, absent)).union(both)
with sg.link_records(tuesday.where("id NOT LIKE '%-499'"), **matching) as linked:
    published = sg.stable_ids(sg.connected_components(linked), customers)
published.orderBy("component", "id").show(8)

# COMMAND ----------

# MAGIC %md
# MAGIC Other systems hold Monday's ids. `cluster_changes` tells them which to replace or close.

# COMMAND ----------

changes = sg.cluster_changes(published, customers).where("change != 'grew'")
changes.show()

# COMMAND ----------

names = ("app", "crm", "shop", "web")
expected = {f"{name}-{n:03}": f"crm-{1 if n == 2 else n:03}" for n in range(499) for name in names}
assert dict(published.collect()) == expected | {"call-001": "crm-001"}
assert set(map(tuple, changes.collect())) == {
    ("crm-001", "crm-001", 3, "merged"),
    ("crm-002", "crm-001", 3, "merged"),
    ("crm-499", None, 3, "retired"),
}
graph.close()
