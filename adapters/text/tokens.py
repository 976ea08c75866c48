"""Giraph's text inputs, in which a line is a row of tokens of known types."""

from __future__ import annotations

import re
from abc import abstractmethod

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkgraph.adapters.text import formulas
from sparkgraph.adapters.text.checks import CheckedLines, content, once
from sparkgraph.adapters.text.dialect import character_class, unquoted
from sparkgraph.adapters.text.line_limit import ADJACENCY_LIMIT, LINE_LIMIT
from sparkgraph.adapters.text.lines import COMMENT, MARKED, heads, literal, read_lines
from sparkgraph.adapters.text.recorded import recorded
from sparkgraph.adapters.text.token_doubts import (
    Doubt,
    doubts,
    evidence,
    is_from_job,
    refuse_doubts,
    refuse_header,
)
from sparkgraph.arguments import require_choice
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import FileInput, InputFile, Paths, list_files
from sparkgraph.io.inputs import InputContext, Reading
from sparkgraph.storage import paths

ID_TYPES = ("long", "int", "string")
VALUE_TYPES = (None, "long", "int", "double", "float", "boolean", "string")


def typed(token: str, kind: str) -> str:
    """SQL for a token's value: null if it is none of that type."""
    return token if kind == "string" else f"try_cast({token} AS {kind})"


def misfit(token: str, kind: str, *, is_id: bool) -> str:
    """SQL for what is wrong with a token, or null. A value may be absent, but an id may not."""
    fits = f"{typed(token, kind)} IS NOT NULL"
    if not is_id:
        fits += f" OR {token} IS NULL OR {token} = '(null)'"
    shown, what = f"left(coalesce({token}, ''), 50)", "id" if is_id else "value"
    return f"if({fits}, NULL, concat('\"', {shown}, '\" is no {what} of type {kind}'))"


def _unquote(token: Column) -> Column:
    enclosed = token.rlike(r'\A"[^"]*+(?:""[^"]*+)*+"\z')
    return F.when(enclosed, unquoted(token)).when(token != "", token)


def _unguarded(lines: DataFrame, files: list[InputFile]) -> DataFrame:
    """Remove the apostrophes with which sparkgraph kept text from running as a formula."""
    records = zip(files, recorded(files), strict=True)
    names = [paths.name(file.path) for file, record in records if record and record.guarded]
    if not names:
        return lines
    is_guarded = F.col("line").contains("'")
    if len(names) < len(files):
        is_guarded &= F.substring_index("file", "/", -1).isin(names)
    bare = F.when(is_guarded, F.transform("t", formulas.unguarded)).otherwise(F.col("t"))
    return once(lines, "bare", bare).drop("t").withColumnRenamed("bare", "t")


