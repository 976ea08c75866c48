"""``sparkgraph resolve``: from records and the ids of the day before, to today's ids and changes.

The output has three tables, which change in one commit: ``ids``, ``changes``, and ``run``. The one
row of ``run`` has a digest of the records and the keys as ``id``, and digests of the ids
``before`` and ``after``. By those, a day that is run again is known and left as it is.
"""

from __future__ import annotations

import hashlib
import time
from argparse import Namespace
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph import storage
from sparkgraph.adapters import locations
from sparkgraph.io import check_outputs, read_vertices
from sparkgraph.io.write import write_each
from sparkgraph.jobs.compositions import as_published
from sparkgraph.jobs.earlier import read_result
from sparkgraph.jobs.messages import say
from sparkgraph.jobs.place import Place
from sparkgraph.jobs.record_arguments import RESOLVE_FORMATS
from sparkgraph.jobs.record_jobs import Records
from sparkgraph.programs.frames import digest_of_rows
from sparkgraph.session.failures import surfacing
from sparkgraph.storage import paths
from sparkgraph.storage.space import spilling

TABLES = ("ids", "changes", "run")
_EMPTY = "no rows"


@dataclass(frozen=True)
class Resolve:
    """The job of ``resolve``. ``earlier`` holds the old ids, unless they are in the output."""

    records: Records
    outputs: list[Place]
    format: str
    earlier: Place | None
    mode: str | None

    @classmethod
    def of(cls, options: Namespace) -> Resolve:
        name = options.output_format or _format_of(options.output, "parquet")
        outputs = [Place("output", options.output, name) for _ in TABLES]
        records = Records.of(options, outputs)
        for place, table in zip(outputs, TABLES, strict=True):
            place.keywords["subdirectory"] = table
        earlier = None
        if options.ids_from:
            earlier = Place("vertices", options.ids_from, options.result_format)
        elif options.previous:
            its = options.result_format or _format_of(options.previous, name)
            earlier = _table(options.previous, "ids", its)
        return cls(records, outputs, name, earlier, options.mode)

    def run(self, spark: SparkSession) -> None:
        start, output = time.monotonic(), self.outputs[0].location
        outputs = [each.build() for each in self.outputs]
        check_outputs(spark, *outputs, mode="overwrite")  # It finishes a killed job's commit.
        files, path = storage.locate(spark, output)
        present = files.names(path) if (exists := files.exists(path)) else []
        held = _table(output, "ids", self.format)
        in_place = self.earlier is None or _is_same(spark, self.earlier, held)
        earlier = None if in_place and all(map(paths.is_hidden, present)) else self.earlier or held
        with spilling(), surfacing():
            records = self.records.read(spark)
            say(f"Earlier ids: {earlier.location if earlier else 'none'}.")
            old = None if earlier is None else _read_ids(records, earlier)
            today, before = self._digest_of(records, must_exist=old is not None), _digest(old)
            if "run" in present and self._has_run(spark, today, before):
                say(f"{output} has the result of these records and keys, and is left as it is.")
                return
            mode = self.mode or ("overwrite" if in_place and exists else "error")
            check_outputs(spark, *outputs, mode=mode)
            ids, changes = self._resolved(records, old)
            run = spark.range(0, 1, 1, 1).select(*map(F.lit, (today, before, _digest(ids))))
            tables = ids, changes, run.toDF("id", "before", "after")
            write_each(spark, list(zip(tables, outputs, strict=True)), mode)
        say(f"Wrote {output}. It took {time.monotonic() - start:.1f} s.")

    def _digest_of(self, records: DataFrame, must_exist: bool) -> str:
        """A fingerprint of the records and of the rules for matching them."""
        digest = _digest(records)
        if must_exist and digest == _EMPTY:
            raise sg.InputError(
                "There are no records, so every id would retire for good. Check --records: it "
                "must hold all of them, and not only the new ones."
            )
        parts = digest, records.columns, list(self.records.keys), self.records.max_shared
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _has_run(self, spark: SparkSession, today: str, before: str) -> bool:
        """Whether the output is that of today's records, and came from or holds the earlier ids."""
        table = _table(self.outputs[0].location, "run", self.format)
        [(records, *ids)] = read_vertices(spark, table.build()).collect()
        return records == today and before in ids

    def _resolved(self, records: DataFrame, old: DataFrame | None) -> list[DataFrame]:
        """The ids and the changes."""
        settings = self.records.settings
        with self.records.link(records) as graph:
            found = sg.connected_components(graph)
        ids = as_published(found) if old is None else sg.stable_ids(found, old, settings=settings)
        changes = sg.cluster_changes(ids, ids.limit(0) if old is None else old, settings=settings)
        counts = sorted(changes.groupBy("change").count().collect())
        say(f"Changes: {', '.join(f'{n:,} {change}' for change, n in counts) or 'none'}.")
        return [ids, changes]


def _read_ids(records: DataFrame, place: Place) -> DataFrame:
    id_type = records.schema["id"].dataType
    return as_published(read_result(records.sparkSession, id_type, place, ["component"]))


def _digest(frame: DataFrame | None) -> str:
    """A fingerprint of a frame's rows, which does not depend on their order."""
    count, total = (0, None) if frame is None else digest_of_rows(frame).collect()[0]
    return f"{count} rows, {total}" if count else _EMPTY


def _format_of(location: str, default: str) -> str:
    """The format that a location's extension or scheme names."""
    name = locations.name_of("output", location)
    if name not in (*RESOLVE_FORMATS, locations.DEFAULTS["output"]):
        raise sg.ArgumentError(
            f"{location} cannot hold both the ids and the changes, which must change in one "
            f"commit. Name a directory, for files of {', '.join(RESOLVE_FORMATS)}."
        )
    return name if name in RESOLVE_FORMATS else default


def _table(location: str, table: str, name: str) -> Place:
    return Place("vertices", paths.join(location, table), name)


def _is_same(spark: SparkSession, a: Place, b: Place) -> bool:
    if a.function is not b.function:
        return False
    return storage.locate(spark, a.location)[1] == storage.locate(spark, b.location)[1]
