"""Looks at the files that an output already holds, to see whether an append would fit them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pyspark.sql import SparkSession

from sparkgraph import storage
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile
from sparkgraph.io.recovery import NothingCommitted, readable_paths
from sparkgraph.storage import FileSystem, dbio, paths

# How each binary format's first and last four bytes, put together, look.
_SIGNATURES = {"parquet": rb"(PAR[1E])\1", "orc": rb"ORC.ORC.", "SequenceFile": rb"SEQ\x06"}


def part_files(spark: SparkSession, directory: str, keys: Sequence[str]) -> Iterator[InputFile]:
    """A directory's committed files. Each is looked at only when asked for.

    They must lie in partitions by ``keys``. Empty files are left out.
    """
    system, directory = storage.locate(spark, directory)
    try:
        patterns = readable_paths(spark, paths.escape_glob(directory))
    except NothingCommitted:
        return
    for found in (entry for pattern in patterns for entry in system.glob(pattern)):
        if found.is_directory:
            files = _files_below(spark, system, found.path, keys)
            yield from (replace(file, directory=(found.path, 0)) for file in files)
        elif keys:
            raise _not_partitioned(found.name, keys[0])
        elif found.size:
            yield InputFile(system, found.path, found.size)


def _files_below(
    spark: SparkSession, system: FileSystem, directory: str, keys: Sequence[str]
) -> Iterator[InputFile]:
    def is_expected(name: str) -> bool:
        return name.lower().startswith(f"{keys[0].lower()}=" if keys else "part-")

    names = system.names(directory)
    strays = dbio.uncommitted(spark, system, {directory: names})
    for name in sorted(names, key=is_expected):
        if (path := paths.join(directory, name)) in strays:
            continue
        is_partition = "=" in name and not name.startswith(".")
        if (paths.is_hidden(name) and not is_partition) or not (entry := system.status(path)):
            continue
        if keys and entry.is_directory and is_expected(name):
            yield from _files_below(spark, system, path, keys[1:])
        elif keys and (entry.is_directory or entry.size):
            raise _not_partitioned(name, keys[0])
        elif entry.is_directory:
            raise InputError(
                f"it holds the directory {name}, and readers would not take files beside that "
                "for more of the same. Name the directory that the rows belong in"
                + (", or add its column to partition_by." if is_partition else ".")
            )
        elif entry.size:
            yield InputFile(system, path, entry.size)


def _not_partitioned(name: str, key: str) -> InputError:
    return InputError(
        f"it holds {name} where the partitions by {key!r} would go. Make partition_by agree with "
        "what is there, or choose another path."
    )


def other_format(file: InputFile, wanted: str = "text") -> str | None:
    """A message if a file's format is not ``wanted``: parquet, orc, SequenceFile or text."""
    ends = b"".join(file.system.read(file.path, 4, at) for at in (0, max(file.size - 4, 0)))
    found = next((k for k, marks in _SIGNATURES.items() if re.match(marks, ends, re.S)), "text")
    if found == wanted:
        return None
    return f"the format of {paths.name(file.path)} is {found}, and this output's is {wanted}"
