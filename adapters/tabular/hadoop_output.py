"""Runs any Java Hadoop OutputFormat. This is the one output that needs a classic session."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkgraph.adapters.text import writable
from sparkgraph.errors import ArgumentError, OutputError
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt
from sparkgraph.io.existing_files import other_format
from sparkgraph.io.file_output import FileOutputFormat
from sparkgraph.io.input_files import InputFile
from sparkgraph.io.output_rows import Data, check_part, require, single
from sparkgraph.session import jvm
from sparkgraph.session.failures import failure
from sparkgraph.storage.base import first_line
from sparkgraph.storage.task_files import SAFE_TASK_COMMITS
from sparkgraph.values.conversion import column

_NEW_API, _OLD_API = (f"org.apache.hadoop.{api}.OutputFormat" for api in ("mapreduce", "mapred"))
_TO_WRITABLE = "org.apache.spark.api.python.JavaToWritableConverter"

# For each Spark type, its encoder's name and its Writable's.
_WRITABLES = {
    "int": ("INT", "IntWritable"),
    "bigint": ("LONG", "LongWritable"),
    "float": ("FLOAT", "FloatWritable"),
    "double": ("DOUBLE", "DoubleWritable"),
    "boolean": ("BOOLEAN", "BooleanWritable"),
    "string": ("STRING", "Text"),
    "binary": ("BINARY", "BytesWritable"),
    "void": ("STRING", "NullWritable"),
}


class HadoopOutput(FileOutputFormat):
    """Pairs of a key and a value, written by a Java OutputFormat of either Hadoop API.

    Args:
        output_format: The name of a class on Spark's class path.
        path: The directory, which is committed like any other file output. Leave it out for a
            format that writes elsewhere. Its own committer then decides what a failure leaves, and
            the mode must be ``"append"``.
        of: Whether a graph's ``"vertices"`` or its ``"edges"`` are written.
        key, value: Columns. By default ``id`` or ``src``, and the one other column, if there is
            one. Each becomes the Writable of its type.
        key_converter, value_converter: Names of ``org.apache.spark.api.python.Converter`` classes,
            to make other objects.
        configuration: Hadoop settings for the format.
    """

    def __init__(
        self,
        output_format: str,
        path: str | os.PathLike[str] | None = None,
        *,
        of: str = "vertices",
        key: str | None = None,
        value: str | None = None,
        key_converter: str = _TO_WRITABLE,
        value_converter: str = _TO_WRITABLE,
        configuration: Mapping[str, str] | None = None,
        subdirectory: str = "",
    ) -> None:
        super().__init__("" if path is None else path, subdirectory=subdirectory)
        self.output_format, self.of, self.writes_files = (
            output_format,
            check_part(of),
            path is not None,
        )
        self.key, self.value = key or ("src" if of == "edges" else "id"), value
        self.converters, self.configuration = (key_converter, value_converter), configuration or {}

    def check_output_specs(self, job: JobContext) -> None:
        if jvm.gateway(job.spark) is None:
            raise OutputError(
                f"{self.output_format} runs on RDDs, which Spark Connect does not have. Use a "
                "classic session, or another output."
            )
        for converter in self.converters:
            _load(job.spark, converter)
        if not (self._implements(job.spark, _NEW_API) or self._implements(job.spark, _OLD_API)):
            raise ArgumentError(f"{self.output_format} is not a Hadoop OutputFormat.")

    def _implements(self, spark: SparkSession, api: str) -> bool:
        return bool(_load(spark, api).isAssignableFrom(_load(spark, self.output_format)))

    def get_output_committer(self) -> OutputCommitter:
        return super().get_output_committer() if self.writes_files else _OwnCommitter(self)

    def check_append(self, job: JobContext, data: Data) -> None:
        if self.writes_files:
            super().check_append(job, data)

    def select(self, data: Data) -> DataFrame:
        rows, user = super().select(data), type(self).__name__
        require(rows.columns, [self.key], user)
        value = single([n for n in rows.columns if n != self.key], self.value, "value", user)
        second = _present(rows, value) if value else F.lit(None)
        return rows.select(_present(rows, self.key).alias("_1"), second.alias("_2"))

    def stage(
        self, rows: DataFrame, job: JobContext, committer: OutputCommitter, output: int
    ) -> list[Receipt]:
        if self.writes_files:
            return super().stage(rows, job, committer, output)
        return [Receipt(output, 0, rows)]

    def save(self, rows: DataFrame, directory: str) -> None:
        spark = rows.sparkSession
        java: Any = jvm.gateway(spark)
        settings = java.org.apache.hadoop.mapred.JobConf(jvm.hadoop_configuration(spark))
        new_api = self._implements(spark, _NEW_API)
        format_key = "mapreduce.job.outputformat.class" if new_api else "mapred.output.format.class"
        for name, text in {
            **self._classes(rows),
            **self.configuration,
            **SAFE_TASK_COMMITS,
            **({"mapreduce.output.fileoutputformat.outputdir": directory} if directory else {}),
            format_key: self.output_format,
        }.items():
            settings.set(name, str(text))
        pairs = self._pairs(rows)
        (pairs.saveAsNewAPIHadoopDataset if new_api else pairs.saveAsHadoopDataset)(settings)

    def _classes(self, rows: DataFrame) -> dict[str, str]:
        """The settings that name the key's class and the value's."""
        names = [f"mapreduce.job.output.{part}.class" for part in ("key", "value")]
        return {
            name: self.configuration.get(name, f"org.apache.hadoop.io.{_WRITABLES[kind][1]}")
            for name, (_, kind) in zip(names, rows.dtypes, strict=True)
        }

    def _pairs(self, rows: DataFrame) -> Any:
        """The rows as a JavaPairRDD. Through Python, small longs would turn into ints."""
        spark = rows.sparkSession
        java: Any = jvm.gateway(spark)
        api, factory = java.org.apache.spark.api, java.org.apache.spark.sql.Encoders
        encoder = factory.tuple(*(getattr(factory, _WRITABLES[k][0])() for _, k in rows.dtypes))
        typed = getattr(rows._jdf, "as")(encoder).javaRDD()
        typed = typed if typed.getNumPartitions() else typed.repartition(1)
        converters = [_load(spark, name).newInstance() for name in self.converters]
        converted = api.python.PythonHadoopUtil.convertRDD(typed.rdd(), *converters)
        return api.java.JavaPairRDD.fromJavaRDD(converted.toJavaRDD())


class SequenceFileOutput(HadoopOutput):
    """SequenceFiles of ids and values. Options as for :class:`HadoopOutput`."""

    def __init__(self, path: str | os.PathLike[str], **options: Any) -> None:
        name = "org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat"
        super().__init__(name, path, **options)

    def difference(self, spark: SparkSession, data: Data, files: Iterator[InputFile]) -> str | None:
        if (file := next(files, None)) is None:
            return None
        if other := other_format(file, "SequenceFile"):
            return other
        header = file.system.read(file.path, 1024)
        key, offset = writable.decode("string", header, 4)
        old = [key, writable.decode("string", header, offset)[0]]
        new = list(self._classes(self.select(data)).values())
        return None if old == new else f"it holds {' and '.join(old)}, not {' and '.join(new)}"


class _OwnCommitter(OutputCommitter):
    """Leaves everything to the Java format's committer."""

    def __init__(self, output: HadoopOutput) -> None:
        self.output = output

    def __str__(self) -> str:
        return self.output.output_format

    def check(self, job: JobContext) -> bool:
        if job.mode != "append":
            raise OutputError(
                f"Without a path, {self} commits by itself, and the mode {job.mode!r} cannot be "
                "promised. Give a path, or set the mode to append."
            )
        return True

    def commit_job(self, job: JobContext, receipts: Sequence[Receipt]) -> None:
        self.output.save(receipts[0].value, "")


def _load(spark: SparkSession, name: str) -> Any:
    java: Any = jvm.gateway(spark)
    try:
        return java.java.lang.Thread.currentThread().getContextClassLoader().loadClass(name)
    except Exception as error:
        raise OutputError(
            f"Cannot load {name}: {first_line(error)}. Check the name, and give Spark its jar."
        ) from error


def _present(rows: DataFrame, name: str) -> Column:
    kind = dict(rows.dtypes)[name]
    if kind not in _WRITABLES:
        raise OutputError(
            f"The column {name} is of type {kind}, which has no Writable. Cast it to one of: "
            f"{', '.join(each for each in _WRITABLES if each != 'void')}."
        )
    why = f"The column {name} holds a null, which its Writable cannot. Fill or drop the nulls."
    return (
        column(name)
        if kind == "void"
        else F.coalesce(column(name), failure(OutputError, F.lit(why)))
    )
