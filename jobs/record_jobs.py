"""The jobs of ``link-records`` and ``cluster-changes``, and how records are read for them."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.adapters.tabular import CsvInput
from sparkgraph.adapters.text import VertexList
from sparkgraph.arguments import match_column, require_column, require_count
from sparkgraph.io import read_vertices
from sparkgraph.jobs.earlier import read_result
from sparkgraph.jobs.job import Job
from sparkgraph.jobs.keywords import distribute
from sparkgraph.jobs.messages import say
from sparkgraph.jobs.place import Place
from sparkgraph.jobs.shared_options import apply_input_flags, delivery, output_places, settings_call
from sparkgraph.session.failures import surfacing
from sparkgraph.storage.space import spilling


@dataclass(frozen=True)
class Records:
    """The input of ``link-records`` and ``resolve``: where the records are, and how they match."""

    places: Sequence[Place]
    keys: Sequence[str]
    max_shared: int | None
    settings: sg.Settings

    @classmethod
    def of(cls, options: Namespace, outputs: Sequence[Place]) -> Records:
        """Take the records' options from a command line, and hand ``--set`` to ``outputs`` too."""
        require_count("--max-shared", options.max_shared, least=1)
        places = [Place("vertices", each, options.vertices_format) for each in options.vertices]
        for place in places:
            if place.function is VertexList and options.header is None:
                place.keywords["header"] = True  # Keys are named, so columns must have names.
        apply_input_flags(options, [], places)
        distribute(options.set, [places, [settings := settings_call(options)], outputs])
        return cls(places, options.key, options.max_shared, settings())

    def read(self, spark: SparkSession) -> DataFrame:
        """Read the records. Delimited text stays text, or +49 and 49 would be equal keys."""
        for place in self.places:
            if place.function in (VertexList, CsvInput):
                texts = dict.fromkeys(read_vertices(spark, place.build()).columns[1:], "string")
                place.keywords["types"] = texts | place.keywords.get("types", {})
        return read_vertices(spark, *(each.build() for each in self.places), report=say)

    def link(self, records: DataFrame) -> sg.Graph:
        keys = [_key(text, records.columns) for text in self.keys]
        return sg.link_records(
            records, keys=keys, max_shared=self.max_shared, settings=self.settings
        )


def _key(text: str, columns: list[str]) -> str | list[str] | Column:
    """Parse a ``--key``: a column's name, several with commas between, or else SQL."""
    if match_column(text, columns):
        return text
    names = [each.strip() for each in text.split(",")]
    if all(each.isidentifier() or match_column(each, columns) for each in names):
        return [require_column(each, columns, "records") for each in names]
    return F.expr(text)


def plan_links(options: Namespace) -> Job:
    """Build the job of ``link-records``, whose result is the edges between the records."""
    outputs = output_places(options)
    records = Records.of(options, outputs)
    return Job(
        lambda spark: records.link(records.read(spark)),
        lambda graph: graph.edges,
        delivery(options, outputs, "src", per_vertex=False),
    )


class ClusterChanges:
    """The job of ``cluster-changes``, which reads two earlier outputs and no graph."""

    def __init__(self, options: Namespace) -> None:
        locations = *options.vertices, options.old
        self.new, self.old = (Place("vertices", each, options.result_format) for each in locations)
        outputs, self.settings = output_places(options), settings_call(options)
        distribute(options.set, [[self.new, self.old], [self.settings], outputs])
        self.delivery = delivery(options, outputs, "-members", per_vertex=False)

    def run(self, spark: SparkSession) -> None:
        started = time.monotonic()
        if not self.delivery.check(spark):
            return
        with spilling(), surfacing():
            new = read_result(spark, None, self.new, ["component"])
            old = read_result(spark, new.schema["id"].dataType, self.old, ["component"])
            self.delivery.deliver(sg.cluster_changes(new, old, settings=self.settings()), started)
