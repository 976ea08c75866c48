"""How a text, CSV or JSON output was written, so that it can be read back without guessing.

Spark puts one UUID in the names of all the part files of a write. Their record is the JSON file
``.sparkgraph/_/UUID.record`` beside them. It lies so deep because ``hadoop fs -getmerge`` copies a
hidden file into the data, and Spark reads the files of a hidden directory that ``*`` matches.
Every later release must read what this one writes, and ``.sparkgraph/UUID.record`` as well.
"""

from __future__ import annotations

import json
import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph import storage
from sparkgraph.adapters.text import formulas, nested
from sparkgraph.adapters.text.parsing import parsed
from sparkgraph.adapters.text.printing import GIRAPH_NULL
from sparkgraph.errors import InputError
from sparkgraph.io.commit.job_files import OWN_RECORDS, RECORDS, SPARK_UUID
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt
from sparkgraph.io.file_output import SparkFileOutput
from sparkgraph.io.input_files import InputFile
from sparkgraph.io.output_rows import Data
from sparkgraph.storage import FileSystem, MissingFile, paths
from sparkgraph.storage.parallel import in_parallel

VERSION = 1

#: The field that a format prints where the data has no column for it.
ABSENT = T.StructField("", T.NullType())

_PART = re.compile(rf"part-\d+-.*?({SPARK_UUID})")


@dataclass(frozen=True)
class Record:
    """The layout and the types of the part files of one write.

    Attributes:
        format: ``"delimited"``, ``"csv"``, ``"json"``, ``"adjacency"``, ``"json-adjacency"`` or
            ``"json-base64"``.
        schema: The fields in the file's order. A field named ``""`` is no column: Giraph's formats
            print a null where there is no value. For adjacency formats the fields are the id, the
            value, and an edge's target and weight.
        keys: The positions of ``id``, or of ``src`` and ``dst``, or nothing if there are none.
        header: Whether each file starts with the names.
        separator: What stands between fields.
        quotes: False for Giraph's formats, where nothing is quoted and null is ``(null)``.
        guarded: Whether text that a spreadsheet would run has an apostrophe before it.
        time_zone: That of timestamps without an offset.
        options: The items of :attr:`spark_options`.
    """

    format: str
    schema: T.StructType
    keys: tuple[int, ...] = ()
    header: bool = False
    separator: str = ""
    quotes: bool = True
    guarded: bool = False
    time_zone: str = ""
    options: tuple[tuple[str, str], ...] = ()

    @staticmethod
    def of(format: str, rows: DataFrame, fields: Sequence[T.StructField], **rest: Any) -> Record:
        """The record of some fields that are printed in the session of ``rows``."""
        schema = nested.retyped(T.StructType(list(fields)), _readable)
        assert isinstance(schema, T.StructType)
        if '"timestamp"' in schema.json():
            rest["time_zone"] = rows.sparkSession.conf.get("spark.sql.session.timeZone")
        return Record(format, schema, **rest)

    @property
    def spark_options(self) -> dict[str, str]:
        """With these Spark's reader gives each field of a CSV file as its exact text, or null."""
        return dict(self.options)

    def value(self, position: int, text: Column) -> Column:
        """A field's value, from its unquoted text: null if it is empty, unless it was quoted."""
        kind = self.schema[position].dataType
        if not self.quotes:
            text = F.when(~text.eqNullSafe(GIRAPH_NULL), F.coalesce(text, F.lit("")))
        if self.guarded and isinstance(kind, T.StringType):
            text = formulas.unguarded(text)
        return parsed(text, kind, self.time_zone)

    def encode(self) -> bytes:
        body = {**vars(self), "schema": self.schema.jsonValue(), "options": self.spark_options}
        return json.dumps({"version": VERSION, **body}).encode() + b"\n"

    @staticmethod
    def decode(data: bytes, path: str) -> Record:
        try:
            body = json.loads(data, object_hook=_without_code)
            if (version := body.pop("version")) != VERSION:
                raise InputError(
                    f"{path} is a record of format version {version}, and this release of "
                    f"sparkgraph reads version {VERSION}. Upgrade sparkgraph."
                )
            body["schema"] = T.StructType.fromJson(body["schema"])
            body["keys"], body["options"] = tuple(body["keys"]), tuple(body["options"].items())
            return Record(**body)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(
                f"Cannot read {path}, which says how the files there were written: {error}. Write "
                "them again, or delete it to have their layout and types guessed."
            ) from error


def _readable(kind: T.DataType) -> T.DataType:
    """The type that a simple value's text is read back as."""
    is_text = isinstance(kind, T.StringType | T.CharType | T.VarcharType | T.UserDefinedType)
    return T.StringType() if is_text else kind


def _without_code(found: dict[str, Any]) -> dict[str, Any]:
    if found.get("type") == "udt":  # PySpark would import or unpickle its class.
        raise ValueError("it names a user-defined type")
    return found


def recorded(files: Sequence[InputFile]) -> list[Record | None]:
    """Each file's record, or None if another program or an earlier release wrote it."""
    places = [_record_path(file.path) for file in files]
    systems = {place: file.system for place, file in zip(places, files, strict=True) if place}
    records = in_parallel(lambda place: _read(systems[place], place), systems)
    found = dict(zip(systems, records, strict=True))
    return [found[place] if place else None for place in places]


def _record_path(part: str) -> str | None:
    match = _PART.match(paths.name(part))
    return paths.join(paths.parent(part), OWN_RECORDS, f"{match[1]}.record") if match else None


def _read(system: FileSystem, path: str) -> Record | None:
    for place in (path, path.replace(f"/{OWN_RECORDS}/", f"/{RECORDS}/")):
        with suppress(MissingFile):
            return Record.decode(system.read(place), place)
    return None


class RecordedOutput(SparkFileOutput):
    """An output that prints its rows as text, and stages a record of how with the part files."""

    @abstractmethod
    def printed(self, rows: DataFrame) -> DataFrame:
        """What ``save`` is given."""

    def record(self, rows: DataFrame) -> Record | None:
        """How the rows are printed, unless only the user's own code knows."""
        return None

    def select(self, data: Data) -> DataFrame:
        rows = super().select(data)
        self.printed(rows)  # It refuses what the format cannot hold, before any work.
        return rows

    def stage(
        self, rows: DataFrame, job: JobContext, committer: OutputCommitter, output: int
    ) -> list[Receipt]:
        (receipt,) = super().stage(self.printed(rows), job, committer, output)
        if record := self.record(rows):
            system, directory = storage.locate(job.spark, receipt.value)
            parts = (paths.join(directory, name) for name in system.names(directory))
            for path in set(filter(None, map(_record_path, parts))):
                system.write(path, record.encode())
        return [receipt]
