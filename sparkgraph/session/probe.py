"""Asks the executors' Python workers a question."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sparkgraph.session import jvm

MOST_TASKS = 64


def ask(spark: SparkSession, question: Callable[[], Any]) -> list[Any]:
    """Call a function in a task for each core, and give the distinct answers.

    They pass as JSON, so the workers need neither Arrow nor sparkgraph.
    """
    tasks = min(jvm.task_slots(spark), MOST_TASKS)
    answer = F.udf(lambda _: json.dumps(question()), "string", useArrow=False)
    rows = spark.range(0, tasks, 1, tasks).select(answer("id")).collect()
    return [json.loads(text) for text in sorted({row[0] for row in rows})]