class Tokens(FileInput):
    """The base of the inputs that split each line into tokens, in the array column ``t``."""

    #: The types of the tokens that are no ids.
    _kinds: tuple[str | None, ...] = ()

    def __init__(
        self,
        path: Paths,
        *,
        id_type: str = "long",
        delimiter: str | None = None,
        quotes: bool = True,
        header: bool | None = None,
        skip_bad_lines: bool = False,
    ) -> None:
        super().__init__(path)
        require_choice("id_type", id_type, ID_TYPES)
        self.id_type, self.delimiter = id_type, delimiter
        self.quotes, self.header, self.skip_bad_lines = quotes, header, skip_bad_lines

    @abstractmethod
    def _problems(self) -> list[str]:
        """SQL for each thing that can be wrong with a line's tokens, null where it is not."""

    @abstractmethod
    def _columns(self) -> list[str]:
        """SQL for the frame's columns."""

    def _aggregates(self) -> dict[str, Column]:
        return {}

    def _finish(self, frame: DataFrame, checked: CheckedLines) -> Reading:
        ignored = f"Ignored all but the first two tokens of the lines of {self}."
        notes = checked.notes + (ignored,) * ((checked.totals["widest"] or 0) > 2)
        return Reading(frame, notes=notes, skipped=checked.skipped)

    def _lacks_last_value(self, size: Column) -> Column:
        """Whether so many tokens are one value short of a record."""
        return F.lit(False)

    def _split_if_plain(self, lines: DataFrame, files: list[InputFile]) -> DataFrame | None:
        """The lines with ``t``, if there is a quick way to tell that all are good."""
        return None

    def _split(self, lines: DataFrame, delimiter: str | None) -> DataFrame:
        """Add the column ``t``. Empty tokens are null, and are dropped at the end unless needed."""
        line = F.col("line")
        if delimiter is None:
            line, pattern, last = F.regexp_replace(line, r"\A[ \t]+", ""), r" *+\t *+| ++", r"\t *"
        else:
            pattern = last = character_class(delimiter) if len(delimiter) == 1 else delimiter
        trimmed = F.regexp_replace(line, rf"(?:{pattern})++\z", "")
        # Between tabs that nobody asked for, spaces around a token are padding.
        bare = F.trim if delimiter and not self.delimiter else lambda token: token
        tokens = F.transform(F.split(trimmed, pattern), lambda t: F.when(bare(t) != "", bare(t)))
        if self.quotes:
            token = F.lit(rf'(?s)\G(?!\z)("[^"]*+(?:""[^"]*+)*+"|.*?)(?:{pattern}|\z)')
            careful = F.transform(
                F.regexp_extract_all(trimmed, token, 1), lambda t: _unquote(bare(t))
            )
            tokens = F.when(line.contains('"'), careful).otherwise(tokens)
        padded = self._lacks_last_value(F.size("found")) & line.rlike(rf"(?:{last})\z")
        whole = F.when(padded, F.expr("concat(found, array(string(NULL)))"))
        return once(once(lines, "found", tokens), "t", whole.otherwise(F.col("found")))

    def _problem(self, delimiter: str | None) -> Column:
        shown = "blanks" if delimiter is None else repr(delimiter)
        problem = F.coalesce(*map(F.expr, self._problems()))
        if delimiter is None:
            doubt = "it has a no-break space, which may or may not separate"
            problem = F.when(F.col("line").contains("\u00a0"), doubt).otherwise(problem)
        return F.concat(problem, F.lit(f" (split at {shown}; see delimiter= and id_type=)"))

    def load(self, context: InputContext) -> Reading:
        files = list_files(context.spark, self.paths)
        lines, delimiter = self._records(context.spark, files)
        if (plain := self._split_if_plain(lines, files)) is not None:
            return Reading(plain.selectExpr(*self._columns()))
        lines, problem = self._split(lines, delimiter), self._problem(delimiter)
        if "string" in (self.id_type, *self._kinds):
            lines = _unguarded(lines, files)
        doubted = [] if all(map(is_from_job, files)) else self._doubts(delimiter)
        aggregates = self._aggregates() | evidence(doubted)
        aggregates["widest"] = F.max(F.size("t"))
        aggregates["separated"] = F.bool_and(F.col("line").rlike("[,;|]"))
        checked = CheckedLines(lines, problem, self, self.skip_bad_lines, 0, **aggregates)
        refuse_doubts(doubted, checked.totals)
        if checked.totals["widest"] == 1 and checked.totals["separated"] and not delimiter:
            raise InputError(
                f"No line of {self} has a blank, but each has a comma, semicolon or bar. Pass that "
                "as delimiter=, or if the lines are ids, delimiter=' '."
            )
        return self._finish(checked.good.selectExpr(*self._columns()), checked)

    def _records(self, spark: SparkSession, files: list[InputFile]) -> tuple[DataFrame, str | None]:
        """The lines without comments and headers, and the delimiter that they call for."""
        limit = ADJACENCY_LIMIT if self.adjacency else LINE_LIMIT
        comment, delimiter = COMMENT if self.id_type == "string" else MARKED, self.delimiter
        has_text = "string" in (self.id_type, *self._kinds)
        sampled = files if self.header else files[:10] if has_text else []
        starts = [
            [line for line in head if line.strip() and not re.match(comment, line)]
            for head in heads(spark, sampled, limit)
        ]
        if has_text and delimiter is None:  # Between tabs, a space is part of the text.
            delimiter = "\t" if any("\t" in x.strip() for each in starts for x in each) else None
        firsts = {start[0]: file for file, start in zip(sampled, starts, strict=True) if start}
        if self.header is None and {self.id_type, *self._kinds} <= {"string", "id", None}:
            for line, file in firsts.items():
                refuse_header(file, line, delimiter)
        lines = content(read_lines(spark, files, limit=limit), comment)
        if self.header:
            lines = lines.where(~F.col("line").isin(*map(literal, firsts)))
        return lines, delimiter

    def _doubts(self, delimiter: str | None) -> list[Doubt]:
        if self.delimiter is not None or "string" not in (self.id_type, *self._kinds):
            return []
        targets = self.adjacency and self.id_type == "string"
        return doubts(delimiter == "\t", self.adjacency, targets, "string" in self._kinds)

    def _id(self, position: int, name: str) -> str:
        return f"{typed(f'get(t, {position})', self.id_type)} AS {name}"

    def _bad_id(self, position: int) -> str:
        return misfit(f"get(t, {position})", self.id_type, is_id=True)


class VertexValues(Tokens):
    """A vertex on each line: ``id value``, and further tokens are ignored.

    With ``value_type=None`` a line is an id and no more. The options are those of
    ``AdjacencyList``. Unlike ``VertexList``, this does not guess at a header.
    """

    roles = ("vertices",)

    def __init__(
        self,
        path: Paths,
        *,
        id_type: str = "long",
        value_type: str | None = "double",
        delimiter: str | None = None,
        quotes: bool = True,
        header: bool | None = None,
        skip_bad_lines: bool = False,
    ) -> None:
        super().__init__(
            path,
            id_type=id_type,
            delimiter=delimiter,
            quotes=quotes,
            header=header,
            skip_bad_lines=skip_bad_lines,
        )
        require_choice("value_type", value_type, VALUE_TYPES)
        self.value_type, self._kinds = value_type, (value_type,)

    def _lacks_last_value(self, size: Column) -> Column:
        return size == (1 if self.value_type else 0)

    def _problems(self) -> list[str]:
        if not self.value_type:
            return [self._bad_id(0), "if(size(t) > 1, 'it holds more than an id', NULL)"]
        value = misfit("get(t, 1)", self.value_type, is_id=False)
        return [self._bad_id(0), "if(size(t) < 2, 'it has no value', NULL)", value]

    def _columns(self) -> list[str]:
        values = [f"{typed('get(t, 1)', self.value_type)} AS value"] if self.value_type else []
        return [self._id(0, "id"), *values]


class EdgePairs(Tokens):
    """An edge on each line: ``source target``, and further tokens are ignored.

    The options are those of ``AdjacencyList``. Unlike ``EdgeList``, this guesses nothing.
    """

    roles = ("edges",)

    def _problems(self) -> list[str]:
        return [self._bad_id(0), "if(size(t) < 2, 'it has no target', NULL)", self._bad_id(1)]

    def _columns(self) -> list[str]:
        return [self._id(0, "src"), self._id(1, "dst")]
