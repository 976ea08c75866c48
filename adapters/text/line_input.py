"""Text formats whose lines are parsed in Python: a subclass supplies only ``parse_line``."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sparkgraph.adapters.text.checks import content
from sparkgraph.adapters.text.line_limit import ADJACENCY_LIMIT, LINE_LIMIT
from sparkgraph.adapters.text.lines import (
    NOT_TEXT,
    account_for,
    bad_line,
    describe,
    misread,
    read_lines,
)
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import FileInput, Paths, list_files, reading
from sparkgraph.io.inputs import InputContext, Reading
from sparkgraph.io.records import Batcher, parse_schema
from sparkgraph.io.split_inputs import EdgeInputFormat, VertexInputFormat, VertexValueInputFormat
from sparkgraph.session.failures import carrying
from sparkgraph.session.workers import in_python

Batches = Iterator[pa.RecordBatch]

#: What a parser raises for a malformed line. Any other error is a fault of its own.
_MALFORMED = (ValueError, LookupError, TypeError, ArithmeticError, InputError)


@dataclass
class _Tally:
    """How many lines a task found good and bad, and its first bad one."""

    good: int = 0
    bad: int = 0
    first: str = ""
    problem: str = ""


class _ParsedLines(FileInput):
    schema: StructType | str

    def __init__(self, path: Paths, *, skip_bad_lines: bool = False) -> None:
        super().__init__(path)
        self.skip_bad_lines = skip_bad_lines

    @abstractmethod
    def parse_line(self, line: str) -> Any:
        """A line's record, as a tuple or a dict, or None if it has none, as a comment does.

        It runs in tasks, and never sees a blank line. A ``ValueError``, ``LookupError``,
        ``TypeError`` or ``ArithmeticError`` marks the line as bad.
        """

    def load(self, context: InputContext) -> Reading:
        spark, name = context.spark, type(self).__name__
        schema = parse_schema(spark, self.schema, name)
        limit = ADJACENCY_LIMIT if self.adjacency else LINE_LIMIT
        lines = content(read_lines(spark, list_files(spark, self.paths), limit=limit))
        lines = lines.selectExpr("binary(line) AS text", "file")
        parse = functools.partial(self._parse, Batcher(schema, name))
        frame = in_python(lines, carrying(parse), schema)
        count, notes = self._count_bad_lines(lines) if self.skip_bad_lines else (0, ())
        return Reading(frame, notes=notes, skipped=count)

    def _records(self, batches: Batches, tally: _Tally) -> Iterator[Any]:
        """The records. Unless bad lines may be skipped, the first batch with any is an error."""
        for batch in batches:
            for index, text in enumerate(batch.column("text").to_pylist()):
                try:
                    record = self.parse_line(text.decode())
                except _MALFORMED as error:
                    if not tally.bad:
                        found = SimpleNamespace(text=text, file=batch["file"][index].as_py())
                        tally.first, tally.problem = describe(found), _explain(error, text)
                        cause = error
                    tally.bad += 1
                else:
                    if record is not None:
                        tally.good += 1
                        yield record
            if tally.bad and not self.skip_bad_lines:
                if tally.bad > tally.good:
                    raise misread(tally.first, tally.problem, "Most lines near it are") from cause
                raise bad_line(tally.first, tally.problem) from cause

    def _parse(self, batcher: Batcher, batches: Batches) -> Batches:
        return batcher.batches(self._records(batches, _Tally()))

    def _count_bad_lines(self, lines: DataFrame) -> tuple[int, tuple[str, ...]]:
        def count(batches: Batches) -> Batches:
            tally = _Tally()
            for _ in self._records(batches, tally):
                pass
            yield pa.RecordBatch.from_pylist([vars(tally)])

        schema = "good long, bad long, first string, problem string"
        with reading(self):
            found = in_python(lines, carrying(count), schema).collect()
        good, bad = (sum(each[name] for each in found) for name in ("good", "bad"))
        first = next((each for each in found if each.bad), None)
        return bad, account_for(bad, first.first, first.problem, True, good) if first else ()


def _explain(error: Exception, text: bytes) -> str:
    if (isinstance(error, UnicodeDecodeError) and error.object == text) or b"\0" in text:
        return NOT_TEXT
    said = str(error)[:200].rstrip(".")
    return said if type(error) in (ValueError, InputError) else f"{type(error).__name__}: {said}"


class TextEdgeInputFormat(_ParsedLines):
    """Edges in text files, one a line. Set ``schema`` if it is not the default.

    Example::

        class Arrows(TextEdgeInputFormat):
            schema = "src string, dst string"

            def parse_line(self, line):
                source, target = line.split(" -> ")
                return source, target
    """

    roles = ("edges",)
    schema = EdgeInputFormat.schema


class TextVertexValueInputFormat(_ParsedLines):
    """Vertices in text files, one a line, without edges."""

    roles = ("vertices",)
    schema = VertexValueInputFormat.schema


class TextVertexInputFormat(_ParsedLines):
    """Vertices in text files, one a line, each with its out-edges in the column ``edges``."""

    roles = ("vertices",)
    adjacency = True
    schema = VertexInputFormat.schema
